"""Matching column names that are spelled differently."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache

WORD_BOUNDARY = re.compile(r"(?<=[a-z])(?=[A-Z])|[\s_.:/-]+")
UNIT = re.compile(r"\s*[(\[].*[)\]]$")


@lru_cache(4096)
def split_words(name: str) -> str:
    """The words of a name in any style, in lower case and separated by spaces."""
    return WORD_BOUNDARY.sub(" ", name[:200]).strip().lower()


def match_names(header: Sequence[str], names: Sequence[str]) -> list[list[int]]:
    """The columns in `header` of each name, by the strictest spelling that finds any."""
    indices = {name: column for column, name in enumerate(header)}
    if len(indices) == len(header) and all(name in indices for name in names):
        return [[indices[name]] for name in names]
    # In a file that is not UTF-8, the letters beyond ASCII cannot be distinguished.
    ignored = re.compile(r"[^!-~]|_" if "\ufffd" in "".join((*header, *names)) else r"[\s_]")
    spellings: list[Callable[[str], str]] = [str, lambda name: ignored.sub("", name).casefold()]
    spellings.append(lambda name: " ".join(sorted(split_words(name).split())))
    if not (any(map(UNIT.search, header)) and any(map(UNIT.search, names))):
        spellings.append(lambda name: spellings[2](UNIT.sub("", name)))
    matches: list[list[int]] = [[] for _ in names]
    for spell in spellings:
        columns = defaultdict(list)
        for column, name in enumerate(header):
            columns[spell(name)].append(column)
        matches = [found or columns[spell(n)] for found, n in zip(matches, names, strict=True)]
        if all(matches):
            break
    return matches


def find_column(header: Sequence[str] | None, width: int, name: str) -> int | None:
    """The one column with this name, or else with this number from 1."""
    if columns := match_names(header or (), [name])[0]:
        return columns[0] if len(columns) == 1 else None
    return int(name) - 1 if name.isdecimal() and len(name) < 9 and 0 < int(name) <= width else None
