"""The web page, and its previews. Its other files are under /static."""

from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import FileResponse

from symnet.api import previews
from symnet.api.access import Access, require_access
from symnet.api.requests import process_request
from symnet.api.responses import JsonResponse
from symnet.api.uploads import Upload
from symnet.io import read_set
from symnet.serving.admission import Task

STATIC_DIRECTORY = Path(__file__).parents[1] / "static"
POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; media-src 'self' blob:; base-uri 'none'; "
    "frame-ancestors 'none'"
)

router = APIRouter(include_in_schema=False)


@router.get("/")
@require_access(Access.PUBLIC)
async def get_page() -> Response:
    return FileResponse(STATIC_DIRECTORY / "index.html", 200, {"Content-Security-Policy": POLICY})


@router.post("/preview")
@require_access(Access.READ)
async def preview_input(request: Request, model: str = "") -> Response:
    def draw_preview(task: Task, upload: Upload) -> Response:
        input_spec = task.get_model(model).input_spec
        content = read_set(upload.get_source(), input_spec, [previews.FRAME_SPEC], None, task)
        return JsonResponse(previews.make_preview(content))

    return await process_request(request, draw_preview)
