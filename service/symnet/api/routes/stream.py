"""The WebSocket that classifies live rows or frames. `docs/timelines.md` has its protocol."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import ExitStack, asynccontextmanager, suppress

from fastapi import APIRouter, WebSocket, WebSocketDisconnect, status
from pydantic import Field, ValidationError

from symnet.api.access import Access, require_access
from symnet.api.errors import make_validation_error
from symnet.api.requests import get_service
from symnet.api.responses import encode_json
from symnet.api.routes.timeline import WindowQuery
from symnet.data.windowing import WindowOptions
from symnet.errors import SymNetError
from symnet.inference.scoring import Interval
from symnet.inference.stream import Stream
from symnet.messages import INPUT_ERRORS
from symnet.serving.admission import Task
from symnet.serving.batching import WindowBatcher
from symnet.serving.classification import count_windows
from symnet.serving.counters import Resource
from symnet.serving.errors import OverloadedError
from symnet.serving.trace import Trace

ROUTE = "/classify/stream"
INLINE_MESSAGE_BYTES = 16 * 1024
ADMISSION_SECONDS, ADMISSION_POLL_SECONDS = 3, 0.01
"""Streams that share a clock send at the same moment, so a message may wait for a full queue."""
CLOSE_CODES = {409: status.WS_1012_SERVICE_RESTART, 503: status.WS_1013_TRY_AGAIN_LATER}

router = APIRouter()
batcher = WindowBatcher()


class StreamQuery(WindowQuery, frozen=True):
    rate: float | None = Field(None, gt=1e-6, lt=1e9)


class StreamTimeoutError(SymNetError):
    """The client sent nothing, or read nothing, for too long."""

    code, status = "stream_timeout", 408


@router.websocket(ROUTE)
@require_access(Access.READ)
async def classify_stream(websocket: WebSocket) -> None:
    service = get_service(websocket)
    try:
        query = StreamQuery.model_validate(dict(websocket.query_params))
    except ValidationError as error:
        raise make_validation_error(error.errors()[0], "query") from None
    if not service.usage.try_acquire(Resource.STREAMS, 1, limit := service.settings.max_streams):
        raise OverloadedError(
            f"The limit of {limit} open streams (SYMNET_MAX_STREAMS) is reached. Try again later."
        )
    try:
        with suppress(WebSocketDisconnect):
            model = await asyncio.to_thread(service.registry.get_model, query.model)
            stream = Stream(model, WindowOptions(window=query.window, step=query.step), query.rate)
            await asyncio.to_thread(model.pipeline.prepare_exact_kernel)
            await Connection(websocket, stream).serve()
    finally:
        service.usage.release(Resource.STREAMS, 1)


class Connection:
    """Handles one message at a time, so that a fast sender is slowed down and never queued."""

    def __init__(self, websocket: WebSocket, stream: Stream) -> None:
        self._websocket, self._stream, self._service = websocket, stream, get_service(websocket)

    async def serve(self) -> None:
        is_bearer = "bearer" in self._websocket.scope["subprotocols"]
        await self._websocket.accept("bearer" if is_bearer else None)
        try:
            while True:
                await self._answer_message(await self._receive_message())
        except SymNetError as error:
            self._websocket.scope["symnet.trace"].fields["code"] = error.code
            with suppress(StreamTimeoutError, TimeoutError):
                await self._send_json([error.to_problem()])
                code = CLOSE_CODES.get(error.status, status.WS_1008_POLICY_VIOLATION)
                async with asyncio.timeout(self._service.settings.stall_seconds):
                    await self._websocket.close(code, error.code)

    async def _receive_message(self) -> str | bytes:
        try:
            async with asyncio.timeout(seconds := self._service.settings.stream_idle_seconds):
                event = await self._websocket.receive()
        except TimeoutError:
            raise StreamTimeoutError(
                f"No message arrived for {seconds:g} seconds (SYMNET_STREAM_IDLE_SECONDS)."
            ) from None
        if event["type"] == "websocket.disconnect":
            raise WebSocketDisconnect(event["code"])
        message: str | bytes = event["bytes"] if event.get("text") is None else event["text"]
        return message

    async def _answer_message(self, message: str | bytes) -> None:
        """An error in the message is answered. Any other is raised, and ends the stream."""
        trace, replies = Trace(status=200), list[object]()
        try:
            async with self._admit_message(trace) as task:
                task.reserve_upload(len(message))
                replies += await self._classify_message(message, task)
        except SymNetError as error:
            trace.status = error.status
            if not isinstance(error, INPUT_ERRORS):
                raise
            replies.append(error.to_problem())
        finally:
            self._service.metrics.count_request("MESSAGE", ROUTE, trace)
        await self._send_json(replies)

    async def _classify_message(self, message: str | bytes, task: Task) -> list[Interval]:
        """Returns the last batch of windows, so that a slow reader holds no queue slot."""
        stream = self._stream

        def accept_message() -> None:
            stream.update_model(task.get_model(stream.model.name))
            stream.accept(message, task)

        # Two calls, so that the many messages that complete no window never wait for a thread.
        is_small, windows = len(message) < INLINE_MESSAGE_BYTES, list[Interval]()
        await task.run(accept_message, ("message", stream.model.name) if is_small else None)
        task.trace.end_stage("read")
        while stream.pending_count:
            await self._send_json(windows)
            if is_small and stream.pending_count == 1:
                (window,) = stream.take_windows()
                windows = [await batcher.score_window(task, stream.model, window)]
            else:
                windows = await task.run(stream.classify_windows)
            task.trace.end_stage("classify")
            count_windows(task, stream.model, windows)
        return windows

    @asynccontextmanager
    async def _admit_message(self, trace: Trace) -> AsyncIterator[Task]:
        with ExitStack() as stack:
            while True:
                try:
                    task = stack.enter_context(Task(self._service, trace))
                    break
                except OverloadedError:
                    if trace.elapsed_seconds > ADMISSION_SECONDS:
                        raise
                    await asyncio.sleep(ADMISSION_POLL_SECONDS)
            yield task

    async def _send_json(self, items: Sequence[object]) -> None:
        if not items:
            return
        try:
            async with asyncio.timeout(seconds := self._service.settings.stall_seconds):
                for item in items:
                    await self._websocket.send_text(encode_json(item).decode())
        except TimeoutError:
            raise StreamTimeoutError(
                f"The client read no result for {seconds:g} seconds (SYMNET_STALL_SECONDS)."
            ) from None
