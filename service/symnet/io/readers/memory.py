"""Arrays, nested lists, data frames and Pillow images: a table with two axes, else a stack."""

from dataclasses import replace
from itertools import takewhile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symnet.errors import UnusableInputError
from symnet.io.raw.numbers import convert_to_numbers, get_shape, make_table
from symnet.io.raw.pixels import is_pillow_image
from symnet.io.raw.stack import Stack
from symnet.io.raw.table import RawTable
from symnet.io.readers.mne_objects import is_mne_object, read_mne_object
from symnet.io.sources import Array
from symnet.messages import format_name, translate_decode_errors


def read_array(array: Array) -> RawTable | Stack:
    """Tell a table from a stack, without converting a stack's items."""
    name, values, role = array.name, array.values, array.role
    if is_mne_object(values):
        return read_mne_object(name, values)
    if hasattr(values, "columns"):
        with translate_decode_errors(name, "a data frame"):
            columns = list(zip(values.columns, np.asarray(values).T, strict=True))
        row_names = takewhile(lambda key: isinstance(key, str), getattr(values, "index", ()))
        return replace(make_table(name, columns, role), row_names=tuple(row_names))
    if is_pillow_image(values):
        values = [values]
    if not isinstance(values, list | tuple):
        with translate_decode_errors(name, "an array"):
            values = _fill_masked(values)
        if values.dtype == object and values.size == 1 and len(get_shape(values.item())) > 1:
            # A row of a column of sets, as in MATLAB's cell arrays.
            return read_array(Array(name, values.item(), role))
        if values.dtype.names and values.ndim == 1:
            return make_table(name, [(key, values[key]) for key in values.dtype.names], role)
        if values.dtype == object and values.ndim == 1:
            values = list(values)
    shape = get_shape(values)
    if len(shape) > 2 and shape[0]:
        return Stack(name, values, role)
    if len(shape) < 2 or 0 in shape:
        raise UnusableInputError(
            f"{format_name(name)} is empty, or a flat list. Give rows of numbers: a table, a "
            "square matrix, or frames."
        )
    return RawTable(
        name, convert_to_numbers(name, values).astype(np.float64, copy=False), role=role
    )


def _fill_masked(values: Any) -> NDArray[Any]:
    """An array with NaN for its masked entries, whose stored values mean nothing."""
    is_masked = hasattr(values, "mask") and np.ma.is_masked(values)
    return np.asarray(values.astype(np.float64).filled(np.nan) if is_masked else values)
