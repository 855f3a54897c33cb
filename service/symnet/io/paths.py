"""Paths within directories, archives and uploads, from any operating system."""

import re
from typing import Any

SYSTEM_FILES = {"__macosx", "thumbs.db", "ehthumbs.db", "desktop.ini", "@eadir", "$recycle.bin"}
DIGITS = re.compile(r"(\d{1,100})")
IMAGE_NAME = re.compile(r"\.(a?png|jpe?g|jfif|tiff?|gif|webp|bmp|hei[cf]|avif|jp2|p[bgpn]m)$", re.I)


def split_path(path: str) -> list[str]:
    return [part for part in path.replace("\\", "/").split("/") if part not in ("", ".", "..")]


def normalize_path(path: str) -> str:
    return "/".join(split_path(path))


def join_path(directory: str, name: str) -> str:
    return f"{directory}/{name}" if directory else name


def is_system_file(name: str) -> bool:
    return name.startswith((".", "~$", "Icon\r")) or name.lower() in SYSTEM_FILES


def make_sort_key(name: str) -> list[Any]:
    """The key of natural order: 2 before 10, in any letter case."""
    parts: list[Any] = DIGITS.split(name.casefold())
    parts[1::2] = map(int, parts[1::2])
    return [parts, name]
