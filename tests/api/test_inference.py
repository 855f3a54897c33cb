"""The Open Inference Protocol, through Triton's own client."""

import base64
import json

import numpy as np
import pytest
import tritonclient.http as triton
from PIL import Image
from tritonclient.utils import InferenceServerException, np_to_triton_dtype

from tests.api.tools import assert_problem, encode_csv, make_recording

MATRICES = np.array([np.cov(make_recording(dominant_channel).T) for dominant_channel in (2, 0)])
INFER = "/v2/models/tables/infer"


@pytest.fixture
def triton_client(server):
    with triton.InferenceServerClient(f"127.0.0.1:{server.port}") as connection:
        yield connection


def make_inputs(name, values, binary=True):
    tensor = triton.InferInput(name, values.shape, np_to_triton_dtype(values.dtype))
    return [tensor.set_data_from_numpy(values, binary_data=binary)]


def test_health_and_metadata(triton_client):
    assert triton_client.is_server_live()
    assert triton_client.is_server_ready()
    assert triton_client.get_server_metadata()["extensions"] == ["binary_tensor_data"]
    metadata = triton_client.get_model_metadata("tables")
    assert metadata["inputs"] == [{"name": "frames", "datatype": "FP64", "shape": [-1, 4]}]
    assert triton_client.is_model_ready("tables", metadata["versions"][0])
    assert not triton_client.is_model_ready("tables", "1")
    assert not triton_client.is_model_ready("none")


@pytest.mark.parametrize("binary", [True, False])
@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_matrices_score_as_on_the_plain_route(triton_client, client, binary, dtype):
    response = triton_client.infer(
        "tables", make_inputs("covariance", MATRICES.astype(dtype), binary), request_id="7"
    )
    assert response.get_response()["id"] == "7"
    assert response.as_numpy("label").tolist() == [b"third", b"first"]
    classes = json.loads(response.get_response()["parameters"]["classes"])
    for index, matrix in enumerate(MATRICES):
        plain = client.post("/covariance?model=tables", json=matrix.tolist()).json()
        scores = dict(zip(classes, response.as_numpy("scores")[index], strict=True))
        assert scores == pytest.approx(plain["scores"], abs=1e-4)
        assert response.as_numpy("unknown")[index] == plain["unknown"]


def test_frames_are_one_set_or_many(triton_client, demo):
    seven, two = (
        np.array([Image.open(path) for path in (demo / "test" / name).iterdir()])
        for name in ("seven/seven1", "two/two1")
    )
    for model, frames, labels in [
        ("default", seven, [b"seven"]),
        ("default", np.stack([seven] * 3, axis=-1), [b"seven"]),
        ("default", np.array([two, seven]), [b"two", b"seven"]),
        ("tables", make_recording(1), [b"second"]),
    ]:
        assert (
            triton_client.infer(model, make_inputs("frames", frames)).as_numpy("label").tolist()
            == labels
        )


@pytest.mark.parametrize("name", ["default", "tables"])
def test_a_request_built_from_the_metadata_is_accepted(client, name):
    metadata, generator = client.get(f"/v2/models/{name}").json(), np.random.default_rng(0)
    for tensor in metadata["inputs"]:
        tensor["shape"] = [24 if size == -1 else size for size in tensor["shape"]]
        tensor["data"] = generator.integers(10, size=tensor["shape"]).tolist()
    response = client.post(f"/v2/models/{name}/infer", json={"inputs": metadata["inputs"]})
    outputs = response.raise_for_status().json()["outputs"]
    assert [output["shape"] for output in outputs] == [
        [1, *output["shape"][1:]] for output in metadata["outputs"]
    ]


def test_files_and_chosen_outputs(triton_client, demo, sample):
    files = np.array([sample, (demo / "sample.json").read_bytes()], dtype=object)
    outputs = [triton.InferRequestedOutput("label", False), triton.InferRequestedOutput("unknown")]
    response = triton_client.infer("default", make_inputs("file", files), outputs=outputs)
    assert response.as_numpy("label").tolist() == ["seven", "seven"]
    assert response.as_numpy("unknown").shape == (2,)
    assert response.as_numpy("scores") is None


def test_a_file_in_json_is_text_or_base64_and_may_be_nested(client):
    table = encode_csv(make_recording(1))
    tensor = {"name": "file", "datatype": "BYTES", "shape": [1], "data": [table.decode()]}
    coded = {"data": [base64.b64encode(table).decode()], "parameters": {"content_type": "base64"}}
    nested = {"shape": [1, 1], "data": [[table.decode()]]}
    for variant in (tensor, tensor | coded, tensor | nested):
        assert client.post(INFER, json={"inputs": [variant]}).json()["outputs"][0]["data"] == [
            "second"
        ]


def test_the_client_shows_our_message(triton_client):
    with pytest.raises(InferenceServerException, match="4×4"):
        triton_client.infer("tables", make_inputs("covariance", np.eye(3)[None]))


@pytest.mark.parametrize(
    ("change", "code"),
    [
        ({"name": "other"}, "invalid_request"),
        ({"datatype": "BYTES"}, "invalid_request"),
        ({"shape": [-1, 4, 4]}, "invalid_request"),
        ({"shape": [3, 4, 4]}, "unreadable_input"),
        ({"data": [{}] * 32}, "unreadable_input"),
        ({"data": None}, "unreadable_input"),
        ({"datatype": "UINT8", "data": [300] * 32}, "unreadable_input"),
        ({"parameters": {"binary_data_size": 256}}, "unreadable_input"),
        ({"name": "file", "datatype": "BYTES", "shape": [2]}, "unreadable_input"),
    ],
)
def test_a_tensor_that_does_not_add_up_is_refused(client, change, code):
    tensor = {
        "name": "covariance",
        "datatype": "FP64",
        "shape": [2, 4, 4],
        "data": MATRICES.tolist(),
    }
    assert client.post(INFER, json={"inputs": [tensor]}).status_code == 200
    assert_problem(client.post(INFER, json={"inputs": [tensor | change]}), 422, code)
