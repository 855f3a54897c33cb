"""Tar archives as directories, whose members are byte ranges of the archive."""

import tarfile

from symnet.io.paths import join_path, normalize_path
from symnet.io.sources import File, Listing, Span
from symnet.limits import ReadContext
from symnet.messages import make_decode_error, translate_decode_errors


def read_tar(file: File, read_context: ReadContext) -> Listing:
    file = file.materialize()
    members: dict[str, File] = {}
    total_size = 0
    with (
        translate_decode_errors(file.name, "a tar archive"),
        file.open() as stream,
        tarfile.open(fileobj=stream, mode="r:") as archive,
    ):
        for count, info in enumerate(archive, 1):
            read_context.limits.check_sets(file.name, count)
            path = normalize_path(info.name)
            name = join_path(file.name, path)
            if info.issparse() or info.size < 0:
                raise make_decode_error(name, "a member of a tar archive")
            if info.isfile() and path:
                members[path] = Span(name, file, info.offset_data, info.size)
            elif info.islnk() and (target := members.get(normalize_path(info.linkname))):
                members[path] = Span(name, target, 0, target.size)
            total_size += members[path].size if path in members else 0
            read_context.limits.check_unpacked(file.name, total_size)
        # `tarfile` takes a bad or missing header for the end of the archive.
        if file.slice(archive.offset, tarfile.BLOCKSIZE) != bytes(tarfile.BLOCKSIZE):
            raise make_decode_error(file.name, "a tar archive")
    return Listing.from_archive(file.name, members.items())
