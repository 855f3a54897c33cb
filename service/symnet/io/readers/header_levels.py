"""Column names from a header of several rows, such as a marker above its coordinates."""

from collections import Counter
from collections.abc import Iterable
from string import digits

type Levels = dict[int, list[str]]
"""Rows of the header, by their index."""


def compose_names(rows: list[list[str]], main: int, width: int) -> tuple[str, ...]:
    """The names in row `main`, joined with those of the rows that tell more columns apart."""
    # R writes no name above the row names.
    rows = [[""] * (i == main and len(row) == width - 1) + row for i, row in enumerate(rows)]
    levels = [[*map(str.strip, row), *[""] * width][:width] for row in rows]
    for level in levels[: min(main + 1, len(levels) - 1)]:
        for column in range(1, width):  # A name that spans columns is written in the first.
            level[column] = level[column] or level[column - 1]
    chosen = {main: levels[main]}
    for index in sorted(range(len(levels)), key=lambda index: abs(index - main)):
        if _count_names(extended := chosen | {index: levels[index]}) > _count_names(chosen):
            chosen = extended
    for index in list(chosen) if len(chosen) > 1 else ():
        shortened = chosen | {index: _shorten_level(chosen[index], index == max(chosen))}
        if _count_names(shortened) == _count_names(chosen) and all(_join_levels(shortened)[1:]):
            chosen = shortened
    return _join_levels(chosen)


def _shorten_level(level: list[str], is_last: bool) -> list[str]:
    """A word above most columns, and the 2 of X2 below a marker's name, tell nothing."""
    ((common, count),) = Counter(level).most_common(1)
    cells = ["" if cell == common and 2 * count > len(level) else cell for cell in level]
    return [cell.rstrip(digits) for cell in cells] if is_last else cells


def _join_levels(levels: Levels) -> tuple[str, ...]:
    columns: Iterable[tuple[str, ...]] = zip(*map(levels.__getitem__, sorted(levels)), strict=True)
    return tuple("_".join(filter(None, parts)) for parts in columns)


def _count_names(levels: Levels) -> int:
    return len(set(_join_levels(levels)))
