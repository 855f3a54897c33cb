"""The errors that only HTTP has."""

from collections.abc import Mapping
from typing import Any

from symnet.errors import SymNetError
from symnet.messages import format_name


class UnauthorizedError(SymNetError):
    """The key is missing or wrong."""

    code, status = "unauthorized", 401


class ForbiddenError(SymNetError):
    """The request needs a higher access level."""

    code, status = "forbidden", 403


class MethodError(SymNetError):
    """The route exists, but not with this method."""

    code, status = "method_not_allowed", 405


class UploadTimeoutError(SymNetError):
    """The upload did not arrive in time."""

    code, status = "upload_timeout", 408


def make_validation_error(details: Mapping[str, Any], *parents: str) -> SymNetError:
    """One of pydantic's errors, located in the query, the path or the body."""
    location: list[object] = [*parents, *details["loc"]]
    part, path = location[0], location[1:]
    name = f" parameter `{format_name('.'.join(map(str, path)))}`" if path else ""
    return SymNetError(f"The {part}{name} is not valid. {details['msg']}.")
