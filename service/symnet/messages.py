"""Names made safe to show, and libraries' failures turned into our errors."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from symnet.errors import LimitError, SymNetError, UnreadableInputError, UnusableInputError

MAX_NAME_LENGTH = 120
MAX_SKIPPED = 100
INPUT_ERRORS = (UnreadableInputError, UnusableInputError, LimitError)
"""What can be wrong with one input. A read context's own errors are not among them."""


def format_name(name: str) -> str:
    """A file's or a column's name, printable and short: names come from the upload."""
    if len(name) > MAX_NAME_LENGTH:
        name = "…" + name[-MAX_NAME_LENGTH:]
    return (
        "".join(character if character.isprintable() else "?" for character in name) or "the input"
    )


def format_list(names: Iterable[str], max_count: int = 5) -> str:
    """The first few names, and how many more there are."""
    all_names = list(names)
    first = ", ".join(map(format_name, all_names[:max_count]))
    return (
        f"{first} and {len(all_names) - max_count:,} more" if len(all_names) > max_count else first
    )


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def format_duration(seconds: float) -> str:
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.{int(seconds < 0.01)}f} ms"


def generalize_text(text: str, source_name: str) -> str:
    """The text without what differs from set to set: the file's name, and free-standing numbers."""
    if source_name and source_name in text:
        text = re.sub(rf"(?<!\w){re.escape(source_name)}(?!\w)", "the file", text)
    return re.sub(r"(?<![\w\"'])\d[\d,.]*", "N", text)


def make_decode_error(name: str, expected: str) -> UnreadableInputError:
    return UnreadableInputError(
        f"{format_name(name)} cannot be read as {expected}: it is damaged, incomplete or in an "
        "unsupported variant. Save or copy it again."
    )


def make_several_sets_error(name: str, parts: str) -> UnusableInputError:
    return UnusableInputError(
        f"{format_name(name)} holds several sets ({parts}). Send one at a time, or use the "
        "batch route: /classify/batch, /covariance/batch or `symnet predict --batch`."
    )


@contextmanager
def translate_decode_errors(name: str, expected: str) -> Iterator[None]:
    """Report a decoder's exception as a damaged file. Its own message may quote the file."""
    try:
        yield
    except SymNetError:
        raise
    except PermissionError as error:
        raise UnreadableInputError(
            f"{format_name(name)} cannot be opened: permission denied."
        ) from error
    except Exception as error:
        raise make_decode_error(name, expected) from error
