"""Training as a job."""

import asyncio
from typing import Annotated

from fastapi import APIRouter, Path, Query, Request, Response

from symnet.api.access import Access, require_access
from symnet.api.requests import get_service, process_request
from symnet.api.responses import JsonResponse
from symnet.api.schemas import describe_body
from symnet.api.uploads import Upload
from symnet.serving.admission import Task
from symnet.serving.jobs.records import Job
from symnet.serving.jobs.request import OPTION_FILES, JobOptions

router = APIRouter(tags=["Training"])

JobId = Annotated[str, Path(alias="id")]


@router.post(
    "/models/{name}/train",
    status_code=202,
    response_model=Job,
    openapi_extra=describe_body(extra_fields=OPTION_FILES),
)
@require_access(Access.ADMIN)
async def train_model(
    request: Request, name: str, options: Annotated[JobOptions, Query()]
) -> Response:
    """Train a model on an archive, or on files named by their paths, and serve it as `name`."""
    service = get_service(request)
    path = service.registry.get_path(name)
    await asyncio.to_thread(service.jobs.validate_job, path, options)

    def submit_job(_: Task, upload: Upload) -> Response:
        upload.require_complete()
        job = service.jobs.submit_job(path, options, upload.spool)
        return JsonResponse(job, 202, {"Location": f"/jobs/{job['id']}"})

    return await process_request(request, submit_job, extra_fields=OPTION_FILES)


@router.get("/jobs/{id}", response_model=Job)
@require_access(Access.READ)
def get_job(request: Request, job_id: JobId) -> Response:
    """A job's status and progress."""
    return JsonResponse(get_service(request).jobs.store.read_job(job_id))


@router.delete("/jobs/{id}", response_model=Job)
@require_access(Access.ADMIN)
def cancel_job(request: Request, job_id: JobId) -> Response:
    """Cancel a job, and wait until it has ended. One that had already ended keeps its status."""
    return JsonResponse(get_service(request).jobs.cancel_job(job_id))
