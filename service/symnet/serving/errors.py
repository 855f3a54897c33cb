"""The errors that only a server has."""

import errno
from typing import TypedDict

import structlog

from symnet.errors import StorageError, SymNetError

log = structlog.get_logger()

STORAGE_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EROFS, errno.EACCES)


class Problem(TypedDict):
    """RFC 9457 problem details. `code` is stable, and `detail` is for people."""

    type: str
    title: str
    status: int
    code: str
    detail: str


class ClientDisconnectedError(SymNetError):
    """The client closed the connection. Only the log and the metrics see this."""

    code, status = "client_gone", 400


class ModelRequiredError(SymNetError):
    """Several models are loaded, and the request names none."""

    code = "model_required"


class InternalError(SymNetError):
    """A defect in the service."""

    code, status = "internal_error", 500


class OverloadedError(SymNetError):
    """The queue or a budget is full, or the server is stopping."""

    code, status = "overloaded", 503


class DeadlineError(SymNetError):
    """The work did not finish before the request's deadline."""

    code, status = "deadline_exceeded", 503


class NotReadyError(SymNetError):
    """No model is loaded."""

    code, status = "not_ready", 503


class JobInterruptedError(SymNetError):
    """A job's process or its server ended before the job did."""

    code, status = "interrupted", 503


def convert_error(error: Exception, log_id: str) -> SymNetError:
    """Any exception as an error for the client. An unexpected one is logged under `log_id`."""
    if isinstance(error, SymNetError):
        return error
    if isinstance(error, OSError) and error.errno in STORAGE_ERRNOS:
        return StorageError(f"The server cannot write a file: {error.strerror}.")
    log.error("failure", id=log_id, exc_info=error)
    return InternalError(f"The service failed. Its log has the cause, under the id {log_id}.")
