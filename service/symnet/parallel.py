"""Work on many sets: on this machine's threads, or on joblib's backend, such as a Dask cluster."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import batched, chain
from typing import Protocol

from symnet.errors import Parameter, SymNetError

MIN_TASK_COUNT = 48
MAX_TASK_SIZE = 64


class Progress(Protocol):
    def __call__[Item](self, steps: Iterable[Item], total: int, title: str) -> Iterable[Item]:
        """Pass `steps` through, showing how far they have come."""


def hide_progress[Item](steps: Iterable[Item], total: int, title: str) -> Iterable[Item]:
    return steps


def map_parallel[Item, Outcome](
    function: Callable[[Item], Outcome], items: Sequence[Item], local: bool = False
) -> Iterator[Outcome | SymNetError]:
    """Each item's outcome or its error, in order. `local` work never leaves this process."""
    return map_batches(partial(apply_to_each, function), items, local)


def map_batches[Item, Outcome](
    function: Callable[[Sequence[Item]], Iterable[Outcome]],
    items: Sequence[Item],
    local: bool = False,
) -> Iterator[Outcome]:
    """The outcomes of consecutive batches of `items`, which are the same on every machine."""
    if len(items) < 2:
        yield from function(items)
        return
    from joblib import Parallel, delayed
    from joblib.parallel import get_active_backend
    from threadpoolctl import threadpool_limits

    size = min(max(len(items) // MIN_TASK_COUNT, 1), MAX_TASK_SIZE)
    hints = {"require": "sharedmem"} if local else {"prefer": "threads"}
    backend, _ = get_active_backend(**hints)
    batches = batched(items, size, strict=False)
    # Each core has a set to itself, which is faster than sharing every small product.
    with threadpool_limits(1):
        if getattr(backend, "uses_threads", False):
            # joblib polls its threads, which adds 25 ms to every call.
            with ThreadPoolExecutor(thread_count := backend.effective_n_jobs(-1)) as pool:
                yield from chain.from_iterable(
                    pool.map(function, batches, buffersize=4 * thread_count)
                )
        else:
            return_as = "generator" if backend.supports_return_generator else "list"
            run = Parallel(n_jobs=-1, return_as=return_as, batch_size=1, **hints)
            yield from chain.from_iterable(run(map(delayed(function), batches)))


def catch_error[Item, Outcome](
    function: Callable[[Item], Outcome], item: Item
) -> Outcome | SymNetError:
    try:
        return function(item)
    except SymNetError as error:
        return error.with_traceback(None)  # Its frames may hold a decoded set.


@contextmanager
def use_cluster(scheduler: str | None) -> Iterator[None]:
    """Send `map_parallel`'s work to the Dask scheduler at an address, if one is given."""
    if scheduler is None:
        yield
        return
    try:
        from distributed import Client
    except ImportError:
        raise SymNetError(
            t"{Parameter('scheduler')} needs Dask. Install SymNet with its `dask` extra."
        ) from None
    from joblib import parallel_config

    try:
        client = Client(scheduler, timeout=10)  # type: ignore[no-untyped-call]
    except (OSError, ValueError) as error:
        raise SymNetError(f"No Dask scheduler answers at {scheduler}: {error}") from None
    with client, parallel_config(backend="dask"):
        yield


def apply_to_each[Item, Outcome](
    function: Callable[[Item], Outcome], items: Sequence[Item]
) -> list[Outcome | SymNetError]:
    return [catch_error(function, item) for item in items]
