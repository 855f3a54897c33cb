"""How a text table is written: its delimiter, decimal mark and comments."""

import csv
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, islice

from symnet.errors import UnusableInputError
from symnet.io.readers.affixes import NUMERAL, iter_affixes, match_numeral
from symnet.io.readers.headers import SAMPLE_ROWS, Cells, Row
from symnet.messages import format_name

DELIMITERS = (";", "\t", ",", "|", " ")
COMMENT = re.compile(r"\s*(#(?![A-Z/0]+[!?]|N/A)|%|//)")
QUOTED_LINE = re.compile(r'"((?:[^"]|"")*+)"[,;\s]*')
ROW_NUMBER = re.compile(r"#\s?\d+[,;\t| ]")
QUOTED_CELL = re.compile(r'"[^"]{0,500}"')
DIGIT = re.compile(r"\d")
GAP = re.compile(r"\b(nan?|null)\b|,,|;;|\t\t", re.I)
BODY_LINES = 7
MAX_CELL_LINES = 50
MAX_VOTING_LINES, MAX_VOTES = 40, 60
# "1,234" and "1.234" are a little over one in some countries, and over a thousand in others.
AMBIGUOUS_NUMERAL = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
COMMA_PAIR = re.compile(r"-?\d+(,\d+([eE][-+]?\d+)?)?")
EVIDENT_DECIMAL = re.compile(r",0\d|^-0,")
SWAP_MARKS = str.maketrans(",.", ".,")


@dataclass(frozen=True)
class Dialect:
    delimiter: str = ","
    decimal_comma: bool = False
    comment: re.Pattern[str] = COMMENT
    affixes: Mapping[int, re.Pattern[str]] = field(default_factory=dict)
    """For a column, the text around each of its numbers: a prefix, a unit or a terminator."""
    has_quoted_lines: bool = False
    """Whether each line is one quoted cell, as after a spreadsheet took it for one column."""

    def split_line(self, line: str, following: Iterable[str] = ()) -> Cells:
        """The cells of a line, and of those `following` it that a quoted cell continues on."""
        if self.has_quoted_lines:
            line = _unquote_line(line)
        if self.delimiter == " ":
            line = line.strip().replace("\t", " ")
        if '"' not in line:
            return line.split() if self.delimiter == " " else line.split(self.delimiter)
        lines = (f"{text}\n" for text in chain([line], following))
        return next(csv.reader(lines, delimiter=self.delimiter, skipinitialspace=True))

    def iter_rows(self, lines: Sequence[str], first_line: int = 1) -> Iterator[Row]:
        """The rows that are neither blank nor comments, with plain numbers in their cells."""
        numbered = enumerate(lines, first_line)
        for number, line in numbered:
            if self.comment.match(line):
                continue
            following: Iterable[str] = ()
            if line.count('"') % 2:  # Without a closing quote nearby, it is an ordinary character.
                start = number - first_line + 1
                if any(text.count('"') % 2 for text in lines[start : start + MAX_CELL_LINES]):
                    following = (text for _, text in numbered)
                else:
                    line = line.replace('"', "")
            cells = self.split_line(line, following)
            for column, affix in self.affixes.items():
                if column < len(cells):
                    cells[column] = affix.sub("", cells[column])
            if any(map(str.strip, cells)):
                yield number, list(map(swap_marks, cells)) if self.decimal_comma else cells


def _unquote_line(line: str) -> str:
    return match[1].replace('""', '"') if (match := QUOTED_LINE.fullmatch(line)) else line


def swap_marks(cell: str) -> str:
    return cell.translate(SWAP_MARKS) if NUMERAL.fullmatch(cell.strip()) else cell


