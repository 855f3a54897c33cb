"""The ASGI application: its routes and its middleware."""

import asyncio
import gc
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.routing import Mount
from starlette.staticfiles import StaticFiles

from symnet.api import schemas
from symnet.api.access import Access, get_endpoint, require_access
from symnet.api.errors import make_validation_error
from symnet.api.middleware import RequestMiddleware
from symnet.api.routes import (
    classify,
    gallery,
    inference,
    jobs,
    models,
    operations,
    page,
    stream,
    timeline,
)
from symnet.errors import NotFoundError
from symnet.serving.service import Service

ROUTERS = [
    classify.router,
    timeline.router,
    stream.router,
    models.router,
    gallery.router,
    jobs.router,
    operations.router,
    inference.router,
    page.router,
]
EXPOSED_HEADERS = ["Location", "Retry-After", "X-Request-ID", "Content-Disposition"]


def create_app(service: Service) -> FastAPI:
    @asynccontextmanager
    async def run_worker(_: FastAPI) -> AsyncIterator[None]:
        gc.freeze()  # A full collection would otherwise walk every module, in some request's time.
        refresher = asyncio.create_task(service.refresh_periodically())
        yield
        refresher.cancel()
        service.jobs.stopping.set()

    app = FastAPIOffline(
        title="SymNet",
        summary="Classify sets of images, recordings and covariance matrices.",
        version=version("symnet"),
        redoc_url=None,
        static_url="/static/docs",
        swagger_ui_parameters={"tryItOutEnabled": True},
        redirect_slashes=False,
        lifespan=run_worker,
        # Spans would hold paths, and a path may hold a person's name.
        telemetry={"tracing": False, "metrics": False, "logs": False},
        exception_handlers={HTTPException: _raise_missing, RequestValidationError: _raise_invalid},
    )
    app.mount("/static", StaticFiles(directory=page.STATIC_DIRECTORY))
    for route in app.routes:
        access = Access.PUBLIC if isinstance(route, Mount) else Access.DOCUMENTATION
        require_access(access)(get_endpoint(route))
    # One flat list, so that the middleware and the router select the same route.
    app.routes[:0] = [route for router in ROUTERS for route in router.routes]
    app.add_middleware(RequestMiddleware, service, app.routes, classify.DIRECT_HANDLERS)
    if origins := service.settings.cors_origins:
        app.add_middleware(CORSMiddleware, origins, ["*"], ["*"], expose_headers=EXPOSED_HEADERS)
    app.openapi = lambda: schemas.build_openapi(app)  # type: ignore[method-assign]
    return app


async def _raise_missing(_: Request, error: HTTPException) -> Response:
    raise NotFoundError("There is no such static file.")


async def _raise_invalid(_: Request, error: RequestValidationError) -> Response:
    raise make_validation_error(error.errors()[0])
