"""The one middleware: each request is authorized, and gets an id, a response and a log line."""

import asyncio
import random
import re
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache, partial
from http import HTTPMethod
from urllib.parse import unquote

import structlog
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import BaseRoute, Match, Mount
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from symnet.api.access import Access, authorize_request, get_declared_access
from symnet.api.errors import MethodError, UnauthorizedError
from symnet.api.origins import validate_origin
from symnet.api.responses import make_problem_response
from symnet.errors import NotFoundError, SymNetError
from symnet.serving.errors import OverloadedError, convert_error
from symnet.serving.service import Service
from symnet.serving.trace import Trace

log = structlog.get_logger()

DRAIN_SECONDS = 30
DRAIN_STALL_SECONDS = 2
REQUEST_ID = re.compile(rb"[\w.:-]{1,128}")
WEBSOCKET_STATUSES = {"websocket.accept": 101, "websocket.close": 403}

type Handler = Callable[[Request], Awaitable[Response]]


class RequestMiddleware:
    """`direct_handlers` answer their paths without FastAPI's routing and dependency solving."""

    def __init__(
        self,
        app: ASGIApp,
        service: Service,
        routes: Sequence[BaseRoute],
        direct_handlers: Mapping[str, Handler],
    ) -> None:
        self._app, self._service = app, service
        self._routes, self._direct_handlers = routes, direct_handlers
        self._validate_origin = lru_cache(64)(partial(validate_origin, service.settings))

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)
        context = RequestContext(scope, receive, send, self._service)
        try:
            await self._dispatch_request(scope, context)
        except asyncio.CancelledError:
            context.has_unread_body = False
            await context.send_error(OverloadedError("The server is stopping. Send it again."))
        except Exception as error:
            await context.send_error(convert_error(error, context.id))
        fields = context.trace.make_log_fields()
        log.info("request", id=context.id, method=context.method, route=context.route, **fields)
        return None

    async def _dispatch_request(self, scope: Scope, context: RequestContext) -> None:
        route = self._find_route(scope, scope.get("method"))
        context.route = getattr(route, "path", "other")
        self._validate_origin(context.headers.get(b"host", b""), context.headers.get(b"origin"))
        access = get_declared_access(route) if route else Access.READ
        try:
            authorize_request(scope, access, self._service.settings)
        except UnauthorizedError as error:
            if access is not Access.DOCUMENTATION:
                raise
            return await context.send_error(error, {"WWW-Authenticate": 'Basic realm="SymNet"'})
        _validate_path(scope["raw_path"])
        if route is None:
            if methods := [method for method in HTTPMethod if self._find_route(scope, method)]:
                refusal = MethodError("The route has no such method. See /docs.")
                return await context.send_error(refusal, {"Allow": ", ".join(methods)})
            raise NotFoundError("There is no such route. /docs lists them.")
        handler = self._direct_handlers.get(context.route)
        app = await handler(Request(scope, context.receive)) if handler else self._app
        return await app(scope, context.receive, context.send)

    def _find_route(self, scope: Scope, method: str | None) -> BaseRoute | None:
        method = "GET" if method == "HEAD" else method
        if method != scope.get("method"):
            scope = {**scope, "method": method}
        for route in self._routes:
            if route.matches(scope)[0] is Match.FULL:
                # A mount matches every method and WebSockets, but ours are static files.
                return None if isinstance(route, Mount) and method != "GET" else route
        return None


class RequestContext:
    """One HTTP request or WebSocket connection, and its response."""

    def __init__(self, scope: Scope, receive: Receive, send: Send, service: Service) -> None:
        self._scope, self._receive, self._send, self._service = scope, receive, send, service
        headers: dict[bytes, bytes] = dict(scope["headers"])
        self.headers, self.trace = headers, Trace()
        scope["symnet.service"], scope["symnet.trace"] = service, self.trace
        scope["symnet.headers"] = headers
        client_id = REQUEST_ID.fullmatch(headers.get(b"x-request-id", b""))
        self.id = client_id[0].decode() if client_id else random.randbytes(8).hex()
        method: str = scope.get("method", "GET")
        self.method = method if method in HTTPMethod.__members__ else "other"
        self.route = "other"
        """The route's pattern. The path itself may hold a person's name."""
        self.has_unread_body = scope["type"] == "http" and (
            headers.get(b"content-length", b"0") != b"0" or b"transfer-encoding" in headers
        )

    async def receive(self) -> Message:
        message = await self._receive()
        self.has_unread_body = message.get("more_body", False)
        return message

    async def send(self, message: Message) -> None:
        if not self.trace.status:
            self.trace.status = message.get("status") or WEBSOCKET_STATUSES[message["type"]]
            self._service.metrics.count_request(self.method, self.route, self.trace)
            message["headers"] = [
                *message.get("headers", ()),
                (b"x-request-id", self.id.encode()),
                (b"x-content-type-options", b"nosniff"),
                *([(b"connection", b"close")] if self.has_unread_body else []),
            ]
        elif self.has_unread_body and not message.get("more_body"):
            await self._send({**message, "more_body": True})
            await self._drain_body()
            message = {"type": "http.response.body"}
        await self._send(message)

    async def send_error(self, error: SymNetError, headers: Mapping[str, str] = {}) -> None:
        self.trace.fields["code"] = error.code
        if not self.trace.status:
            response = make_problem_response(error, self._scope["path"])
            for name, value in headers.items():
                response.headers.append(name, value)
            await response(self._scope, self.receive, self.send)

    async def _drain_body(self) -> None:
        """Discard a refused body: a client that is cut off as it sends never reads the response."""
        with suppress(TimeoutError):
            async with asyncio.timeout(DRAIN_SECONDS):
                while self.has_unread_body:
                    await asyncio.wait_for(self.receive(), DRAIN_STALL_SECONDS)


def _validate_path(raw_path: bytes) -> None:
    # Routes are matched after decoding, when the class "a/sets/b" would be the set b of class a.
    if b"%" in raw_path and (b"%2f" in raw_path.lower() or "\ufffd" in unquote(raw_path)):
        raise SymNetError("A name in a path must be UTF-8 text with no slash. Choose another.")
