"""A model's classes and sets: listing, enrolling, moving and removing them."""

from collections.abc import Callable
from typing import Annotated
from urllib.parse import quote

from fastapi import APIRouter, Path, Query, Request, Response
from pydantic import BaseModel

from symnet.api.access import Access, require_access
from symnet.api.requests import get_service, process_request
from symnet.api.responses import JsonResponse
from symnet.api.schemas import (
    ChangedSet,
    EnrolledSets,
    Gallery,
    GallerySet,
    describe_body,
    describe_json_body,
)
from symnet.api.uploads import Upload
from symnet.data.contents import Role
from symnet.model import (
    GalleryEntry,
    Model,
    add_sets,
    find_entries,
    move_set,
    remove_sets,
    update_model,
    validate_name,
)
from symnet.model.result import ModelIdentity
from symnet.serving.admission import Task

router = APIRouter(prefix="/models/{name}/classes/{label}", tags=["Gallery"])

SetName = Annotated[str, Path(alias="set")]
NewSetName = Annotated[str | None, Query(alias="name", description="Default: its file's name.")]
Group = Annotated[str | None, Query(description="The subject or session that it comes from.")]
RoleQuery = Annotated[
    Role | None, Query(alias="as", description="What a square table is. Default: as in training.")
]


class Move(BaseModel):
    label: str


@router.get("/sets", response_model=Gallery)
@require_access(Access.READ)
def list_sets(request: Request, name: str, label: str) -> Response:
    """The sets of a class."""
    entries = find_entries(get_service(request).registry.get_model(name), label)
    return JsonResponse(Gallery(sets=[_describe_entry(entry) for entry in entries]))


@router.post("/sets", status_code=201, response_model=ChangedSet, openapi_extra=describe_body())
@require_access(Access.ADMIN)
async def enroll_set(
    request: Request,
    name: str,
    label: str,
    set_name: NewSetName = None,
    role: RoleQuery = None,
    group: Group = None,
) -> Response:
    """Add a set to a new or known class. It is on disk when this answers."""
    validate_name(label, "label")

    def enroll_upload(task: Task, upload: Upload) -> Response:
        sources = [upload.get_source()]
        _, model = _change_model(
            task, name, lambda old: add_sets(old, label, sources, set_name, role, task, group)
        )
        entry = model.entries[-1]
        body = ChangedSet(**_describe_entry(entry), model=_identify_model(model))
        return JsonResponse(body, 201, {"Location": f"sets/{quote(entry.name, safe='')}"})

    return await process_request(request, enroll_upload, changes_model=True)


@router.post(
    "/sets/batch", status_code=201, response_model=EnrolledSets, openapi_extra=describe_body()
)
@require_access(Access.ADMIN)
async def enroll_sets(
    request: Request, name: str, label: str, role: RoleQuery = None, group: Group = None
) -> Response:
    """Add many sets, sent as to `/classify/batch`, with one refit. One bad set adds none."""
    validate_name(label, "label")

    def enroll_upload(task: Task, upload: Upload) -> Response:
        sources = upload.split_sets(task.get_model(name).input_spec, role, task)
        before, model = _change_model(
            task, name, lambda old: add_sets(old, label, sources, None, role, task, group)
        )
        sets = [_describe_entry(entry) for entry in model.entries[len(before.entries) :]]
        return JsonResponse(EnrolledSets(sets=sets, model=_identify_model(model)), 201)

    return await process_request(request, enroll_upload, changes_model=True)


@router.patch("/sets/{set}", response_model=ChangedSet, openapi_extra=describe_json_body(Move))
@require_access(Access.ADMIN)
async def relabel_set(request: Request, name: str, label: str, set_name: SetName) -> Response:
    """Move a set to a new or known class. If its name is taken there, it is numbered."""

    def apply_move(task: Task, upload: Upload) -> Response:
        new_label = upload.parse_json(Move).label
        old, new = _change_model(task, name, lambda old: move_set(old, label, set_name, new_label))
        entry = new.entries[old.entries.index(find_entries(old, label, set_name)[0])]
        return JsonResponse(ChangedSet(**_describe_entry(entry), model=_identify_model(new)))

    return await process_request(request, apply_move, changes_model=True)


@router.delete("", status_code=204)
@require_access(Access.ADMIN)
async def delete_class(request: Request, name: str, label: str) -> Response:
    """Remove a class with all its sets."""
    return await _delete_sets(request, name, label, None)


@router.delete("/sets/{set}", status_code=204)
@require_access(Access.ADMIN)
async def delete_set(request: Request, name: str, label: str, set_name: SetName) -> Response:
    """Remove a set. A class is removed with its last set."""
    return await _delete_sets(request, name, label, set_name)


async def _delete_sets(request: Request, name: str, label: str, set_name: str | None) -> Response:
    def apply_deletion(task: Task, _: Upload) -> Response:
        _change_model(task, name, lambda old: remove_sets(old, label, set_name))
        return Response(status_code=204)

    return await process_request(request, apply_deletion, changes_model=True)


def _change_model(task: Task, name: str, change: Callable[[Model], Model]) -> tuple[Model, Model]:
    """The model that the file held under the lock, and the one that it holds now."""
    old = task.get_model(name)

    def apply_change(locked_model: Model) -> Model:
        nonlocal old
        old = locked_model
        return change(old)

    new = update_model(task.service.registry.get_path(name), apply_change, task, cached=old)
    task.record_update(new)
    return old, new


def _identify_model(model: Model) -> ModelIdentity:
    return {"name": model.name, "version": model.version}


def _describe_entry(entry: GalleryEntry) -> GallerySet:
    return GallerySet(name=entry.name, label=entry.label, enrolled=entry.enrolled)
