"""The log: one JSON object a line, on standard error."""

import json
import logging
import os
import sys
from contextlib import suppress

import structlog
from structlog.processors import TimeStamper, add_log_level, format_exc_info
from structlog.stdlib import ProcessorFormatter
from structlog.typing import EventDict, Processor


class StderrLogger:
    """One write for each line, so that workers do not interleave. A full disk fails no request."""

    def write_line(self, line: str) -> None:
        with suppress(OSError):
            os.write(sys.stderr.fileno(), f"{line}\n".encode())

    info = warning = error = write_line


def configure_logging(level: str) -> None:
    processors: list[Processor] = [
        add_log_level,
        TimeStamper("iso", key="time"),
        format_exc_info,
        _render_event,
    ]
    structlog.configure(
        processors,
        wrapper_class=structlog.make_filtering_bound_logger(level),
        logger_factory=StderrLogger,
        cache_logger_on_first_use=True,
    )
    handler = logging.StreamHandler()
    handler.setFormatter(
        ProcessorFormatter(processors=[ProcessorFormatter.remove_processors_meta, *processors])
    )
    logging.basicConfig(handlers=[handler], level=logging.WARNING, force=True)
    logging.getLogger("python_multipart").setLevel(logging.CRITICAL)  # It quotes the upload.
    logging.captureWarnings(True)


def _render_event(_logger: object, _method: str, event: EventDict) -> str:
    if "exception" in event:
        event["traceback"] = event.pop("exception")
    return json.dumps({"event": event.pop("event"), "worker": os.getpid(), **event})
