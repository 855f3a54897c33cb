"""Authorization: each route declares its access level, and one that declares none is refused."""

import base64
import secrets
from collections.abc import Callable
from contextlib import suppress
from enum import Enum, auto
from urllib.parse import unquote_to_bytes

from pydantic import SecretStr
from starlette.routing import BaseRoute
from starlette.types import Scope

from symnet.api.errors import ForbiddenError, UnauthorizedError
from symnet.serving.settings import Settings


class Access(Enum):
    PUBLIC = auto()
    READ = auto()
    DOCUMENTATION = auto()
    """As READ, and the key may be a Basic password: a browser sends no bearer key for a page."""
    ADMIN = auto()


def require_access[Endpoint](access: Access) -> Callable[[Endpoint], Endpoint]:
    """Declare the access level of an endpoint or a mounted application."""

    def declare_access(endpoint: Endpoint) -> Endpoint:
        vars(endpoint)["access"] = access
        return endpoint

    return declare_access


def get_endpoint(route: BaseRoute) -> object:
    return getattr(route, "endpoint", None) or getattr(route, "app", None)


def get_declared_access(route: BaseRoute) -> Access | None:
    return getattr(get_endpoint(route), "access", None)


def authorize_request(scope: Scope, access: Access | None, settings: Settings) -> None:
    if access is None:
        raise ForbiddenError("The route declares no access level.")
    if access is Access.PUBLIC:
        return
    key = read_key(scope, access)
    if is_same_key(settings.admin_key, key):
        return
    has_api_key = is_same_key(settings.api_key, key)
    if settings.api_key and not has_api_key:
        raise UnauthorizedError("The key is missing or wrong. Send Authorization: Bearer KEY.")
    if access is not Access.ADMIN:
        return
    if not settings.admin_key:
        raise ForbiddenError("This route is disabled. Set SYMNET_ADMIN_KEY to enable it.")
    raise (ForbiddenError if has_api_key else UnauthorizedError)(
        "This route needs the admin key. Send it as Authorization: Bearer KEY."
    )


def read_key(scope: Scope, access: Access = Access.READ) -> bytes:
    """The request's key. A browser's WebSocket sends it as the subprotocols `bearer, KEY`."""
    scheme, _, value = scope["symnet.headers"].get(b"authorization", b"").partition(b" ")
    if scheme.lower() == b"bearer":
        return bytes(value.strip(b" "))
    if scheme.lower() == b"basic" and access is Access.DOCUMENTATION:
        with suppress(ValueError):
            return base64.b64decode(value).partition(b":")[2]
    return unquote_to_bytes(protocols[-1]) if (protocols := scope.get("subprotocols")) else b""


def is_same_key(expected: SecretStr | None, actual: bytes) -> bool:
    return bool(expected and secrets.compare_digest(expected.get_secret_value().encode(), actual))
