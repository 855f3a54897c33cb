"""The most recent rows of an unbounded sequence, addressed by their index in the whole."""

from typing import Any

import numpy as np
from numpy.typing import NDArray


class RowBuffer:
    """Appending costs the new rows only, on average. A slice stays valid after later changes."""

    def __init__(self) -> None:
        self.end = 0
        self._storage: NDArray[Any] = np.empty(0)
        self._storage_start = self._start = 0

    def append(self, rows: NDArray[Any]) -> None:
        used = self.end - self._storage_start
        if used + len(rows) > len(self._storage):
            kept = self.get_slice(self._start, self.end)
            self._storage = np.empty((2 * len(kept) + len(rows), *rows.shape[1:]), rows.dtype)
            self._storage_start, used = self._start, len(kept)
            if used:
                self._storage[:used] = kept
        if len(rows):
            self._storage[used : used + len(rows)] = rows
        self.end += len(rows)

    def get_slice(self, start: int, end: int) -> NDArray[Any]:
        return self._storage[start - self._storage_start : end - self._storage_start]

    def get_item(self, index: int, default: Any) -> Any:
        return self._storage.item(index - self._storage_start) if index < self.end else default

    def discard_before(self, index: int) -> None:
        self._start = max(self._start, min(index, self.end))
