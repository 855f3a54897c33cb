"""What a read may use: input sizes, memory, threads and time."""

import os
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Self

from symnet.errors import LimitError, SymNetError
from symnet.messages import format_name

MIB = 2**20
VARIABLE_PREFIX = "SYMNET_MAX_"


@dataclass(frozen=True)
class Limits:
    """The largest input that is read. `upload_bytes` does not apply to files on disk."""

    upload_bytes: int = 512 * MIB
    unpacked_bytes: int = 1024 * MIB
    frames: int = 20_000
    rows: int = 2_000_000
    frame_pixels: int = 100_000_000
    matrix_size: int = 2048

    @classmethod
    def from_environment(cls) -> Self:
        """The defaults, overridden by variables such as SYMNET_MAX_FRAMES."""
        # Importing pydantic-settings would add 90 ms to every command.
        values = {}
        for limit in fields(cls):
            if text := os.environ.get(variable := VARIABLE_PREFIX + limit.name.upper()):
                if not text.isdecimal():
                    raise SymNetError(f"{variable} is {format_name(text)}, not a whole number.")
                values[limit.name] = int(text)
        return cls(**values)

    @property
    def files(self) -> int:
        """The most entries in an archive: each frame may have a mask and system files."""
        return max(5 * self.frames, 10_000)

    def check_upload(self, name: str, size: int) -> None:
        _check_limit(name, size, "bytes", self.upload_bytes, "upload_bytes")

    def check_unpacked(self, name: str, size: int) -> None:
        _check_limit(name, size, "bytes once unpacked", self.unpacked_bytes, "unpacked_bytes")

    def check_frames(self, name: str, count: int) -> None:
        _check_limit(name, count, "frames", self.frames, "frames")

    def check_rows(self, name: str, count: int) -> None:
        _check_limit(name, count, "rows", self.rows, "rows")

    def check_pixels(self, name: str, count: int) -> None:
        _check_limit(name, count, "pixels in a frame", self.frame_pixels, "frame_pixels")

    def check_width(self, name: str, width: int) -> None:
        _check_limit(name, width, "channels or matrix rows", self.matrix_size, "matrix_size")

    def check_sets(self, name: str, count: int) -> None:
        _check_limit(name, count, "files or sets", self.files, "frames")

    def check_table(self, name: str, row_count: int, column_count: int) -> None:
        """Bound a table before its layout and its channels are known."""
        shorter, longer = sorted((row_count, column_count))
        self.check_rows(name, longer)
        self.check_width(name, shorter)
        self.check_unpacked(name, 8 * row_count * column_count)

    def check_array(self, name: str, shape: tuple[int, ...]) -> None:
        """Bound a declared shape before it is known what the array holds."""
        if len(shape) == 2:
            self.check_table(name, *shape)
        elif len(shape) > 2:  # Frames or sets are counted along the first axis or the last.
            self.check_sets(name, min(shape[0], shape[-1]))


def _check_limit(name: str, amount: int, unit: str, limit: int, setting: str) -> None:
    if amount > limit:
        raise LimitError(
            f"{format_name(name)} has at least {amount:,} {unit}; the limit is {limit:,} "
            f"({VARIABLE_PREFIX}{setting.upper()}). Send less, or raise the limit."
        )


class ReadContext:
    """The resources of one read. A server overrides the methods to share them among requests."""

    def __init__(self, limits: Limits | None = None, threads: int = 1) -> None:
        self.thread_count = threads
        if limits:
            self.limits = limits

    @cached_property
    def limits(self) -> Limits:
        return Limits.from_environment()

    def check(self) -> None:
        """Called at every access to a file, and between frames. Raise to cancel the read."""

    def reserve(self, nbytes: int) -> AbstractContextManager[object]:
        """Entered once a read, around decoding, with an estimate of its peak memory."""
        return nullcontext()

    def __reduce__(self) -> tuple[type[ReadContext], tuple[Limits]]:
        """Only the limits apply in another process."""
        return ReadContext, (self.limits,)


DEFAULT_CONTEXT = ReadContext()
