"""The Open Inference Protocol's tensors, as JSON or in its binary extension."""

import base64
import json
import math
from collections.abc import Iterator
from itertools import islice
from typing import Annotated, Any, Literal

import numpy as np
import simdjson
from pydantic import BaseModel, Field, NonNegativeInt, ValidationError
from starlette.responses import Response

from symnet.api.errors import make_validation_error
from symnet.errors import LimitError, SymNetError, UnreadableInputError
from symnet.io.sources import File
from symnet.limits import MIB, ReadContext
from symnet.spd import Array

HEADER_LENGTH = "Inference-Header-Content-Length"
MAX_JSON_BYTES = 32 * MIB
JSON_GROWTH = 20
"""The parser's memory for each byte of JSON."""
MAX_ITEMS = 100
"""Outside the data, what follows this many items of an array or an object is ignored."""
NUMERIC_DTYPES = {
    "BOOL": "?",
    **{f"UINT{8 * size}": f"<u{size}" for size in (1, 2, 4, 8)},
    **{f"INT{8 * size}": f"<i{size}" for size in (1, 2, 4, 8)},
    **{f"FP{8 * size}": f"<f{size}" for size in (2, 4, 8)},
}
Output = Literal["label", "scores", "unknown"]
OUTPUTS: dict[Output, str] = {"label": "BYTES", "scores": "FP64", "unknown": "BOOL"}


class Parameters(BaseModel):
    binary_data_size: NonNegativeInt | None = None
    binary_data: bool | None = None
    binary_data_output: bool = False
    content_type: str | None = None


class Input(BaseModel):
    name: Literal["covariance", "frames", "file"]
    shape: Annotated[list[Annotated[int, Field(gt=0, lt=2**31)]], Field(max_length=5)]
    datatype: str
    data: list[Any] = []
    parameters: Parameters = Parameters()


class RequestedOutput(BaseModel):
    name: Output
    parameters: Parameters = Parameters()


class InferenceRequest(BaseModel):
    """A request. `outputs` chooses among `label`, `scores` and `unknown`; the default is all."""

    id: str | None = None
    inputs: Annotated[list[Input], Field(min_length=1, max_length=1)]
    outputs: Annotated[list[RequestedOutput], Field(max_length=len(OUTPUTS))] = []
    parameters: Parameters = Parameters()


def decode_request(
    body: File, header_length: int | None, read_context: ReadContext
) -> tuple[InferenceRequest, Array | list[bytes]]:
    """A request, and its one input: an array, or the elements of a BYTES tensor."""
    length = body.size if header_length is None else header_length
    if length > MAX_JSON_BYTES:
        raise LimitError(
            f"The JSON has {length:,} bytes; the limit is {MAX_JSON_BYTES:,}. Send binary tensors."
        )
    with read_context.reserve(JSON_GROWTH * length + 2 * body.size):
        inference, data = _parse_request(body.slice(0, length))
        tensor = inference.inputs[0]
        if (tensor.datatype == "BYTES") != (tensor.name == "file") or not (
            tensor.datatype == "BYTES" or tensor.datatype in NUMERIC_DTYPES
        ):
            raise SymNetError(
                "The datatype of `file` must be BYTES, and that of `covariance` or `frames` one "
                f"of {', '.join(NUMERIC_DTYPES)}."
            )
        size = tensor.parameters.binary_data_size
        raw = None if size is None else body.slice(length, size)
        try:
            values = (
                _decode_strings(tensor, data, raw, read_context)
                if tensor.name == "file"
                else _decode_array(tensor, data, raw)
            )
        except LimitError:
            raise
        except ValueError, TypeError, AttributeError, RecursionError:
            raise UnreadableInputError(
                f"The data of `{tensor.name}` do not fit its shape and datatype. Check all three."
            ) from None
    return inference, values


