"""The queue of training jobs. One runs at a time for each models directory.

A job's process only trains. The worker that accepted the job writes the model, so cancelling or
killing the process never interrupts a write.
"""

import os
import subprocess
import sys
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from multiprocessing.connection import Connection, Pipe
from pathlib import Path
from typing import IO

import structlog

from symnet.errors import ConflictError, Parameter, SymNetError
from symnet.limits import Limits, ReadContext
from symnet.model import Model, check_replaceable, save_model
from symnet.serving.counters import Resource, Usage
from symnet.serving.errors import (
    DeadlineError,
    JobInterruptedError,
    OverloadedError,
    convert_error,
)
from symnet.serving.jobs.records import ACTIVE_STATUSES, Job, JobStore
from symnet.serving.jobs.request import JobOptions, JobRequest, make_job_request
from symnet.serving.settings import Settings
from symnet.serving.spool import Spool

log = structlog.get_logger()

POLL_SECONDS = 0.1
NICENESS = 10
THREAD_VARIABLES = ("PYTHON_CPU_COUNT", "OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")


class JobCancelledError(SymNetError):
    """Ends a job at its client's request."""


class JobRunner:
    def __init__(self, settings: Settings, limits: Limits, usage: Usage, store: JobStore) -> None:
        self.settings, self.limits, self._usage, self.store = settings, limits, usage, store
        self.stopping = threading.Event()

    def validate_job(self, path: Path, options: JobOptions) -> None:
        """Refuse what can be refused before the upload."""
        options.to_training_options()
        try:
            check_replaceable(path, [], force=True, drop_enrolled=options.drop_enrolled)
        except ConflictError:
            raise ConflictError(
                t"The model {path.stem} has enrolled sets, or its file does not open. To replace "
                t"it and keep it as a version, pass {Parameter('drop_enrolled', True)}."
            ) from None
        with self._hold_queue_slot():
            pass

    def submit_job(self, path: Path, options: JobOptions, spool: Spool) -> Job:
        """Queue a job, which takes its own descriptor of the spool's file."""
        with ExitStack() as resources:
            resources.enter_context(self._hold_queue_slot())
            request = make_job_request(options, spool, self.limits)
            resources.callback(os.close, request.file_descriptor)
            job_id, record = self.store.create_record()
            job = self.store.read_job(job_id)
            run = JobRun(self, job_id, path, request)
            threading.Thread(target=run.run_job, args=[record, resources.pop_all()]).start()
        return job

    def cancel_job(self, job_id: str) -> Job:
        if self.store.read_job(job_id)["status"] in ACTIVE_STATUSES:
            self.store.update_job(job_id, cancel_requested=True)
        deadline = time.monotonic() + self.settings.request_seconds
        while (job := self.store.read_job(job_id))["status"] in ACTIVE_STATUSES:
            if time.monotonic() > deadline:
                raise DeadlineError("The job is cancelled, but has not ended yet.")
            time.sleep(POLL_SECONDS / 2)
        return job

    @contextmanager
    def _hold_queue_slot(self) -> Iterator[None]:
        if not self._usage.try_acquire(Resource.TRAINING_JOBS, 1, self.settings.job_queue):
            raise OverloadedError(
                f"The queue holds its limit of {self.settings.job_queue} training jobs "
                "(SYMNET_JOB_QUEUE). Try again when one has ended."
            )
        try:
            yield
        finally:
            self._usage.release(Resource.TRAINING_JOBS, 1)


class JobRun(ReadContext):
    """One job, from the queue to the model file. `check` also ends a wait for the file's lock."""

    def __init__(self, runner: JobRunner, job_id: str, path: Path, request: JobRequest) -> None:
        super().__init__(runner.limits)
        self._runner, self._store = runner, runner.store
        self._id, self._path, self._request = job_id, path, request
        self._deadline = float("inf")

    def run_job(self, record: IO[bytes], resources: ExitStack) -> None:
        with record:
            try:
                with resources:
                    outcome = {"status": "succeeded", "progress": 1, **self._train_and_save()}
            except JobCancelledError:
                outcome = {"status": "cancelled"}
            except Exception as error:
                problem = convert_error(error, self._id).to_problem()
                outcome = {"status": "failed", "error": problem}
            with suppress(OSError):  # Without its lock, the record then reads as failed.
                self._store.update_job(self._id, stage=None, **outcome)
        log.info("job ended", id=self._id, model=self._path.stem, status=outcome["status"])

    def check(self) -> None:
        if self._store.is_cancel_requested(self._id):
            raise JobCancelledError
        if self._runner.stopping.is_set():
            raise JobInterruptedError("The server stopped during the job. Submit it again.")
        if time.monotonic() > self._deadline:
            raise DeadlineError(
                f"The job exceeded the limit of {self._runner.settings.job_seconds:g} seconds "
                "(SYMNET_JOB_SECONDS). Train on less, or raise the limit."
            )

    def _train_and_save(self) -> dict[str, object]:
        while not self._store.is_first_in_queue(self._id):
            self.check()
            time.sleep(POLL_SECONDS)
        self._deadline = time.monotonic() + self._runner.settings.job_seconds
        self._store.update_job(self._id, status="running")
        with self._start_process() as connection:
            model, notes = self._receive_result(connection)
        self._store.update_job(self._id, stage="Saving")
        drop_enrolled = self._request.drop_enrolled
        model = save_model(model, self._path, True, drop_enrolled, read_context=self)
        return {"model": model.summarize(), "notes": notes}

    @contextmanager
    def _start_process(self) -> Iterator[Connection]:
        connection, child_connection = Pipe()
        # One core is left to the requests.
        cpu_count = max(1, self._runner.settings.cpus - 1)
        with connection:
            with child_connection:
                process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "symnet.serving.jobs.process"],
                    stdin=child_connection.fileno(),
                    stdout=subprocess.DEVNULL,
                    stderr=subprocess.DEVNULL,
                    pass_fds=[self._request.file_descriptor],
                    env=os.environ | dict.fromkeys(THREAD_VARIABLES, str(cpu_count)),
                    process_group=0,  # Ctrl-C is the worker's to handle.
                )
            try:
                os.setpriority(os.PRIO_PROCESS, process.pid, max(NICENESS, os.nice(0)))
                yield connection
            except EOFError, ConnectionError:
                raise JobInterruptedError(
                    f"The training process ended with status {process.wait()}. Status -9 usually "
                    "means that the machine ran out of memory."
                ) from None
            finally:
                process.kill()
                process.wait()

    def _receive_result(self, connection: Connection) -> tuple[Model, list[str]]:
        connection.send(self._request)
        while True:
            self.check()
            match connection.recv() if connection.poll(POLL_SECONDS) else None:
                case ("progress", stage, progress):
                    self._store.update_job(self._id, stage=stage, progress=progress)
                case ("result", model, notes):
                    return model, notes
                case ("error", error):
                    raise error
