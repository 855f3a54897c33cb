import shutil
import subprocess
import sys

import schemathesis

from tests.api.tools import ADMIN_KEY, FULL_TESTS
from tests.serving import run_server

CHECKS = (
    "not_a_server_error,status_code_conformance,content_type_conformance,"
    "response_headers_conformance,response_schema_conformance,unsupported_method"
)
# Real names most of the time, or nearly every request would end at a 404.
CONFIG = """
[dictionaries]
models.values = ["tables"]
labels.values = ["first", "second", "new"]

[parameters]
"path.name" = { dictionary = "models", probability = 0.9 }
"query.model" = { dictionary = "models", probability = 0.9 }
"path.label" = { dictionary = "labels", probability = 0.7 }

# The other operations need the model to stay.
[[operations]]
include-operation-id = "remove_model"
parameters = { "path.name" = "spare" }
"""


def test_schemathesis_finds_no_500_and_no_response_outside_the_schema(table_model, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(CONFIG)
    for name in ("tables", "spare"):
        shutil.copy(table_model, tmp_path / f"{name}.symnet")
    # A full queue is a 503, and the generated data is not worth a process's time.
    with run_server(tmp_path, admin_key=ADMIN_KEY, job_queue=1000, job_seconds=0.001) as server:
        command = [
            *(sys.executable, "-m", "schemathesis.cli", "run", f"{server.url}/openapi.json"),
            *("--checks", CHECKS, "--header", f"Authorization: Bearer {ADMIN_KEY}", "--seed", "0"),
            *("--max-examples", "200" if FULL_TESTS else "10", "--suppress-health-check", "all"),
            *(() if FULL_TESTS else ("--phases", "coverage,fuzzing")),
        ]
        process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=900)
        print(process.stdout, process.stderr)
        assert process.returncode == 0
        events = server.read_events("request")
        paths = server.client.get("/openapi.json").json()["paths"]
    assert any(event.get("model") == "tables" for event in events)
    operations = {(method.upper(), path) for path in paths for method in paths[path]}
    assert operations <= {(event["method"], event["route"]) for event in events}
    operation_ids = [
        operation["operationId"] for path in paths.values() for operation in path.values()
    ]
    assert len(set(operation_ids)) == len(operation_ids)
    assert {"classify_set", "train_model", "get_job"} <= set(operation_ids)


def test_real_responses_fit_the_schema(admin, demo, sample):
    """Generated bodies are seldom a set, so they reach few of the responses that succeed."""
    schema = schemathesis.openapi.from_dict(admin.client.get("/openapi.json").json())
    matrix = (demo / "sample.json").read_bytes()
    for route, parts in {
        "/classify": [sample],
        "/covariance": [matrix],
        "/classify/batch": [sample, b""],
        "/covariance/batch": [matrix, b""],
        "/models/{name}/classes/{label}/sets": [sample],
        "/models/{name}/classes/{label}/sets/batch": [sample, sample],
    }.items():
        url = route.format(name="demo", label="new") + "?embedding=true"
        response = admin.client.post(url, files=[("file", part) for part in parts])
        response.request.read()  # Schemathesis keeps the request with its response.
        schema[route]["POST"].validate_response(response.raise_for_status())
    for route in ("/models", "/models/{name}/audit", "/models/{name}/versions"):
        response = admin.client.get(route.format(name="demo"))
        schema[route]["GET"].validate_response(response.raise_for_status())
