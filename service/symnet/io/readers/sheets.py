"""A workbook's cells, from a process that ends at the deadline and at the memory limit.

Calamine parses a sheet in one call, which cannot be interrupted, and allocates every cell of its
bounding rectangle: 3 GB for a file of 5 KB.
"""

import marshal
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import python_calamine

from symnet.errors import LimitError
from symnet.io.raw.numbers import format_cell
from symnet.io.readers.headers import SAMPLE_ROWS, Row
from symnet.io.readers.zip import read_zip
from symnet.io.sources import File
from symnet.limits import MIB, ReadContext
from symnet.messages import format_name, make_decode_error

WORKER = Path(__file__).with_name("sheet_worker.py")
POLL_SECONDS = 0.1
BASE_MEMORY = 128 * MIB


def read_sheets(file: File, read_context: ReadContext) -> dict[str, Iterator[Row]]:
    """Each sheet's rows as text, by its title. A hidden sheet has none."""
    if file.slice(0, 2) == b"PK":
        read_zip(file, read_context)  # This checks the declared sizes.
    sheets = {}
    for title, height, width, blocks in marshal.loads(_run_worker(file, read_context)):
        read_context.limits.check_table(file.name, max(height - SAMPLE_ROWS, 0), width)
        sheets[title] = _iter_rows(blocks)
    return sheets


def _run_worker(file: File, read_context: ReadContext) -> bytes:
    memory_limit = BASE_MEMORY + read_context.limits.unpacked_bytes
    library_directory = Path(python_calamine.__file__).parents[1]
    arguments = [sys.executable, "-I", "-S", str(WORKER), str(library_directory), str(memory_limit)]
    data: bytes | None = file.read()
    pipe, output = subprocess.PIPE, None
    with subprocess.Popen(arguments, stdin=pipe, stdout=pipe, stderr=pipe) as process:
        try:
            while output is None:
                read_context.check()
                with suppress(subprocess.TimeoutExpired):
                    output, errors = process.communicate(data, POLL_SECONDS)
                data = None
        finally:
            process.kill()
    if process.returncode == 0:
        return output
    if any(cause in errors for cause in (b"memory allocation", b"MemoryError", b"Cell limit")):
        raise LimitError(
            f"{format_name(file.name)} needs more memory than the limit of "
            f"{read_context.limits.unpacked_bytes:,} bytes (SYMNET_MAX_UNPACKED_BYTES). Delete any "
            "cells far from the table, or save it as CSV."
        )
    raise make_decode_error(file.name, "a workbook (.xlsx, .xls or .ods) without a password")


def _iter_rows(blocks: list[bytes]) -> Iterator[Row]:
    for block in blocks:
        for line, values in marshal.loads(block):
            cells = list(map(format_cell, values))
            if any(cells) and not cells[0].startswith("# "):
                yield line, cells
