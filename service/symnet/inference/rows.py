"""A stream's text message, {"rows": [[…], …]}, as a table."""

from typing import Annotated

import numpy as np
from pydantic import BaseModel, ConfigDict, FailFast, ValidationError

from symnet.errors import UnreadableInputError
from symnet.io.raw.table import RawTable, make_ragged_error
from symnet.messages import format_name

MESSAGE_NAME = "the message"


class RowsMessage(BaseModel):
    model_config = ConfigDict(strict=True, defer_build=True)

    rows: Annotated[list[Annotated[list[float | None], FailFast()]], FailFast()]
    columns: Annotated[list[str], FailFast()] | None = None


def parse_rows_message(text: str, names: tuple[str, ...] | None) -> RawTable:
    """`names` are the `columns` of an earlier message, which apply unless this one has its own."""
    try:
        message = RowsMessage.model_validate_json(text)
    except ValidationError as error:
        cause = error.errors(include_input=False)[0]
        location = "".join(f"[{key}]" if isinstance(key, int) else key for key in cause["loc"])
        raise UnreadableInputError(
            f"{format_name(location or 'The message')} is invalid: {cause['msg']}. Expected "
            '{"rows": [[…], …]}, with one array of numbers for each time step.'
        ) from None
    rows, names = message.rows, tuple(message.columns or ()) or names
    width = len(names or (rows[0] if rows else ()))
    for number, row in enumerate(rows, 1):
        if len(row) != width:
            raise make_ragged_error(MESSAGE_NAME, number, len(row), width)
    return RawTable(MESSAGE_NAME, np.array(rows, float).reshape(len(rows), width), names)
