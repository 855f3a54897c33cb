"""One file compressed by gzip, bzip2, xz or Zstandard."""

import tarfile
from collections.abc import Iterator
from importlib import import_module
from itertools import chain, islice

from symnet.io.registry import detect_format
from symnet.io.sources import HEAD_BYTES, SPOOL_BYTES, Bytes, File, Stream
from symnet.limits import MIB, ReadContext
from symnet.messages import translate_decode_errors

MODULES = {"gzip": "zlib_ng.gzip_ng", "bzip2": "bz2", "xz": "lzma", "zstd": "compression.zstd"}


def read_compressed(file: File, read_context: ReadContext) -> File:
    """These streams state no reliable size, so a long one is measured before it is stored."""
    file = file.materialize()
    chunks = _iter_chunks(file, read_context)
    start = b"".join(islice(chunks, SPOOL_BYTES // MIB))
    if not sum(map(len, chunks)):
        return Bytes(file.name, start)
    return Stream.spool(file.name, _iter_chunks(file, read_context))


def _iter_chunks(file: File, read_context: ReadContext) -> Iterator[bytes]:
    module = import_module(MODULES[detect_format(file).name])
    total_size = 0
    with (
        translate_decode_errors(file.name, "an archive"),
        file.open() as compressed,
        module.open(compressed) as stream,
    ):
        head = stream.read(HEAD_BYTES)
        if detect_format(Bytes(file.name, head)).name == "tar":
            first = tarfile.TarInfo.frombuf(head[: tarfile.BLOCKSIZE], "utf-8", "replace")
            read_context.limits.check_unpacked(file.name, first.size)
        for chunk in chain([head], iter(lambda: stream.read(MIB), b"")):
            read_context.check()
            total_size += len(chunk)
            read_context.limits.check_unpacked(file.name, total_size)
            yield chunk
