"""Every error that a user can cause, each with a stable code and its HTTP status."""

import json
from collections.abc import Callable
from dataclasses import dataclass
from http import HTTPStatus
from string.templatelib import Interpolation, Template


@dataclass(frozen=True)
class Parameter:
    """A parameter that a message names, optionally with a value. Each front end spells it."""

    name: str
    value: str | bool | None = None

    def format_keyword(self) -> str:
        return self.name if self.value is None else f"{self.name}={self.value!r}"

    def format_option(self) -> str:
        option = "--" + self.name.replace("_", "-")
        return f"{option} {self.value}" if isinstance(self.value, str) else option

    def format_query(self) -> str:
        value = json.dumps(self.value) if isinstance(self.value, bool) else self.value
        return self.name if value is None else f"{self.name}={value}"


type Message = str | Template
"""Plain text, or a t-string that interpolates parameters, errors or other messages."""
type ParameterFormatter = Callable[[Parameter], str]


def format_message(
    message: object, formatter: ParameterFormatter = Parameter.format_keyword
) -> str:
    """The text of a message or an error, with each `Parameter` spelled by `formatter`."""
    match message:
        case Parameter():
            return formatter(message)
        case SymNetError():
            return "".join(format_message(part, formatter) for part in message.args)
        case Template():
            return "".join(format_message(part, formatter) for part in message)
        case Interpolation(value, _, _, ""):
            return format_message(value, formatter)
        case Interpolation(value, _, _, format_spec):
            return format(value, format_spec)
    return str(message)


class SymNetError(ValueError):
    """Invalid input or settings. Its one argument, a `Message`, names the cause and the fix."""

    code = "invalid_request"
    status = 422

    def __str__(self) -> str:
        return format_message(self)

    def to_problem(
        self, formatter: ParameterFormatter = Parameter.format_query
    ) -> dict[str, str | int]:
        """The error as RFC 9457 problem details."""
        return {
            "type": "about:blank",
            "title": HTTPStatus(self.status).phrase,
            "status": self.status,
            "code": self.code,
            "detail": format_message(self, formatter),
        }


class UnreadableInputError(SymNetError):
    """The bytes are damaged, or in no format that is read."""

    code = "unreadable_input"


class UnusableInputError(SymNetError):
    """The input was read, but is not what the model or the command needs."""

    code = "unusable_input"


class LimitError(SymNetError):
    """The input is larger than a limit allows."""

    code = "limit_exceeded"
    status = 413


class RecipeError(SymNetError):
    """The settings of a pipeline are invalid, or do not fit the data."""

    code = "invalid_recipe"


class ModelFileError(SymNetError):
    """A model file is missing, damaged, from a newer format, or cannot run here."""

    code = "model_file"
    status = 409


class NewerFormatError(ModelFileError):
    """A model file was written by a later release."""


class StorageError(SymNetError):
    """A directory that must be written is full or read-only."""

    code = "insufficient_storage"
    status = 507


class NotFoundError(SymNetError):
    """No model, class or set has this name."""

    code = "not_found"
    status = 404


class ConflictError(SymNetError):
    """The change would overwrite or lose something, or leave a model that cannot classify."""

    code = "conflict"
    status = 409


def unwrap_outcome[T](outcome: T | SymNetError) -> T:
    """The result of one item of a batch. Its error is raised."""
    if isinstance(outcome, SymNetError):
        raise outcome
    return outcome
