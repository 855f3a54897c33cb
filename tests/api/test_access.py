import re

import pytest
from starlette.routing import Mount, WebSocketRoute
from starlette.testclient import TestClient, WebSocketDenialResponse

from symnet.api.access import Access, get_declared_access
from symnet.api.app import create_app
from symnet.limits import Limits
from symnet.serving.service import Service
from symnet.serving.settings import Settings
from tests.api.tools import ADMIN, ADMIN_KEY, assert_problem, begin_request, get_handshake_status
from tests.serving import run_server, wait_until

USER = {"Authorization": "Bearer user-secret"}
SETS = "/models/demo/classes/nobody/sets"
PUBLIC_PATHS = {
    *("/", "/static", "/static/docs", "/healthz", "/readyz"),
    *("/v2/health/live", "/v2/health/ready"),
}


@pytest.fixture
def app(tmp_path):
    return create_app(Service(Settings(models=tmp_path, admin_key=ADMIN_KEY), Limits()))


@pytest.fixture(scope="module")
def keyed_server(demo_model):
    with run_server(demo_model, api_key="user-secret", admin_key=ADMIN_KEY) as server:
        yield server


@pytest.mark.parametrize(
    "path", ["/", "/static/icon.svg", "/healthz", "/readyz", "/v2/health/ready"]
)
def test_the_probes_and_the_page_are_open(keyed_server, path):
    assert (
        keyed_server.client.get(path).status_code
        == keyed_server.client.head(path).status_code
        == 200
    )


@pytest.mark.parametrize("path", ["/models", "/metrics", "/docs", "/openapi.json", "/v2"])
def test_the_rest_takes_either_key(keyed_server, path):
    for headers in ({}, {"Authorization": "Bearer user"}, {"Authorization": b"Bearer \xff"}):
        assert_problem(
            response := keyed_server.client.get(path, headers=headers), 401, "unauthorized"
        )
        assert response.headers["www-authenticate"].startswith("Bearer")
    assert [keyed_server.client.get(path, headers=key).status_code for key in (USER, ADMIN)] == [
        200,
        200,
    ]


def test_only_the_openapi_page_takes_the_key_as_a_password(keyed_server):
    assert keyed_server.client.get("/docs", auth=("", "user-secret")).status_code == 200
    assert keyed_server.client.get("/models", auth=("", "user-secret")).status_code == 401


def test_a_change_needs_the_admin_key(keyed_server):
    assert_problem(keyed_server.client.post(SETS), 401, "unauthorized")
    assert_problem(keyed_server.client.post(SETS, headers=USER), 403, "forbidden")
    assert_problem(keyed_server.client.delete(f"{SETS}/a", headers=USER), 403, "forbidden")
    assert_problem(keyed_server.client.delete(f"{SETS}/a", headers=ADMIN), 404, "not_found")


def test_changes_are_off_while_the_admin_key_is_empty(client):
    response = client.post(SETS, headers={"Authorization": "Bearer"})
    assert "SYMNET_ADMIN_KEY" in assert_problem(response, 403, "forbidden")


def test_every_route_checks_its_key_before_the_body_is_read(keyed_server, app):
    public_paths = set()
    for route in app.routes:
        access = get_declared_access(route)
        assert access is not None, route.path
        if access is Access.PUBLIC:
            public_paths.add(route.path)
            continue
        assert not isinstance(route, Mount)
        path = re.sub(r"{\w+}", "demo", route.path)
        if isinstance(route, WebSocketRoute):
            assert get_handshake_status(keyed_server, path) == 401
            continue
        for method in route.methods:
            needs_admin = route.path.startswith(("/models/", "/jobs/")) and (
                method not in ("GET", "HEAD") or route.path.endswith("/file")
            )
            for headers, status in [({}, 401), *([(USER, 403)] if needs_admin else [])]:
                with begin_request(keyed_server, 1000, path, method, headers) as connection:
                    assert connection.getresponse().status == status, (method, path)
    assert public_paths == PUBLIC_PATHS


def test_a_route_that_declares_no_access_level_is_refused(app):
    async def accept_connection(websocket):
        await websocket.accept()

    app.add_api_route("/undeclared", lambda: "secret")
    app.router.add_websocket_route("/undeclared", accept_connection)
    client = TestClient(app, "http://localhost", headers=ADMIN)
    assert_problem(client.get("/undeclared"), 403, "forbidden")
    with pytest.raises(WebSocketDenialResponse) as denial, client.websocket_connect("/undeclared"):
        pass
    assert_problem(denial.value, 403, "forbidden")


def test_the_log_has_each_request_by_its_id_and_no_keys_or_names(keyed_server, sample):
    headers = {**USER, "X-Request-ID": "mine-1"}
    keyed_server.client.get(SETS, headers=ADMIN)
    response = keyed_server.client.post(
        "/classify", files={"file": ("nobody", sample)}, headers=headers
    )
    (line,) = wait_until(
        lambda: [e for e in keyed_server.read_events("request") if e["id"] == "mine-1"]
    )
    assert response.headers["x-request-id"] == "mine-1"
    assert (line["route"], line["status"], line["model"]) == ("/classify", 200, "demo")
    assert not any(word in keyed_server.log.read_text() for word in ("secret", "nobody", "seven"))


def test_a_keys_access_level_is_reported(keyed_server, client):
    levels = [keyed_server.client.get("/access", headers=key).json() for key in (USER, ADMIN)]
    assert levels == [{"access": level, "admin_enabled": True} for level in ("read", "admin")]
    assert client.get("/access").json() == {"access": "read", "admin_enabled": False}
    assert_problem(client.get("/access", headers=USER), 401, "unauthorized")
    assert_problem(keyed_server.client.get("/access/admin", headers=USER), 403, "forbidden")


def test_a_server_with_an_api_key_answers_under_any_name(keyed_server):
    headers = {**USER, "Host": "public.example", "Origin": "https://other.example"}
    assert keyed_server.client.get("/models", headers=headers).status_code == 200
