"""The probes, the metrics and the key checks. None of them waits in the queue."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4, generate_latest

from symnet.api.access import Access, is_same_key, read_key, require_access
from symnet.api.errors import UnauthorizedError
from symnet.api.requests import get_service
from symnet.api.schemas import AccessLevel, Status

router = APIRouter(tags=["Operations"])


@router.get("/healthz")
@require_access(Access.PUBLIC)
async def check_health() -> Status:
    """200 while the process answers."""
    return {"status": "ok"}


@router.get("/readyz")
@require_access(Access.PUBLIC)
async def check_readiness(request: Request) -> Status:
    """200 while a model is loaded, however busy the server is."""
    registry = get_service(request).registry
    registry.require_ready()
    if unusable_count := len(registry.entries) - len(registry.models):
        return {"status": "ready", "unusable_models": unusable_count}
    return {"status": "ready"}


@router.get("/metrics", response_class=PlainTextResponse)
@require_access(Access.READ)
def get_metrics(request: Request) -> Response:
    """Prometheus metrics, summed over the workers."""
    service = get_service(request)
    service.registry.refresh()
    return Response(generate_latest(service.metrics), media_type=CONTENT_TYPE_PLAIN_0_0_4)


@router.get("/access")
@require_access(Access.READ)
async def get_access_level(request: Request) -> AccessLevel:
    """What the request's key allows. A wrong key is a 401, even on a server that needs none."""
    settings, key = get_service(request).settings, read_key(request.scope)
    is_admin = is_same_key(settings.admin_key, key)
    if key and not is_admin and not is_same_key(settings.api_key, key):
        raise UnauthorizedError("The key is wrong.")
    return {"access": "admin" if is_admin else "read", "admin_enabled": bool(settings.admin_key)}


@router.get("/access/admin", status_code=204)
@require_access(Access.ADMIN)
async def check_admin_access() -> None:
    """204 with the admin key. A proxy can ask this before it buffers an upload."""
