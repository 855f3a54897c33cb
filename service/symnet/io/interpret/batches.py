"""Telling apart the sets in one source."""

from contextlib import suppress
from itertools import chain

from symnet.data.contents import InputSpec, Role
from symnet.errors import UnreadableInputError, UnusableInputError
from symnet.io.interpret.arrays import get_load_memory, load_source, select_main_arrays
from symnet.io.interpret.directories import (
    TEXT_FORMATS,
    get_format,
    is_auxiliary,
    is_still,
    is_video,
    list_sets,
    partition_entries,
    unpack_archives,
)
from symnet.io.interpret.files import admit_source, exclude_masks, find_set
from symnet.io.interpret.sensors import group_sensor_files
from symnet.io.interpret.stacks import holds_matrices, holds_poses, holds_sets_of_frames
from symnet.io.raw.stack import Stack
from symnet.io.sources import Directory, File, LazySource, Listing, Source
from symnet.limits import DEFAULT_CONTEXT, ReadContext
from symnet.messages import INPUT_ERRORS


def split_sets(
    source: Source,
    input_spec: InputSpec,
    role: Role | None = None,
    read_context: ReadContext = DEFAULT_CONTEXT,
) -> list[Source]:
    """The sets in a source, in order. One that is a single set, or unreadable, gives itself."""
    takes_frames = input_spec.kind == "images" and role != "matrix"
    try:
        root = unpack_archives(admit_source(source, read_context), read_context)
        parts = [root]
        if isinstance(root, Directory):
            parts = _split_directory(root, takes_frames, read_context)
            if takes_frames and input_spec.length == 1:
                parts = [photo for part in parts for photo in _split_photos(part, read_context)]
            parts = group_sensor_files(parts, input_spec.columns or ())
        if len(parts) == 1:
            parts = _split_array(parts[0], takes_frames, input_spec.width, read_context)
    except UnreadableInputError, UnusableInputError:
        return [source]
    read_context.limits.check_sets(source.name, len(parts))
    if len(parts) > 1 or (
        parts and isinstance(root, Directory) and _is_ambiguous(root, read_context)
    ):
        return parts
    return [source]


def may_hold_arrays(source: Source) -> bool:
    """Whether a source may be an array of many sets, which only parsing it can tell."""
    if isinstance(source, File):
        return get_format(source).category in ("array", "archive")
    if isinstance(source, LazySource):
        return source.may_be_stack
    return not isinstance(source, Directory)


def _is_ambiguous(directory: Source, read_context: ReadContext) -> bool:
    """Whether a directory with one set would be refused as a whole, for the masks beside it."""
    try:
        find_set(directory, read_context, preview=True)
    except INPUT_ERRORS as error:
        return isinstance(error, UnusableInputError)
    return False


def _split_directory(
    root: Directory, takes_frames: bool, read_context: ReadContext
) -> list[Source]:
    formats = {part: get_format(part) for part in list_sets(root, read_context)[0]}
    if isinstance(root, Listing):
        archives = (part for part, found in formats.items() if found.name == "zip")
        total_size = sum(_measure_archive(archive, read_context) for archive in archives)
        read_context.limits.check_unpacked(root.name, total_size)
    if takes_frames and any(
        not isinstance(part, File) or found.category in ("image", "video")
        for part, found in formats.items()
    ):
        # Beside images, a table lists them or their labels.
        return [part for part, found in formats.items() if found.name not in TEXT_FORMATS]
    is_npz = {found.name for found in formats.values()} == {"npy"}
    return list(select_main_arrays(list(formats)) if is_npz else formats)


def _split_photos(source: Source, read_context: ReadContext) -> list[Source]:
    """For a model of loose photos, each image in or under a directory is a set."""
    if not isinstance(source, Directory):
        return [source]
    files, children = partition_entries(source)
    photos = exclude_masks(
        [file for file in files if is_still(file, read_context) or is_video(file)]
    )
    nested = (_split_photos(child, read_context) for child in children if not is_auxiliary(child))
    return [*photos, *chain.from_iterable(nested)]


def _measure_archive(archive: Source, read_context: ReadContext) -> int:
    with suppress(*INPUT_ERRORS):
        if isinstance(root := unpack_archives(archive, read_context), Directory):
            return sum(file.size for file in root.iter_files() if isinstance(file, File))
    return 0  # It fails alone, when it is read.


def _split_array(
    source: Source, takes_frames: bool, width: int, read_context: ReadContext
) -> list[Source]:
    raw = find_set(source, read_context, preview=True)[0] if may_hold_arrays(source) else source
    if not may_hold_arrays(raw):
        return [source]
    with read_context.reserve(get_load_memory(raw)):
        raw = load_source(raw, read_context)
    if isinstance(raw, Listing):
        return list(raw.members)
    if not isinstance(raw, Stack) or holds_poses(raw, width):
        return [source]
    is_frames = not holds_matrices(raw) if takes_frames else len(raw.item_shape) > 2
    if is_frames and not holds_sets_of_frames(raw):
        return [source]
    read_context.limits.check_sets(source.name, len(raw.items))
    return raw.split_items()
