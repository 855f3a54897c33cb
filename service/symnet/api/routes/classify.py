"""Classifying sets and matrices, one or many."""

from functools import lru_cache, partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field, ValidationError
from starlette.datastructures import QueryParams

from symnet.api.access import Access, require_access
from symnet.api.errors import make_validation_error
from symnet.api.middleware import Handler
from symnet.api.requests import process_request
from symnet.api.responses import JsonResponse, encode_json
from symnet.api.schemas import MATRIX, Batch, describe_body
from symnet.api.uploads import Upload
from symnet.data.contents import Role
from symnet.errors import LimitError, SymNetError
from symnet.model import Result
from symnet.serving.admission import Task
from symnet.serving.classification import classify_source, classify_sources

router = APIRouter(tags=["Classify"])


class ClassifyOptions(BaseModel, frozen=True):
    model: str = Field("", description="Default: `default`, or else the only model.")
    embedding: bool = Field(False, description="Add the coordinates in the discriminant space.")


Options = Annotated[ClassifyOptions, Query()]


@router.post("/classify", response_model=Result, openapi_extra=describe_body())
@require_access(Access.READ)
async def classify_set(request: Request, options: Options) -> Response:
    """Classify one set: an archive of frames, loose frames, a video, an image stack or a table."""
    return await process_request(request, partial(_classify_one, options, "set"), (options, "set"))


@router.post("/covariance", response_model=Result, openapi_extra=describe_body("matrix", MATRIX))
@require_access(Access.READ)
async def classify_matrix(request: Request, options: Options) -> Response:
    """Classify one plain covariance matrix, as `numpy.cov` gives it."""
    work = partial(_classify_one, options, "matrix")
    return await process_request(request, work, (options, "matrix"))


@router.post("/classify/batch", response_model=Batch, openapi_extra=describe_body())
@require_access(Access.READ)
async def classify_sets(request: Request, options: Options) -> Response:
    """Classify many sets: a file for each, or one archive or array that holds them all."""
    return await process_request(request, partial(_classify_batch, options, "set"))


@router.post(
    "/covariance/batch",
    response_model=Batch,
    openapi_extra=describe_body("matrices", {"type": "array", "items": MATRIX}),
)
@require_access(Access.READ)
async def classify_matrices(request: Request, options: Options) -> Response:
    """Classify many matrices: a file for each, or one archive or array that holds them all."""
    return await process_request(request, partial(_classify_batch, options, "matrix"))


@lru_cache(64)
def _parse_query(query: bytes) -> ClassifyOptions:
    try:
        return ClassifyOptions.model_validate(dict(QueryParams(query)))
    except ValidationError as error:
        raise make_validation_error(error.errors()[0], "query") from None


DIRECT_HANDLERS: dict[str, Handler] = {
    "/classify": lambda request: classify_set(request, _parse_query(request["query_string"])),
    "/covariance": lambda request: classify_matrix(request, _parse_query(request["query_string"])),
}
"""FastAPI's dispatch would take as long as classifying a small set does."""


def _classify_one(options: ClassifyOptions, role: Role, task: Task, upload: Upload) -> Response:
    model = task.get_model(options.model)
    return JsonResponse(classify_source(task, model, upload.get_source(), role, options.embedding))


def _classify_batch(options: ClassifyOptions, role: Role, task: Task, upload: Upload) -> Response:
    model = task.get_model(options.model)
    sources = upload.split_sets(model.input_spec, role, task)
    limit, size, chunks = task.service.settings.max_response_bytes, 0, []
    # Serialized a result at a time: one call for all would hold the GIL, and stall the probes.
    for outcome in classify_sources(task, model, sources, role, options.embedding):
        chunks.append(
            encode_json(outcome.to_problem() if isinstance(outcome, SymNetError) else outcome)
        )
        if (size := size + len(chunks[-1])) > limit:
            raise LimitError(
                f"The results of the first {len(chunks):,} of {len(sources):,} sets exceed the "
                f"limit of {limit:,} bytes (SYMNET_MAX_RESPONSE_BYTES). Send fewer at a time."
            )
    names = encode_json([source.name for source in sources])
    body = b'{"results":[%b],"names":%b}' % (b",".join(chunks), names)
    return Response(body, media_type=JsonResponse.media_type)
