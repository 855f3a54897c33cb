"""Admission control: one request's queue slot, memory budgets, deadline and thread."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable, Hashable, Iterator
from contextlib import contextmanager, suppress
from typing import Self

from symnet.errors import SymNetError
from symnet.limits import MIB, ReadContext
from symnet.model import Model
from symnet.serving.counters import Resource
from symnet.serving.errors import ClientDisconnectedError, DeadlineError, OverloadedError
from symnet.serving.service import Service
from symnet.serving.trace import Trace

POLL_SECONDS = 0.01
ABORT_GRACE_SECONDS = 0.5
INLINE_SECONDS = 0.003
INLINE_DECODE_BYTES = 8 * MIB


class ThreadRequired(BaseException):
    """Interrupts inline work. It is no `Exception`, which a reader would blame on the input."""


class Task(ReadContext):
    """An admitted request or stream message. Leaving the `with` block releases what it holds."""

    def __init__(self, service: Service, trace: Trace) -> None:
        super().__init__(service.limits)
        self.service, self.trace = service, trace
        self.deadline = time.monotonic() + service.settings.request_seconds
        self._held: dict[Resource, int] = {}
        self._cancelled = False
        self._inline_deadline: float | None = None
        self._queue_timeout: asyncio.Timeout | None = None

    def __enter__(self) -> Self:
        self._acquire_resource(Resource.REQUESTS, 1, self.service.settings.queue)
        return self

    def __exit__(self, *_: object) -> None:
        self._cancelled = True  # At shutdown, the work may still be running.
        for resource, amount in self._held.items():
            self.service.usage.release(resource, amount)

    def reserve_upload(self, total_bytes: int) -> None:
        """Hold `total_bytes` of the upload budget in all: those announced, or those received."""
        self.limits.check_upload("The request", total_bytes)
        budget = self.service.settings.upload_budget
        if (extra := min(total_bytes, budget) - self._held.get(Resource.UPLOAD_BYTES, 0)) > 0:
            self._acquire_resource(Resource.UPLOAD_BYTES, extra, budget)

    async def run[T](
        self,
        work: Callable[[], T],
        inline_key: Hashable = None,
        changes_model: bool = False,
        wait_for_disconnect: Callable[[], Awaitable[None]] = asyncio.Future,
    ) -> T:
        """Call `work` on a thread, or on the event loop if the last run of `inline_key` was short.

        Inline work that exceeds its time or memory is interrupted in `check`, `reserve` or
        `get_model`, and restarted on a thread. So work with an `inline_key` must be restartable.
        """
        if inline_key in self.service.inline_keys:
            self._inline_deadline = time.monotonic() + 2 * INLINE_SECONDS
            with suppress(ThreadRequired):
                return self._call_work(work, inline_key)
            self._inline_deadline = None
        executor = self.service.writer if changes_model else self.service.readers
        self._acquire_resource(Resource.ACTIVE_REQUESTS, 1, math.inf)
        watcher = asyncio.create_task(self._cancel_after(wait_for_disconnect))
        try:
            async with asyncio.timeout(self.deadline - time.monotonic()) as self._queue_timeout:
                await executor.slots.acquire()
            self._queue_timeout = None
            active_count = self.service.usage.get_total(Resource.ACTIVE_REQUESTS)
            self.thread_count = max(1, self.service.settings.cpus // active_count)
            future = executor.submit(lambda: self._call_work(work, inline_key))
            # Work that is inside one long call does not delay the response. A change is awaited,
            # since the response must say whether it was made.
            timeout = self.deadline + ABORT_GRACE_SECONDS - time.monotonic()
            if not (await asyncio.wait([future], timeout=None if changes_model else timeout))[0]:
                raise TimeoutError
            return future.result()
        except TimeoutError:
            raise self._make_abort_error() from None
        finally:
            watcher.cancel()

    def get_model(self, name: str) -> Model:
        model = self.service.registry.get_model(name, self._require_thread)
        self.trace.fields.update(model=model.name, version=model.version)
        return model

    def record_update(self, model: Model) -> None:
        self.service.registry.refresh(written=model)
        self.trace.fields.update(model=model.name, version=model.version)
        self.trace.end_stage("update")

    def check(self) -> None:
        now = time.monotonic()
        if self._cancelled or now > self.deadline:
            raise self._make_abort_error()
        if self._inline_deadline and now > self._inline_deadline:
            raise ThreadRequired

    @contextmanager
    def reserve(self, nbytes: int) -> Iterator[None]:
        if nbytes > INLINE_DECODE_BYTES:
            self._require_thread()
        usage, budget = self.service.usage, self.service.settings.decode_budget
        nbytes = min(nbytes, budget)  # What needs more than the whole budget runs alone.
        while not usage.try_acquire(Resource.DECODE_BYTES, nbytes, budget):
            self._require_thread()
            self.check()
            time.sleep(POLL_SECONDS)
        try:
            yield
        finally:
            usage.release(Resource.DECODE_BYTES, nbytes)

    async def _cancel_after(self, wait_for_disconnect: Callable[[], Awaitable[None]]) -> None:
        """Leave the queue. Work that is running ends at its next `check`."""
        await wait_for_disconnect()
        self._cancelled = True
        if self._queue_timeout and not self._queue_timeout.expired():
            self._queue_timeout.reschedule(0)

    def _call_work[T](self, work: Callable[[], T], inline_key: Hashable) -> T:
        self.trace.end_stage("queue")
        self.trace.fields["threads"] = self.thread_count
        # Under load, the wall clock would count other requests, and keep short work on threads.
        clock = time.thread_time if self.thread_count == 1 else time.monotonic
        start_time = clock()
        try:
            result = work()
        finally:
            if not (is_short := clock() - start_time < INLINE_SECONDS):
                self.service.inline_keys.discard(inline_key)
        if inline_key and is_short:
            self.service.inline_keys.add(inline_key)
        return result

    def _require_thread(self) -> None:
        if self._inline_deadline:
            raise ThreadRequired

    def _acquire_resource(self, resource: Resource, amount: int, budget: float) -> None:
        if not self.service.usage.try_acquire(resource, amount, budget):
            raise OverloadedError("The server's queue or upload budget is full. Try again shortly.")
        self._held[resource] = self._held.get(resource, 0) + amount

    def _make_abort_error(self) -> SymNetError:
        if self._cancelled:
            return ClientDisconnectedError("The client disconnected.")
        return DeadlineError(
            f"The request exceeded the limit of {self.service.settings.request_seconds:g} seconds "
            "(SYMNET_REQUEST_SECONDS). Send less at a time, try later, or raise the limit."
        )
