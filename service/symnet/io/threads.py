"""The thread pool that decodes the frames of a set."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import cache


@cache
def _get_pool(process_id: int) -> ThreadPoolExecutor:
    """One pool a process, because threads do not survive a fork."""
    return ThreadPoolExecutor(thread_name_prefix="symnet-io")


def map_threaded[Item, Result](
    function: Callable[[Item], Result], items: Sequence[Item], thread_count: int
) -> list[Result]:
    """Map `function` over `items` on `thread_count` threads, the caller's included.

    After a failure no item is started, and the error of the earliest item is raised.
    """
    if thread_count < 2 or len(items) < 2:
        return [function(item) for item in items]
    pending = deque(enumerate(items))
    results: dict[int, Result] = {}
    errors: dict[int, Exception] = {}

    def run_worker() -> None:
        with suppress(IndexError):  # The queue is empty.
            while not errors:
                index, item = pending.popleft()
                try:
                    results[index] = function(item)
                except Exception as error:
                    errors[index] = error

    pool = _get_pool(os.getpid())
    futures = [pool.submit(run_worker) for _ in range(min(thread_count, len(items)) - 1)]
    try:
        run_worker()
    finally:
        pending.clear()
        for future in futures:
            if not future.cancel():
                future.result()
    if errors:
        raise errors[min(errors)]
    return [results[index] for index in range(len(items))]
