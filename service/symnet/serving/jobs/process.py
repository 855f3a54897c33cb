"""The process of a training job. Its standard input is a connection to the worker."""

import logging
import os
import threading
import traceback
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from logging.handlers import BufferingHandler
from multiprocessing.connection import Connection

from symnet.errors import Parameter, SymNetError, format_message
from symnet.io.sources import join_uploads
from symnet.limits import ReadContext
from symnet.model import Model
from symnet.serving.jobs.request import JobRequest
from symnet.serving.spool import FILE_FIELD, Spool
from symnet.training.train import discover_sets, train_model

STAGE_FRACTION = 0.3
"""The search decides how many stages there are, so each takes this share of the progress left."""


@dataclass
class ProgressReporter:
    connection: Connection
    progress: float = 0

    def __call__[Item](self, steps: Iterable[Item], total: int, title: str) -> Iterator[Item]:
        start, span = self.progress, STAGE_FRACTION * (0.99 - self.progress)
        self.connection.send(("progress", title, start))
        for done_count, step in enumerate(steps, 1):
            if (progress := round(start + span * min(done_count / total, 1), 2)) > self.progress:
                self.progress = progress
                self.connection.send(("progress", title, progress))
            yield step


def run_process() -> None:
    connection = Connection(0)
    request = connection.recv()
    threading.Thread(target=_exit_with_worker, args=[connection], daemon=True).start()
    try:
        connection.send(("result", *_train_on_upload(request, ProgressReporter(connection))))
    except (SymNetError, OSError) as error:
        connection.send(("error", error))
    except Exception:
        connection.send(("error", RuntimeError(traceback.format_exc())))


def _train_on_upload(request: JobRequest, progress: ProgressReporter) -> tuple[Model, list[str]]:
    logged = BufferingHandler(capacity=1000)
    logging.getLogger("symnet").addHandler(logged)
    spool = Spool(request.parts, os.fdopen(request.file_descriptor, "rb"))
    labels, groups = (next(iter(spool.get_files(name)), None) for name in ("labels", "groups"))
    data, context = join_uploads(spool.get_files(FILE_FIELD)), ReadContext(request.limits)
    entries = discover_sets(data, request.options, labels, groups or request.group_pattern, context)
    training = train_model(entries, request.options, context, progress)
    notes = [
        *(record.getMessage() for record in logged.buffer),
        *(t"Skipped: {error}" for error in training.corpus.list_errors()),
        *training.notes,
    ]
    return training.model, [format_message(note, Parameter.format_query) for note in notes]


def _exit_with_worker(connection: Connection) -> None:
    connection.poll(None)  # The worker sends nothing more, so this returns when it dies.
    os._exit(1)


if __name__ == "__main__":
    run_process()
