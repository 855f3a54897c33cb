"""The one way in which a deadline or a disconnected client stops any reader."""

import io
from dataclasses import dataclass, replace
from typing import IO

from symnet.io.sources import Cursor, File
from symnet.limits import ReadContext


@dataclass(frozen=True, eq=False)
class CancellableFile(File):
    """The file that every reader gets: each access checks the deadline, so each parser stops."""

    file: File
    read_context: ReadContext

    @property
    def size(self) -> int:
        return self.file.size

    def slice(self, start: int, size: int) -> bytes:
        self.read_context.check()
        return self.file.slice(start, size)

    def read(self) -> bytes:
        self.read_context.check()
        return self.file.read()

    def open(self) -> IO[bytes]:
        return _CancellableStream(self.materialize())

    def materialize(self) -> CancellableFile:
        return replace(self, file=self.file.materialize())


class _CancellableStream(io.BufferedReader):
    """Ends at a cancellation, and raises it on closing.

    An exception inside a library's callback may be swallowed, and PyAV hangs on a `BaseException`.
    """

    def __init__(self, file: CancellableFile) -> None:
        super().__init__(Cursor(file), 2**16)
        self._check = file.read_context.check
        self._error: BaseException | None = None

    def read(self, size: int | None = -1) -> bytes:
        try:
            if not self._error:
                self._check()  # A parser may loop for minutes over one buffer.
                return super().read(size)
        except BaseException as error:
            self._error = error
        return b""

    def __exit__(self, *_: object) -> None:
        self.close()
        if self._error:
            raise self._error