def _parse_request(text: bytes) -> tuple[InferenceRequest, Any]:
    """The request, and its input's raw data, whose conversion to objects would stall the loop."""
    try:
        document: Any = simdjson.Parser().parse(text)
        inference = InferenceRequest.model_validate(_copy_without_data(document))
    except ValidationError as error:
        raise make_validation_error(error.errors(include_input=False)[0], "body") from None
    except ValueError, RuntimeError:
        raise SymNetError("The body is not valid JSON.") from None
    return inference, document["inputs"][0].get("data")


def _copy_without_data(node: Any) -> Any:
    if isinstance(node, simdjson.Object):
        keys = (key for key in islice(node, MAX_ITEMS) if key != "data")
        return {key: _copy_without_data(node[key]) for key in keys}
    if isinstance(node, simdjson.Array):
        return [_copy_without_data(item) for item in islice(node, MAX_ITEMS)]
    return node


def _decode_array(tensor: Input, data: Any, raw: bytes | None) -> Array:
    dtype = np.dtype(NUMERIC_DTYPES[tensor.datatype])
    if raw is not None:
        return np.frombuffer(raw, dtype).reshape(tensor.shape)
    if dtype.kind == "b":
        return np.fromiter(_flatten_data(data), dtype).reshape(tensor.shape)
    numbers = np.frombuffer(data.as_buffer(of_type="d")).reshape(tensor.shape)
    with np.errstate(all="ignore"):
        values = numbers.astype(dtype)
    if dtype.kind != "f" and not np.array_equal(values, numbers):
        raise ValueError("The datatype cannot hold a value.")
    return values


def _decode_strings(
    tensor: Input, data: Any, raw: bytes | None, read_context: ReadContext
) -> list[bytes]:
    count = math.prod(tensor.shape)
    read_context.limits.check_sets("file", count)
    items = map(str.encode, _flatten_data(data)) if raw is None else _unpack_strings(raw)
    strings = [item for _, item in zip(range(count), items, strict=True)]
    if tensor.parameters.content_type == "base64":
        return [base64.b64decode(item) for item in strings]
    return strings


def _flatten_data(data: Any) -> Iterator[Any]:
    for item in data:
        yield from _flatten_data(item) if isinstance(item, simdjson.Array) else [item]


def _unpack_strings(raw: bytes) -> Iterator[bytes]:
    """Each element follows its length, in four bytes."""
    end = 0
    while end < len(raw):
        start = end + 4
        end = start + int.from_bytes(raw[end:start], "little")
        if end > len(raw):
            raise ValueError("The last element is truncated.")
        yield raw[start:end]


def encode_response(
    inference: InferenceRequest, metadata: dict[str, Any], outputs: dict[Output, Array]
) -> Response:
    """The outputs that were asked for, each in the form that it was asked in."""
    tensors, blocks = [], []
    for requested in inference.outputs or [RequestedOutput(name=name) for name in OUTPUTS]:
        name, values = requested.name, outputs[requested.name]
        tensor: dict[str, Any] = {"name": name, "datatype": OUTPUTS[name], "shape": values.shape}
        binary = requested.parameters.binary_data
        if inference.parameters.binary_data_output if binary is None else binary:
            blocks.append(_pack_tensor(values, OUTPUTS[name]))
            tensor["parameters"] = {"binary_data_size": len(blocks[-1])}
        else:
            tensor["data"] = values.ravel().tolist()
        tensors.append(tensor)
    identity = {} if inference.id is None else {"id": inference.id}
    text = json.dumps({**metadata, **identity, "outputs": tensors}).encode()
    if not blocks:
        return Response(text, media_type="application/json")
    headers = {HEADER_LENGTH: str(len(text))}
    return Response(b"".join([text, *blocks]), 200, headers, "application/octet-stream")


def _pack_tensor(values: Array, datatype: str) -> bytes:
    if datatype in NUMERIC_DTYPES:
        return values.astype(NUMERIC_DTYPES[datatype]).tobytes()
    strings = (text.encode() for text in values.tolist())
    return b"".join(len(item).to_bytes(4, "little") + item for item in strings)
