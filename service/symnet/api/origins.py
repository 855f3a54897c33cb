"""Keeping other sites' pages away from a server that has no API key.

A page can send requests to any address, and by DNS rebinding read the responses too. The first
shows in `Origin`, and the second in `Host`.
"""

import re
from fnmatch import fnmatchcase

from symnet.api.errors import ForbiddenError
from symnet.messages import format_name
from symnet.serving.settings import Settings

DEFAULT_PORTS = {"http": ":80", "https": ":443"}
PORT = re.compile(r":\d+$")
LOCAL_HOST = re.compile(
    r"""[\w-]* | ([\w-]+\.)*localhost\.?  # A single label, or a name for loopback.
    | \d+(\.\d+){3} | \[[\da-f:.]+\]      # An IP literal.""",
    re.VERBOSE | re.ASCII,
)


def validate_origin(settings: Settings, host_header: bytes, origin_header: bytes | None) -> None:
    if settings.api_key:
        return
    host = host_header.decode("latin-1").lower()
    if not _is_allowed_host(host, settings.allowed_hosts):
        raise ForbiddenError(
            f"The Host `{format_name(host)}` is not allowed. Add it to SYMNET_ALLOWED_HOSTS, or "
            "set SYMNET_API_KEY."
        )
    if origin_header is None:
        return
    origin = origin_header.decode("latin-1").lower()
    scheme, _, authority = origin.partition("://")
    # A proxy may replace Host with the replica's address, so an allowed name counts as our own.
    own_authorities = {
        host,
        host.removesuffix(DEFAULT_PORTS.get(scheme, "")),
        *settings.allowed_hosts,
    }
    is_own = bool(authority) and authority in own_authorities
    if not is_own and not {origin, "*"} & {*settings.cors_origins}:
        raise ForbiddenError(
            f"The Origin `{format_name(origin)}` is not allowed. Add it to SYMNET_CORS_ORIGINS."
        )


def _is_allowed_host(host: str, patterns: tuple[str, ...]) -> bool:
    """Public DNS cannot point a local name or an IP literal at this server."""
    name = PORT.sub("", host)
    forms = (host, name.removesuffix("."))
    return bool(LOCAL_HOST.fullmatch(name)) or any(
        fnmatchcase(form, pattern) for pattern in patterns for form in forms
    )
