"""Responses as JSON, and errors as problem details."""

import json

from pydantic_core import PydanticSerializationError, to_json
from starlette.responses import Response

from symnet.errors import SymNetError

PROBLEM_MEDIA_TYPE = "application/problem+json"
ERROR_HEADERS = {401: {"WWW-Authenticate": "Bearer"}, 503: {"Retry-After": "1"}}


def encode_json(content: object) -> bytes:
    try:
        return to_json(content, inf_nan_mode="null")
    except PydanticSerializationError:
        return json.dumps(content).encode()  # Escapes the surrogates of a name that is not UTF-8.


class JsonResponse(Response):
    """Serialized without validation: the routes' response models only describe it."""

    media_type = "application/json"

    def render(self, content: object) -> bytes:
        return encode_json(content)


def make_problem_response(error: SymNetError, path: str) -> Response:
    body = error.to_problem()
    if path.startswith("/v2"):
        body["error"] = body["detail"]  # Where clients of the Open Inference Protocol look.
    return JsonResponse(body, error.status, ERROR_HEADERS.get(error.status), PROBLEM_MEDIA_TYPE)
