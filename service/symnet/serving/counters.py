"""Counters that the workers of a server share, in anonymous memory inherited through `fork`.

Each worker writes only its own row, so a killed one leaves no lock held. No file is involved, so
a full or cleaned temporary directory cannot affect them.
"""

import json
import mmap
import threading
from collections import defaultdict
from collections.abc import Iterable
from enum import IntEnum

MAX_SERIES = 2**18
KEY_BYTES = 2**25
"""Both are per worker, and cost memory only as they are used."""

type SeriesKey = tuple[str | int, ...]


class Resource(IntEnum):
    REQUESTS = 0
    ACTIVE_REQUESTS = 1
    UPLOAD_BYTES = 2
    DECODE_BYTES = 3
    STREAMS = 4
    TRAINING_JOBS = 5


class Usage:
    """The amount of each resource that the workers hold now."""

    def __init__(self, worker_count: int) -> None:
        self._amounts = [memoryview(mmap.mmap(-1, 8 * worker_count)).cast("q") for _ in Resource]
        self._lock = threading.Lock()
        self._worker_index = 0

    def attach_worker(self, worker_index: int) -> None:
        """Take a row, and release what a dead worker held in it."""
        self._worker_index = worker_index
        for amounts in self._amounts:
            amounts[worker_index] = 0

    def get_total(self, resource: Resource) -> int:
        return sum(self._amounts[resource])

    def try_acquire(self, resource: Resource, amount: int, budget: float) -> bool:
        """Add `amount` if the total stays within `budget`."""
        amounts = self._amounts[resource]
        with self._lock:
            # Written first and checked after: two workers at once may both fail, not both pass.
            amounts[self._worker_index] += amount
            if not (is_within_budget := sum(amounts) <= budget):
                amounts[self._worker_index] -= amount
        return is_within_budget

    def release(self, resource: Resource, amount: int) -> None:
        with self._lock:
            self._amounts[resource][self._worker_index] -= amount


class SharedCounters:
    """Counters by key. A row holds the keys as lines of JSON, and their values in that order."""

    def __init__(self, worker_count: int) -> None:
        self._rows = [
            (mmap.mmap(-1, KEY_BYTES), memoryview(mmap.mmap(-1, 8 * MAX_SERIES)).cast("d"))
            for _ in range(worker_count)
        ]
        self._lock = threading.Lock()
        self.attach_worker(0)

    def attach_worker(self, worker_index: int) -> None:
        """Take a row, and continue the counts of a dead worker in it."""
        self._keys, self._values = self._rows[worker_index]
        self._indices = {key: index for index, key in enumerate(_read_keys(self._keys))}
        self._keys.seek(_find_end(self._keys))

    def increment(self, increments: Iterable[tuple[SeriesKey, float]]) -> None:
        """Add each amount to its key's counter. New keys are dropped once the row is full."""
        with self._lock:
            for key, amount in increments:
                if (index := self._indices.get(key)) is None:
                    index, line = len(self._indices), json.dumps(key).encode()
                    if index == MAX_SERIES or self._keys.tell() + len(line) + 1 >= KEY_BYTES:
                        continue
                    self._keys.write(line)
                    self._keys.write_byte(ord("\n"))  # Last, so that no reader sees half a key.
                    self._indices[key] = index
                self._values[index] += amount

    def get_totals(self) -> dict[SeriesKey, float]:
        totals: dict[SeriesKey, float] = defaultdict(float)
        for keys, values in self._rows:
            for key, value in zip(_read_keys(keys), values, strict=False):
                totals[key] += value
        return totals


def _find_end(keys: mmap.mmap) -> int:
    return keys.rfind(b"\n", 0, keys.find(b"\0", 0)) + 1


def _read_keys(keys: mmap.mmap) -> list[SeriesKey]:
    return [tuple(json.loads(line)) for line in keys[: _find_end(keys)].splitlines()]