def detect_dialect(name: str, lines: Sequence[str]) -> Dialect:
    """The delimiter that gives the largest share of numbers, and how those are written."""
    text = QUOTED_CELL.sub(lambda cell: cell[0].replace("\n", " "), "\n".join(lines[:SAMPLE_ROWS]))
    lines = [line for line in text.split("\n") if line.strip()]
    tail = lines[-BODY_LINES:]
    if has_quoted_lines := all(map(QUOTED_LINE.fullmatch, tail)) and not all(
        NUMERAL.fullmatch(_unquote_line(line)) for line in tail[1:]
    ):
        lines = list(map(_unquote_line, lines))
    is_numbered = sum(map(bool, map(ROW_NUMBER.match, tail))) > len(tail) / 2
    comment = re.compile(f"(?!{ROW_NUMBER.pattern}){COMMENT.pattern}") if is_numbered else COMMENT
    lines = [line for line in lines if not comment.match(line)]
    sample = [line[:4096] for line in lines]
    if _is_one_column(sample):
        return Dialect(";", decimal_comma=True)
    body = _select_body(lines)
    candidates = [delimiter for delimiter in DELIMITERS if delimiter in "".join(body)] or [";"]
    if len(candidates) > 1:
        candidates.sort(key=lambda delimiter: -_score_delimiter(delimiter, body))
    dialect = Dialect(candidates[0], has_decimal_comma(name, candidates[0], sample), comment)
    rows = [cells for _, cells in dialect.iter_rows(body)]
    return replace(dialect, affixes=dict(iter_affixes(rows)), has_quoted_lines=has_quoted_lines)


def _select_body(lines: Sequence[str]) -> list[str]:
    """A few lines that are likely to be data: late ones with digits, and not padding."""
    lines = list(filter(DIGIT.search, lines))
    if len(lines) > 20 and GAP.search("\n".join(lines[-4:])):
        complete = [line for line in lines if not GAP.search(line, 0, 200)]
        lines = complete if 20 * len(complete) > len(lines) else lines
    return lines[len(lines) // 2 :][-BODY_LINES:]


def has_decimal_comma(name: str, delimiter: str, sample: Sequence[str]) -> bool:
    marked = [line for line in sample if "," in line and (delimiter != "," or '"' in line)]
    marked = marked[len(marked) // 4 :][-MAX_VOTING_LINES:]
    if not any("," in cell for cell in _iter_numerals(delimiter, marked)):
        return False
    all_votes = (
        cell.rfind(",") > cell.rfind(".") and cell.count(",") == 1
        for cell in _iter_numerals(delimiter, sample[::-1])
        if ("," in cell or cell.count(".") == 1) and not AMBIGUOUS_NUMERAL.fullmatch(cell)
    )
    votes = list(islice(all_votes, MAX_VOTES))
    if not votes and delimiter != ";":
        raise UnusableInputError(
            f"In {format_name(name)}, the commas in the numbers may mark decimals or thousands. "
            "Save it with decimal points and no thousands separators."
        )
    return 2 * sum(votes) >= len(votes)


def _iter_numerals(delimiter: str, lines: Sequence[str]) -> Iterator[str]:
    cells = (cell for line in lines for cell in Dialect(delimiter).split_line(line))
    return (match["number"] for match in map(match_numeral, cells) if match)


def _score_delimiter(delimiter: str, lines: Sequence[str]) -> float:
    rows = [Dialect(delimiter).split_line(line[:512].strip()) for line in lines[-4:]]
    rows = [list(filter(None, map(str.strip, cells))) for cells in rows if len(cells) > 1]
    cells = list(chain.from_iterable(rows))
    # A number with an affix counts for less, as the affix may be a delimiter and other cells.
    score = sum(1 if NUMERAL.fullmatch(c) else 0.6 * bool(match_numeral(c)) for c in cells)
    return score * len(rows) / max(len(cells), 1) + 1e-6 * score


def _is_one_column(lines: Sequence[str]) -> bool:
    """Whether pairs such as "3,25" are decimals: under one name, or written as "3,05" or "-0,4"."""
    if len(lines) < 2 or not all(map(COMMA_PAIR.fullmatch, lines[1:])):
        return False
    return lines[0].isidentifier() or any(map(EVIDENT_DECIMAL.search, lines))
