"""Where one set ends: which files in a directory are frames, sets, or neither."""

import re
from collections.abc import Sequence
from contextlib import suppress
from itertools import islice

from symnet.errors import LimitError
from symnet.io.paths import IMAGE_NAME
from symnet.io.raw.images import ImageSource
from symnet.io.raw.text import decode_text
from symnet.io.readers.npy import parse_npy_header
from symnet.io.registry import UNKNOWN, Format, detect_format
from symnet.io.sources import HEAD_BYTES, Directory, File, Source
from symnet.limits import ReadContext
from symnet.messages import INPUT_ERRORS, format_name, make_decode_error

MAX_ARCHIVE_DEPTH = 4
AUXILIARY_NAME = re.compile(r"(masks?|maps?|thumb(nail)?s?|previews?|labels?|annotations?)", re.I)
DOCUMENT_NAME = re.compile(
    r"^(readme|licen[cs]e|changelog|citation)(\.txt|\.cff)?$"
    r"|\.(md|rst|pdf|docx?|pptx?|html?|xml|ya?ml|toml|ini|py|m|r|sh|ipynb|symnet)$"
    r"|\.(srt|vtt|xmp|aae)$",
    re.I,
)
NUMERIC_CELL = re.compile(r"(^|[,;\t|])[ \"]*[-+]?\.?\d[-+\d.eE\" ]*([,;\t|]|\r?$)", re.M)
NUMERIC_JSON = re.compile(r'\[\s*[\[{]|"\s*:\s*(\[\s*-?\d|\{\s*"0")|"matri')
TEXT_FORMATS = ("text", "json")


def get_format(source: Source) -> Format:
    """The format of a file. Anything else, and a file that cannot be opened, is unknown."""
    with suppress(*INPUT_ERRORS):
        return detect_format(source) if isinstance(source, File) else UNKNOWN
    return UNKNOWN


def unpack_archives(source: Source, read_context: ReadContext) -> Source:
    """An archive as a directory, and a compressed file as that file. Anything else as it is."""
    return unpack_and_detect(source, read_context)[0]


def unpack_and_detect(source: Source, read_context: ReadContext) -> tuple[Source, Format]:
    for _ in range(MAX_ARCHIVE_DEPTH):
        found = detect_format(source) if isinstance(source, File) else UNKNOWN
        if not isinstance(source, File) or found.category != "archive":
            return source, found
        source = found.open(source, read_context)
    raise make_nesting_error(source)


def make_nesting_error(source: Source) -> LimitError:
    return LimitError(
        f"{format_name(source.name)} nests archives too deeply. Unpack the outer ones."
    )


def partition_entries(directory: Directory) -> tuple[list[Source], list[Directory]]:
    entries = directory.list_entries()
    files = [entry for entry in entries if not isinstance(entry, Directory)]
    return files, [entry for entry in entries if isinstance(entry, Directory)]


def read_image_header(file: File, read_context: ReadContext) -> ImageSource | None:
    """The header of a file, if it is an image."""
    read_context.check()
    found = detect_format(file)
    if found.category == "image" and isinstance(
        image := found.open(file, read_context), ImageSource
    ):
        return image
    # Content decides what a file is, but a frame that has lost its content must not go unnoticed.
    if (found.category == "unknown" or found.name == "text") and IMAGE_NAME.search(file.name):
        raise make_decode_error(file.name, "an image")
    return None


def is_still(source: Source, read_context: ReadContext) -> bool:
    """Whether a file is a single image, or a damaged file that is named like one."""
    try:
        image = read_image_header(source, read_context) if isinstance(source, File) else None
    except INPUT_ERRORS:
        return bool(IMAGE_NAME.search(source.name))
    return image is not None and image.count == 1


def is_video(source: Source) -> bool:
    return get_format(source).category == "video"


def is_auxiliary(source: Source) -> bool:
    """Whether a directory is named for what accompanies a set, such as its masks."""
    return isinstance(source, Directory) and bool(AUXILIARY_NAME.fullmatch(source.base_name))


def is_data(source: Source) -> bool:
    """Whether a file among others may be a set, rather than prose, code or metadata.

    A damaged file may, so that it is reported.
    """
    if not isinstance(source, File) or source.name.lower().endswith((".csv", ".tsv")):
        return True
    if DOCUMENT_NAME.search(source.base_name):
        return False
    with suppress(*INPUT_ERRORS):
        name = detect_format(source).name
        if name == "npy":
            array = parse_npy_header(source)
            return len(array.shape) > 1 or bool(array.dtype.names)
        if name in TEXT_FORMATS:
            text = decode_text(source.slice(0, 64 * HEAD_BYTES))
            return bool((NUMERIC_JSON if name == "json" else NUMERIC_CELL).search(text))
    return True


def list_sets(directory: Directory, read_context: ReadContext) -> tuple[list[Source], list[Source]]:
    """The sets under a directory in order, and the files and directories that belong to none."""
    entries = directory.list_entries()
    if _are_frames([entry for entry in entries if not isinstance(entry, Directory)], read_context):
        return [directory], []
    sets: list[Source] = []
    unused: list[Source] = []
    for entry in entries:
        if not isinstance(entry, Directory):
            (sets if is_data(entry) and not is_still(entry, read_context) else unused).append(entry)
        elif len(entries) > 1 and is_auxiliary(entry):
            unused.append(entry)
        else:
            nested_sets, nested_unused = list_sets(entry, read_context)
            sets += nested_sets
            unused += nested_unused
    return sets, unused


def _are_frames(files: Sequence[Source], read_context: ReadContext) -> bool:
    """Whether these files are the frames of one set, from as few of them as decide it."""
    stills = list(islice((file for file in files if is_still(file, read_context)), 2))
    return len(stills) == 2 or (len(stills) == 1 and sum(map(is_data, files)) == 1)
