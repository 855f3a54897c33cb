"""Whether a file is text, and its characters."""

import json
import re

from symnet.io.sources import File

CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0e-\x19\x1c-\x1f]")
MIN_LINES_AFTER_NOISE = 3
# A log's line may start with a time in brackets, and then continues.
JSON_START = re.compile(
    r'\s*((```|/[/*]).*\s*)?(\{|(?!\[[^\[\]\n"]*\] *\S)\[\s*([-\d\[\]{"]|null|NaN|$))'
)


def decode_text(data: bytes) -> str:
    return data.decode(json.detect_encoding(data), errors="replace")


def is_text(file: File) -> bool:
    """A serial log may start with a line of noise, and a logger's last block may end in NULs."""
    text = decode_text(file.read_head()).rstrip("\0")
    if not CONTROL_CHARACTER.search(text):
        return bool(text)
    *_, rest = CONTROL_CHARACTER.split(text)
    return 2 * len(rest) > len(text) and rest.count("\n") > MIN_LINES_AFTER_NOISE


def is_json(file: File) -> bool:
    return bool(JSON_START.match(decode_text(file.read_head()))) and is_text(file)
