"""The bodies and parameters of the routes, as the OpenAPI page shows them."""

import json
from collections.abc import Sequence
from typing import Any, Literal, NotRequired, TypedDict

from fastapi import FastAPI
from fastapi.routing import APIRoute
from pydantic import BaseModel

from symnet.api.access import Access, get_declared_access
from symnet.api.responses import PROBLEM_MEDIA_TYPE
from symnet.model import Result, Summary, Version
from symnet.model.result import ModelIdentity
from symnet.serving.errors import Problem
from symnet.serving.spool import FILE_FIELD


class Batch(TypedDict):
    """One result or one error for each set, in order, and the name that the set came under."""

    results: list[Result | Problem]
    names: list[str]


class ModelLoadError(TypedDict):
    """A model file that does not open. The model that it last held stays in service."""

    name: str
    detail: str


class ModelList(TypedDict):
    """`default` is the model that answers a request that names none."""

    models: list[Summary]
    default: str | None
    errors: list[ModelLoadError]


class GallerySet(TypedDict):
    """`enrolled` is false for a set that the model was trained on."""

    name: str
    label: str
    enrolled: bool


class Gallery(TypedDict):
    sets: list[GallerySet]


class ChangedSet(GallerySet):
    """The new or moved set, and the version of the model that holds it."""

    model: ModelIdentity


class EnrolledSets(Gallery):
    model: ModelIdentity


class VersionList(TypedDict):
    versions: list[Version]


class AccessLevel(TypedDict):
    """What the request's key allows, and whether the server has an admin key at all."""

    access: Literal["read", "admin"]
    admin_enabled: bool


class Status(TypedDict):
    status: str
    unusable_models: NotRequired[int]


BINARY = {"type": "string", "format": "binary"}
MATRIX = {"type": "array", "items": {"type": "array", "items": {"type": "number"}}}


def describe_body(
    key: str | None = None, value: dict[str, Any] | None = None, extra_fields: Sequence[str] = ()
) -> dict[str, Any]:
    """A body of files, or of JSON with `value` bare or under `key`. Routes read it themselves."""
    files = {FILE_FIELD: {"type": "array", "items": BINARY}} | dict.fromkeys(extra_fields, BINARY)
    bodies: dict[str, Any] = {
        "multipart/form-data": {"type": "object", "properties": files, "required": [FILE_FIELD]},
        "application/octet-stream": BINARY,
    }
    if key:
        keyed = {"type": "object", "properties": {key: value}, "required": [key]}
        bodies["application/json"] = {"anyOf": [keyed, value]}
    content = {media: {"schema": schema} for media, schema in bodies.items()}
    return {"requestBody": {"required": True, "content": content}}


def describe_json_body(body: type[BaseModel]) -> dict[str, Any]:
    content = {"application/json": {"schema": inline_schema(body)}}
    return {"requestBody": {"required": True, "content": content}}


def build_openapi(app: FastAPI) -> dict[str, Any]:
    """FastAPI's document, with what the middleware adds: the key, and errors as problem details."""
    document = FastAPI.openapi(app)
    components = document["components"]
    components["securitySchemes"] = {"key": {"type": "http", "scheme": "bearer"}}
    for unused in ("HTTPValidationError", "ValidationError"):
        components["schemas"].pop(unused, None)
    content = {PROBLEM_MEDIA_TYPE: {"schema": {"$ref": "#/components/schemas/Problem"}}}
    for route in app.routes:
        if isinstance(route, APIRoute) and route.include_in_schema:
            (method,) = route.methods or {"GET"}
            operation = document["paths"][route.path_format][method.lower()]
            operation["operationId"] = route.name
            operation["responses"].pop("422", None)
            operation["responses"]["4XX"] = {"description": "Refused.", "content": content}
            operation["responses"]["5XX"] = {"description": "Try again.", "content": content}
            if get_declared_access(route) is not Access.PUBLIC:
                operation["security"] = [{"key": []}, {}]
    return document


def inline_schema(body: type[BaseModel]) -> Any:
    """A body's schema with no references, which would point nowhere in the OpenAPI document."""
    schema = body.model_json_schema()
    definitions = schema.pop("$defs", {})

    def resolve_reference(node: dict[str, Any]) -> Any:
        name = node.get("$ref", "").rpartition("/")[2]
        return copy_node(definitions[name]) if name else node

    def copy_node(node: Any) -> Any:
        return json.loads(json.dumps(node), object_hook=resolve_reference)

    return copy_node(schema)
