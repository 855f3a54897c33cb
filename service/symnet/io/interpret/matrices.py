"""A table as a covariance matrix: checked, and never repaired beyond its rounding."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from symnet.data.contents import InputSpec, Matrix
from symnet.errors import UnusableInputError
from symnet.io.interpret.columns import find_chosen_columns
from symnet.io.interpret.indexes import get_unindexed_columns
from symnet.io.raw.table import RawTable, Values
from symnet.limits import Limits
from symnet.messages import format_name

ASYMMETRY = 1e-4
"""Entries may differ from their mirror images by this share of the largest, however precise."""
NEGATIVITY = 1e-5
"""Eigenvalues may be negative by this share of the trace, however precise the entries."""
ROUNDED_ASYMMETRY, ROUNDED_NEGATIVITY = 1e-2, 1e-3
"""The same shares for entries that are visibly rounded to a few digits."""


def get_matrix_columns(table: RawTable) -> list[int]:
    """A table's columns of numbers, without a first one that numbers the rows."""
    columns = get_unindexed_columns(table)
    has_extra = len(columns) == len(table.values) + 1 and columns[0] == 0
    is_index = has_extra and (table.values[1:, 0] == table.values[:-1, 0] + 1).all()
    return columns[1:] if is_index else columns


def is_square(table: RawTable) -> bool:
    return len(get_matrix_columns(table)) == len(table.values)


def is_matrix(table: RawTable) -> bool:
    """Whether a table is a matrix by its declared role, or square and symmetric."""
    if table.role:
        return table.role == "matrix"
    if len(columns := get_matrix_columns(table)) != len(table.values):
        return False
    return is_symmetric(table.values[np.ix_(_match_rows(table, columns), columns)])


def is_symmetric(values: NDArray[Any]) -> bool:
    """Whether a square array is symmetric, up to coarse rounding and missing entries."""
    values = np.where(np.isfinite(values) & np.isfinite(values.T), values, 0) / 2
    return bool(abs(values - values.T).max() <= ROUNDED_ASYMMETRY * abs(values).max())


def make_matrix(table: RawTable, input_spec: InputSpec, limits: Limits) -> Matrix:
    """The covariance of the model's channels."""
    name, columns, row_count = format_name(table.name), get_matrix_columns(table), len(table.values)
    limits.check_width(table.name, max(row_count, len(columns)))
    values, width = table.get_values(columns), input_spec.width
    if row_count == len(columns) and (table.names or table.get_row_names() or input_spec.picks):
        table, indices = name_matrix_columns(table), {c: index for index, c in enumerate(columns)}
        chosen = find_chosen_columns(table, input_spec) or columns
        order = [indices[column] for column in chosen if column in indices]
        rows = np.take(_match_rows(table, columns), order).astype(int).tolist()
        if not rows == order == list(range(row_count)):
            values = values[np.ix_(rows, order)]
            table = table.add_warning(
                "Reordered or selected rows and columns, as the model has them."
            )
    if values.shape != (width, width):
        source = "grey 20×20 frames" if input_spec.kind == "images" else f"{width} channels"
        raise UnusableInputError(
            f"{name} is {row_count}×{len(columns)}, but the model takes a square {width}×{width} "
            + " ".join([f"matrix. Send the covariance of {source}.", *table.warnings])
        )
    return Matrix(_validate_covariance(name, values), table.skipped, table.warnings)


def name_matrix_columns(table: RawTable) -> RawTable:
    """A square table whose columns have the names of its rows, if they have none of their own."""
    if (table.names and any(table.names[1:])) or not (row_names := table.get_row_names()):
        return table
    names = dict(zip(get_matrix_columns(table), row_names, strict=False))
    return replace(table, names=tuple(names.get(c, "#") for c in range(table.values.shape[1])))


def _match_rows(table: RawTable, columns: list[int]) -> list[int]:
    """The row of each column, by name if the rows have the same names."""
    rows = {name: row for row, name in enumerate(table.get_row_names() or ())}
    names = list(map(table.get_name, columns)) if rows else []
    return (
        [rows[n] for n in names] if rows and set(names) == set(rows) else list(range(len(columns)))
    )


def _validate_covariance(name: str, values: Values) -> Values:
    if not values[0, 0] and not values.any():
        raise UnusableInputError(f"{name} is all zeros. Send the covariance of data that varies.")
    symmetric = values
    if (values != values.T).any():
        differences, largest = abs(values - values.T), abs(values).max()
        if differences.max() > ASYMMETRY * largest:
            differences -= np.minimum(1.5 * _estimate_rounding(values), ROUNDED_ASYMMETRY * largest)
        if differences.max() > ASYMMETRY * largest:
            row, column = np.unravel_index(differences.argmax(), differences.shape)
            raise UnusableInputError(
                f"{name} is not symmetric: row {row + 1}, column {column + 1} differs from row "
                f"{column + 1}, column {row + 1}. Send a full covariance matrix."
            )
        symmetric = (values + values.T) / 2
    trace = float(symmetric.trace())
    if not _is_definite(symmetric, NEGATIVITY * trace):
        # Independent errors move an eigenvalue by about twice the length of their longest row.
        explained = np.linalg.norm(_estimate_rounding(values), axis=1).max()
        if not _is_definite(symmetric, min(explained, ROUNDED_NEGATIVITY * trace)):
            raise UnusableInputError(
                f"{name} is not positive semidefinite: it has a negative eigenvalue that rounding "
                "cannot explain. Send a covariance of complete rows, with more digits."
            )
    return symmetric


def _is_definite(matrix: Values, tolerance: float) -> bool:
    shifted = matrix.copy()
    shifted.flat[:: len(matrix) + 1] += tolerance
    try:
        np.linalg.cholesky(shifted.T)
    except np.linalg.LinAlgError:
        return False
    return True


def _estimate_rounding(values: Values) -> Values:
    """The unit of each entry's last digit, if all have few decimals or significant digits."""
    sizes = abs(values)
    leading = 10 ** np.floor(np.log10(sizes.clip(min=max(sizes.max() * 1e-30, 1e-290))))
    units = np.zeros_like(values)
    for scale in (leading, np.full_like(values, leading.max())):
        for digits in range(1, 7):
            steps = values / (unit := scale / 10**digits)
            if abs(steps - steps.round()).max() < 1e-6 * 10**digits / 20:
                units = np.maximum(units, unit)
                break
    return units
