"""The state that the requests of one worker share."""

import asyncio
import gc
from collections.abc import Callable, Hashable
from concurrent.futures import ThreadPoolExecutor

import structlog

from symnet.limits import MIB, Limits
from symnet.serving.counters import SharedCounters, Usage
from symnet.serving.jobs.records import JobStore
from symnet.serving.jobs.runner import JobRunner
from symnet.serving.metrics import Metrics
from symnet.serving.registry import Registry
from symnet.serving.settings import Settings

log = structlog.get_logger()

COLLECTION_BYTES = 64 * MIB
REFRESH_SECONDS = 1


class BoundedExecutor:
    """A thread pool whose queue is a semaphore on the event loop.

    Threads that took their work from the pool's own queue would keep the GIL from the loop, which
    could then neither refuse new requests nor answer the probes.
    """

    def __init__(self, thread_count: int, name: str) -> None:
        self.slots = asyncio.Semaphore(thread_count)
        self._pool = ThreadPoolExecutor(thread_count, name)

    def submit[T](self, work: Callable[[], T]) -> asyncio.Future[T]:
        """Start `work` in a slot that the caller has acquired. Its end releases the slot."""

        def release_slot(future: asyncio.Future[T]) -> None:
            self.slots.release()
            future.exception()  # Otherwise asyncio logs the error of work that nobody awaits.

        future = asyncio.get_running_loop().run_in_executor(self._pool, work)
        future.add_done_callback(release_slot)
        return future


class Service:
    """Created before the workers are forked, so that they share its counters."""

    def __init__(self, settings: Settings, limits: Limits) -> None:
        self.settings, self.limits = settings, limits
        self.usage = Usage(settings.workers)
        self.registry = Registry(settings.models)
        self.metrics = Metrics(SharedCounters(settings.workers), self.usage, self.registry)
        self.jobs = JobRunner(settings, limits, self.usage, JobStore(self.registry.directory))
        self.readers = BoundedExecutor(settings.threads, "symnet-request")
        # Separate, so that a writer that waits for a file's lock blocks no classification.
        self.writer = BoundedExecutor(1, "symnet-writer")
        self.inline_keys: set[Hashable] = set()
        """The kinds of work whose last run was short enough for the event loop."""
        self._uncollected_bytes = 0

    def attach_worker(self, worker_index: int) -> None:
        self.usage.attach_worker(worker_index)
        self.metrics.counters.attach_worker(worker_index)
        self.registry.refresh()

    async def refresh_periodically(self) -> None:
        """Requests check the files themselves. This keeps readiness true, and loads in advance."""
        while True:
            await asyncio.sleep(REFRESH_SECONDS)
            try:
                await asyncio.to_thread(self.registry.refresh)
            except Exception:
                log.exception("failure")

    def collect_garbage(self, upload_bytes: int) -> None:
        """Count a finished upload. One that a reference cycle holds, as a traceback does, waits
        for the collector, which counts objects and not their size."""
        self._uncollected_bytes += upload_bytes
        if self._uncollected_bytes > COLLECTION_BYTES:
            self._uncollected_bytes = 0
            asyncio.get_running_loop().call_soon(gc.collect)
