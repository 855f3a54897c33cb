"""Numbers as text spells them, and the prefixes, units and terminators around them."""

import re
from collections.abc import Iterator, Sequence
from itertools import zip_longest

from symnet.io.raw.numbers import is_number, is_word

NUMERAL = re.compile(
    r"[-+−]?(?:\d{1,3}(?:[.,' \xa0\u202f]\d{3})+|\d*)(?:[.,]\d+|(?<=\d)\.?)(?:[eE][-+]?\d+)?"
)
# A separator ends the prefix, so that an identifier such as s1 or a time of day stays text.
AFFIXED_NUMERAL = re.compile(
    r"(?P<prefix>(?:.{0,80}(?:[=>\[\]({<$€£|]|(?<!\d)'|:\s|\b[a-z_]\w*:|\S\s(?=\s*-?\d+\.\d))\s*)?)"
    rf"(?P<number>{NUMERAL.pattern})(?<![.])"
    r"(?P<suffix>\*\w\w|(?:\\[rn])+'|\s*[^\W\d_]{0,4}[^\w.−-]{0,4}(?:[a-z][²³]?)?)",
    re.I,
)
CHECKSUM = re.compile(r"\*\w\w")
MAX_CELL_LENGTH = 200


def match_numeral(cell: str) -> re.Match[str] | None:
    """A cell's `prefix`, `number` and `suffix`."""
    return AFFIXED_NUMERAL.fullmatch(cell.strip()) if len(cell) < MAX_CELL_LENGTH else None


def iter_affixes(rows: Sequence[list[str]]) -> Iterator[tuple[int, re.Pattern[str]]]:
    """The columns in which most cells are a number within the same text, and that text."""
    for column, cells in enumerate(zip_longest(*rows, fillvalue="")):
        if is_number(cells[len(cells) // 2]):
            continue
        others = [cell for cell in cells if not is_number(cell)]
        # The last line may be truncated, and accountants write a negative number in brackets.
        match = next(filter(None, map(match_numeral, reversed(others[:-1]))), None)
        if match and (match["prefix"], match["suffix"]) != ("(", ")"):
            affix = _compile_affix(match["prefix"].strip(), match["suffix"].strip())
            bare = (affix.sub("", cell) for cell in others)
            if sum(bool(NUMERAL.fullmatch(c)) or not is_word(c) for c in bare) > len(cells) / 2:
                yield column, affix


def _compile_affix(prefix: str, suffix: str) -> re.Pattern[str]:
    """A pattern for these affixes with any digits, as a time or a checksum has."""
    start = r"[\s\d]+".join(map(re.escape, re.split(r"[\s\d]+", prefix)))
    start += r"\s" * prefix[-1:].isdigit()
    end = CHECKSUM.pattern if CHECKSUM.fullmatch(suffix) else re.escape(suffix)
    return re.compile(rf"^\s*{start}\s*|\s?{end}\s*$")
