"""Job records, in the models directory so that every worker and replica can read them.

A record is a file of JSON lines, each of which updates some fields. The worker that runs the job
holds a lock on it. So an unfinished record without a lock was interrupted, and a restart has
nothing to repair.
"""

import fcntl
import json
import re
import uuid
from contextlib import suppress
from pathlib import Path
from typing import IO, Any, Literal, TypedDict, cast

from symnet.errors import NotFoundError
from symnet.model import Summary
from symnet.serving.errors import JobInterruptedError, Problem

MAX_RECORDS = 100
JOB_ID = re.compile(r"[0-9a-f]{32}")
ACTIVE_STATUSES = ("queued", "running")


class Job(TypedDict):
    """`progress` is from 0 to 1. `model` and `notes` come with success, `error` with failure."""

    id: str
    status: Literal["queued", "running", "succeeded", "failed", "cancelled"]
    progress: float
    stage: str | None
    model: Summary | None
    notes: list[str]
    error: Problem | None


class JobStore:
    def __init__(self, models_directory: Path) -> None:
        self._directory = models_directory / ".jobs"

    def create_record(self) -> tuple[str, IO[bytes]]:
        """A new job's id, and its locked file. Ids sort by their time of creation."""
        self._directory.mkdir(exist_ok=True)
        for job_id in self._list_ids()[:-MAX_RECORDS]:
            if not self._is_active(job_id):
                (self._directory / job_id).unlink(missing_ok=True)
        job_id = uuid.uuid7().hex
        file = (self._directory / job_id).open("xb")
        fcntl.flock(file, fcntl.LOCK_EX)
        return job_id, file

    def update_job(self, job_id: str, **fields: object) -> None:
        # The newline comes first, so that a line truncated by a full disk does not damage the next.
        with (self._directory / job_id).open("a") as file:
            file.write("\n" + json.dumps(fields))

    def read_job(self, job_id: str) -> Job:
        fields = self._read_fields(job_id)
        fields.pop("cancel_requested", None)
        return cast(Job, fields)

    def is_cancel_requested(self, job_id: str) -> bool:
        return "cancel_requested" in self._read_fields(job_id)

    def is_first_in_queue(self, job_id: str) -> bool:
        return not any(self._is_active(other) for other in self._list_ids() if other < job_id)

    def _list_ids(self) -> list[str]:
        return sorted(filter(JOB_ID.fullmatch, (path.name for path in self._directory.iterdir())))

    def _is_active(self, job_id: str) -> bool:
        with suppress(FileNotFoundError), (self._directory / job_id).open("rb") as file:
            return _is_locked(file)
        return False

    def _read_fields(self, job_id: str) -> dict[str, Any]:
        try:
            if not JOB_ID.fullmatch(job_id):
                raise FileNotFoundError
            with (self._directory / job_id).open("rb") as file:
                is_active, lines = _is_locked(file), file.read().splitlines()
        except FileNotFoundError:
            raise NotFoundError(f"No job has this id. The last {MAX_RECORDS} are kept.") from None
        job = Job(
            id=job_id, status="queued", progress=0, stage=None, model=None, notes=[], error=None
        )
        fields: dict[str, Any] = dict(job)
        for line in lines:
            with suppress(ValueError):
                fields |= json.loads(line)
        if fields["status"] in ACTIVE_STATUSES and not is_active:
            error = JobInterruptedError(
                "The server stopped during the job, or could not record it."
            )
            fields |= {"status": "failed", "error": error.to_problem()}
        return fields


def _is_locked(file: IO[bytes]) -> bool:
    try:
        fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
    except BlockingIOError:
        return True
    return False
