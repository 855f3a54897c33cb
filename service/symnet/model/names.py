"""Labels and set names that can be one segment of a URL."""

import hashlib
import unicodedata
from collections.abc import Container
from itertools import count

from symnet.errors import SymNetError

MAX_NAME_LENGTH = 200

type KeyHash = tuple[str, str]
"""The hashes of a label, and of that label with a set name."""


def normalize_name(text: str) -> str:
    return unicodedata.normalize("NFC", text)


def validate_name(text: str, noun: str) -> str:
    """A label, group or set name in its composed form."""
    if not _is_url_segment(text := normalize_name(text)):
        raise SymNetError(
            f"A {noun} must be 1 to {MAX_NAME_LENGTH} characters long, with no slash, backslash or "
            "control character and no space at either end, and cannot be '.' or '..'."
        )
    return text


def choose_name(preferred: str, used_names: Container[str]) -> str:
    """`preferred` or, if that is invalid, "set"; numbered from 2 if it is taken."""
    stem = normalize_name(preferred)[: MAX_NAME_LENGTH - 10]
    stem = stem if _is_url_segment(stem) else "set"
    numbered = (f"{stem}-{number}" if number > 1 else stem for number in count(1))
    return next(name for name in numbered if name not in used_names)


def hash_key(label: str, name: str = "") -> KeyHash:
    """Identifies a set without its label, which may name a person who asked to be removed."""
    texts = (text.encode(errors="surrogatepass") for text in (label, f"{label}/{name}"))
    label_hash, set_hash = (hashlib.sha256(text).hexdigest()[:16] for text in texts)
    return label_hash, set_hash


def _is_url_segment(text: str) -> bool:
    has_forbidden = any(
        c in "/\\" or unicodedata.category(c) in ("Cc", "Cs", "Zl", "Zp") for c in text
    )
    is_plain = text == text.strip() and text not in ("", ".", "..")
    return is_plain and not has_forbidden and len(text) <= MAX_NAME_LENGTH
