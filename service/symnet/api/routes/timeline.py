"""The timeline of a long recording or video."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from pydantic import BaseModel, Field

from symnet.api.access import Access, require_access
from symnet.api.requests import process_request
from symnet.api.responses import JsonResponse
from symnet.api.schemas import describe_body
from symnet.api.uploads import Upload
from symnet.inference.timeline import Timeline, compute_timeline
from symnet.serving.admission import Task
from symnet.serving.classification import count_windows

router = APIRouter(tags=["Classify"])


class WindowQuery(BaseModel, frozen=True):
    model: str = Field("", description="Default: `default`, or else the only model.")
    window: str | None = Field(None, description="2.56s, or rows or frames. Default: the model's.")
    step: str | None = Field(None, description="The distance between the starts of windows.")


class TimelineQuery(WindowQuery, frozen=True):
    trace: bool = Field(False, description="Add the signal, reduced for drawing.")


@router.post("/classify/timeline", response_model=Timeline, openapi_extra=describe_body())
@require_access(Access.READ)
async def classify_timeline(request: Request, query: Annotated[TimelineQuery, Query()]) -> Response:
    """Classify each window of a long table, sound or video, and join the windows into segments."""
    return await process_request(request, partial(_compute_response, query))


def _compute_response(query: TimelineQuery, task: Task, upload: Upload) -> Response:
    model, source = task.get_model(query.model), upload.get_source()
    timeline = compute_timeline(model, source, task, query.window, query.step, query.trace)
    task.trace.end_stage("classify")
    count_windows(task, model, timeline["windows"])
    return JsonResponse(timeline)
