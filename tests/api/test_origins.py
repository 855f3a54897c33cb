"""Host, Origin and CORS. The names are only header values: every request goes to loopback."""

import pytest

from tests.api.tools import assert_problem, get_handshake_status
from tests.serving import run_server

APP_ORIGIN = "https://app.example"


@pytest.fixture(scope="module")
def configured_server(table_model):
    settings = {"allowed_hosts": "ML.example, *.lab.example", "cors_origins": f"{APP_ORIGIN}/"}
    with run_server(table_model, **settings) as server:
        yield server


@pytest.mark.parametrize(
    "host", ["localhost", "LOCALHOST.:1", "a.localhost", "replica:8000", "192.0.2.1", "[::1]:80"]
)
def test_local_names_are_allowed(client, host):
    headers = {"Host": host, "Origin": f"http://{host}"}
    assert client.get("/models", headers=headers).status_code == 200


@pytest.mark.parametrize(
    "host", ["ml.example", "localhost.example", "127.0.0.1.example", "example.", "[", "a.b@c"]
)
def test_other_names_are_refused(client, host):
    response = client.get("/models", headers={"Host": host})
    assert "SYMNET_ALLOWED_HOSTS" in assert_problem(response, 403, "forbidden")


@pytest.mark.parametrize("origin", [APP_ORIGIN, "http://127.0.0.1:1", "null", ""])
def test_other_origins_are_refused(server, origin):
    response = server.client.post("/classify", content=b"1", headers={"Origin": origin})
    assert "SYMNET_CORS_ORIGINS" in assert_problem(response, 403, "forbidden")
    assert "access-control-allow-origin" not in response.headers
    assert get_handshake_status(server, "/classify/stream", origin=origin) == 403


def test_the_settings_allow_names(configured_server):
    def get_status(host, origin):
        headers = {"Host": host, "Origin": origin}
        return configured_server.client.get("/models", headers=headers).status_code

    assert get_status("ml.example:443", "https://ml.example") == 200
    assert get_status("a.lab.example:8080", "http://a.lab.example:8080") == 200
    assert get_status("replica:8000", "https://ml.example") == 200
    assert get_status("lab.example", "http://lab.example") == 403
    assert get_status("ml.example", "https://other.example") == 403


def test_cors_covers_preflights_responses_and_errors(configured_server):
    client, origin = configured_server.client, {"Origin": APP_ORIGIN}
    preflight = {
        "Access-Control-Request-Method": "PATCH",
        "Access-Control-Request-Headers": "authorization",
    }
    responses = [
        client.options("/models/tables/classes/a/sets/b", headers=origin | preflight),
        client.get("/models", headers=origin),
        client.post("/classify", headers=origin),
    ]
    assert [response.status_code for response in responses] == [200, 200, 422]
    assert {r.headers["access-control-allow-origin"] for r in responses} == {APP_ORIGIN}
    assert "Location" in responses[1].headers["access-control-expose-headers"]
