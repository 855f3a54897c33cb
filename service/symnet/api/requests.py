"""The path of a request with a body: admission, upload, then the work."""

import asyncio
import time
from collections.abc import Callable, Collection, Hashable
from contextlib import closing
from functools import partial

from starlette.requests import HTTPConnection, Request

from symnet.api.errors import UploadTimeoutError
from symnet.api.uploads import Upload
from symnet.serving.admission import Task
from symnet.serving.errors import ClientDisconnectedError
from symnet.serving.service import Service

INLINE_BODY_BYTES = 64 * 1024


def get_service(connection: HTTPConnection) -> Service:
    service: Service = connection.scope["symnet.service"]
    return service


async def process_request[T](
    request: Request,
    work: Callable[[Task, Upload], T],
    inline_key: Hashable = None,
    changes_model: bool = False,
    extra_fields: Collection[str] = (),
) -> T:
    """Admit a request or refuse it unread, receive its body, and pass `work` to `Task.run`."""
    service, headers = get_service(request), request.scope["symnet.headers"]
    with Task(service, request.scope["symnet.trace"]) as task:
        task.reserve_upload(int(headers.get(b"content-length", 0)))
        upload = Upload(headers.get(b"content-type", b""), task.limits, extra_fields)
        with closing(upload.spool):
            if await receive_body(request, task, upload) > INLINE_BODY_BYTES:
                inline_key = None
            return await task.run(
                partial(work, task, upload),
                inline_key,
                changes_model,
                partial(_wait_for_disconnect, request),
            )


async def receive_body(request: Request, task: Task, upload: Upload) -> int:
    """Write the body to `upload`, and return its size."""
    received_bytes, has_more = 0, True
    stall_seconds = task.service.settings.stall_seconds
    try:
        while has_more:
            async with asyncio.timeout(min(stall_seconds, task.deadline - time.monotonic())):
                message = await request.receive()
            if message["type"] == "http.disconnect":
                raise ClientDisconnectedError("The client disconnected.")
            chunk, has_more = message["body"], message["more_body"]
            received_bytes += len(chunk)
            task.reserve_upload(received_bytes)
            if upload.spool.disk_file:
                await asyncio.to_thread(upload.write, chunk)
            else:
                upload.write(chunk)
    except TimeoutError:
        raise UploadTimeoutError("The upload stalled, or was too slow. Send it again.") from None
    finally:
        task.trace.fields["bytes"] = received_bytes
        task.service.collect_garbage(received_bytes)
    task.trace.end_stage("upload")
    return received_bytes


async def _wait_for_disconnect(request: Request) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
