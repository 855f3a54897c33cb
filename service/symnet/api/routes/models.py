"""Whole models: their summaries, audits, versions and files."""

import os
from collections.abc import Iterator
from typing import IO
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel

from symnet.api.access import Access, require_access
from symnet.api.requests import get_service, process_request
from symnet.api.responses import JsonResponse
from symnet.api.schemas import BINARY, ModelList, VersionList, describe_json_body
from symnet.api.uploads import Upload
from symnet.errors import ModelFileError, NotFoundError
from symnet.limits import MIB
from symnet.model import (
    Audit,
    Summary,
    audit_model,
    delete_model,
    list_versions,
    rollback_model,
)
from symnet.serving.admission import Task

router = APIRouter(prefix="/models", tags=["Models"])
OCTET_STREAM = "application/octet-stream"


class Rollback(BaseModel):
    version: str


@router.get("", response_model=ModelList)
@require_access(Access.READ)
def list_models(request: Request) -> Response:
    """Every model, and every model file that does not load."""
    registry = get_service(request).registry
    registry.refresh()
    body: ModelList = {
        "models": [model.summarize() for model in registry.models.values()],
        "default": registry.get_default_name(),
        "errors": [{"name": name, "detail": error} for name, error in registry.errors.items()],
    }
    return JsonResponse(body)


@router.get("/{name}", response_model=Summary)
@require_access(Access.READ)
def get_model(request: Request, name: str) -> Response:
    """A model's classes, accepted input, recipe, version and cross-validated accuracy."""
    return JsonResponse(get_service(request).registry.get_model(name).summarize())


@router.get("/{name}/audit", response_model=Audit)
@require_access(Access.READ)
async def get_audit(request: Request, name: str) -> Response:
    """Sets whose label is probably wrong, duplicates, recall and confusion."""
    return await process_request(
        request, lambda task, _: JsonResponse(audit_model(task.get_model(name)))
    )


@router.get("/{name}/versions", response_model=VersionList)
@require_access(Access.READ)
def get_versions(request: Request, name: str) -> Response:
    """The versions that are kept, newest first, also of a model that was deleted."""
    path = get_service(request).registry.get_path(name)
    return JsonResponse(VersionList(versions=list_versions(path)))


@router.post("/{name}/rollback", response_model=Summary, openapi_extra=describe_json_body(Rollback))
@require_access(Access.ADMIN)
async def restore_version(request: Request, name: str) -> Response:
    """Serve an earlier version again. The current one is kept, so this can be undone."""

    def apply_rollback(task: Task, upload: Upload) -> Response:
        path = task.service.registry.get_path(name)
        model = rollback_model(path, upload.parse_json(Rollback).version, task)
        task.record_update(model)
        return JsonResponse(model.summarize())

    return await process_request(request, apply_rollback, changes_model=True)


@router.get(
    "/{name}/file",
    response_class=StreamingResponse,
    responses={200: {"content": {OCTET_STREAM: {"schema": BINARY}}}},
)
@require_access(Access.ADMIN)
def download_model(request: Request, name: str) -> Response:
    """The model's file."""
    registry = get_service(request).registry
    registry.get_model(name)
    if error := registry.errors.get(name):
        raise ModelFileError(error)
    path = registry.get_path(name)
    try:
        # FileResponse measures a path and opens it later, when a change may have replaced it.
        file = path.open("rb")
    except FileNotFoundError:
        raise NotFoundError("The model's file has been removed.") from None
    headers = {
        "Content-Length": str(os.fstat(file.fileno()).st_size),
        "Content-Disposition": f"attachment; filename*=utf-8''{quote(path.name, safe='')}",
    }
    return StreamingResponse(_read_chunks(file), 200, headers, OCTET_STREAM)


@router.delete("/{name}", status_code=204)
@require_access(Access.ADMIN)
async def remove_model(request: Request, name: str) -> Response:
    """Stop serving a model and remove its file. Its versions are kept."""

    def apply_deletion(task: Task, _: Upload) -> Response:
        delete_model(task.service.registry.get_path(name), task)
        return Response(status_code=204)

    return await process_request(request, apply_deletion, changes_model=True)


def _read_chunks(file: IO[bytes]) -> Iterator[bytes]:
    with file:
        while chunk := file.read(MIB):
            yield chunk
