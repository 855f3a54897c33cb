"""The Open Inference Protocol over HTTP, as KServe and Triton speak it."""

import json
from collections.abc import Sequence
from importlib.metadata import version as get_package_version
from typing import Annotated, Any

import numpy as np
from fastapi import APIRouter, Header, Request, Response

from symnet.api import tensors
from symnet.api.access import Access, require_access
from symnet.api.requests import get_service, process_request
from symnet.api.schemas import BINARY, inline_schema
from symnet.api.uploads import Upload
from symnet.data.contents import Role
from symnet.errors import LimitError, NotFoundError, unwrap_outcome
from symnet.io import Source, split_sets
from symnet.io.sources import make_array_source, make_upload_source
from symnet.model import Model
from symnet.serving.admission import Task
from symnet.serving.classification import classify_sources
from symnet.spd import Array

router = APIRouter(prefix="/v2", tags=["Open Inference Protocol"])

MODEL = "/models/{name}"
VERSION = MODEL + "/versions/{version}"
ROLES: dict[str, Role | None] = {"covariance": "matrix", "frames": "set", "file": None}
RAW = {"application/octet-stream": {"schema": BINARY}}
BODIES = {
    "requestBody": {
        "required": True,
        "content": {"application/json": {"schema": inline_schema(tensors.InferenceRequest)}, **RAW},
    },
    "responses": {"200": {"content": RAW}},
}


@router.get("")
@require_access(Access.READ)
async def get_server_metadata() -> dict[str, Any]:
    return {
        "name": "symnet",
        "version": get_package_version("symnet"),
        "extensions": ["binary_tensor_data"],
    }


@router.get("/health/live")
@require_access(Access.PUBLIC)
async def check_server_live() -> dict[str, bool]:
    return {"live": True}


@router.get("/health/ready", responses={400: {"model": dict[str, bool]}})
@require_access(Access.PUBLIC)
async def check_server_ready(request: Request, response: Response) -> dict[str, bool]:
    """200 while every model is ready. The protocol's status for false is a 4xx."""
    entries = get_service(request).registry.entries.values()
    is_ready = bool(entries) and all(entry.model for entry in entries)
    response.status_code = 200 if is_ready else 400
    return {"live": True, "ready": is_ready}


@router.get(VERSION, include_in_schema=False)
@router.get(MODEL)
@require_access(Access.READ)
def get_model_metadata(request: Request, name: str) -> dict[str, Any]:
    """A model's tensors. `parameters.classes` names the columns of `scores`.

    The protocol reads `inputs` as all required, so it has only the input that the model was
    trained on. A request may send one of the others instead.
    """
    model = _require_version(get_service(request).registry.get_model(name), request)
    kind, width = model.input_spec.kind, model.input_spec.width
    input_name, datatype, shape = {
        "images": ("frames", "UINT8", [-1, -1, -1, 3]),
        "matrices": ("covariance", "FP64", [-1, width, width]),
    }.get(kind, ("frames", "FP64", [-1, width]))
    return {
        "name": name,
        "versions": [model.version],
        "platform": "symnet",
        "inputs": [{"name": input_name, "datatype": datatype, "shape": shape}],
        "outputs": [
            {
                "name": output,
                "datatype": datatype,
                "shape": [-1, len(model.classes)] if output == "scores" else [-1],
            }
            for output, datatype in tensors.OUTPUTS.items()
        ],
        "parameters": _make_parameters(model),
    }


@router.get(VERSION + "/ready", include_in_schema=False)
@router.get(MODEL + "/ready")
@require_access(Access.READ)
def check_model_ready(request: Request, name: str) -> dict[str, Any]:
    _require_version(get_service(request).registry.get_model(name), request)
    return {"name": name, "ready": True}


@router.post(VERSION + "/infer", include_in_schema=False)
@router.post(MODEL + "/infer", openapi_extra=BODIES)
@require_access(Access.READ)
async def run_inference(
    request: Request,
    name: str,
    header_length: Annotated[int | None, Header(alias=tensors.HEADER_LENGTH, ge=0)] = None,
) -> Response:
    """Classify the sets in one input: `covariance`, `frames` or `file`."""

    def classify_input(task: Task, upload: Upload) -> Response:
        model = _require_version(task.get_model(name), request)
        inference, values = tensors.decode_request(upload.get_files()[0], header_length, task)
        input_name = inference.inputs[0].name
        sources = _make_sources(input_name, values, model, task)
        # A score takes up to 24 bytes of JSON.
        size = 24 * len(sources) * len(model.classes)
        if size > (limit := task.service.settings.max_response_bytes):
            raise LimitError(
                f"The scores would take {size:,} bytes; the limit is "
                f"{limit:,} (SYMNET_MAX_RESPONSE_BYTES)."
            )
        rows = []
        for outcome in classify_sources(task, model, sources, ROLES[input_name]):
            result = unwrap_outcome(outcome)
            scores = [result["scores"][label] for label in model.classes]
            rows.append((result["label"], scores, result["unknown"]))
        outputs = dict(zip(tensors.OUTPUTS, map(np.array, zip(*rows, strict=True)), strict=True))
        metadata = {"model_name": name, "model_version": model.version}
        return tensors.encode_response(
            inference, {**metadata, "parameters": _make_parameters(model)}, outputs
        )

    return await process_request(request, classify_input)


def _make_sources(
    name: str, values: Array | list[bytes], model: Model, task: Task
) -> Sequence[Source]:
    if isinstance(values, list):
        return [make_upload_source(f"{name}[{index}]", data) for index, data in enumerate(values)]
    return split_sets(make_array_source(values, name), model.input_spec, ROLES[name], task)


def _require_version(model: Model, request: Request) -> Model:
    if request.path_params.get("version", model.version) != model.version:
        raise NotFoundError(f"Only the version {model.version} of this model is served.")
    return model


def _make_parameters(model: Model) -> dict[str, str]:
    return {"classes": json.dumps(model.classes)}  # The protocol's parameters cannot be lists.
