"""Finding the one set in a file, an archive or a directory, from headers alone."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, islice
from pathlib import Path

from symnet.data.contents import SkippedEntry
from symnet.errors import UnreadableInputError, UnusableInputError
from symnet.io.interpret.arrays import select_main_arrays
from symnet.io.interpret.directories import (
    MAX_ARCHIVE_DEPTH,
    get_format,
    is_data,
    is_video,
    make_nesting_error,
    partition_entries,
    read_image_header,
    unpack_and_detect,
)
from symnet.io.interpret.sensors import may_be_sensor_files, open_sensor_files
from symnet.io.interpret.skipped import format_relative_name, list_skipped
from symnet.io.paths import IMAGE_NAME, make_sort_key
from symnet.io.raw.images import ImageSet, ImageSource
from symnet.io.readers.memory import read_array
from symnet.io.registry import Format
from symnet.io.sources import Array, Bytes, Directory, File, Listing, Source, Stream
from symnet.io.threads import map_threaded
from symnet.limits import ReadContext
from symnet.messages import format_list, format_name, make_decode_error, make_several_sets_error

FILES_PER_TASK = 8
MIN_THREADED_BYTES = 2**16
"""Reading a zip member's header decompresses it, which is worth a thread from this size on."""
PREVIEW_IMAGES = 3
MASK_MARK = re.compile(r"^mask[-_]|[-_.](mask(_?\d+)?|seg|gt)$", re.I)

type Images = dict[Source, ImageSource]


@dataclass(frozen=True, eq=False)
class TrainingSet(Source):
    """A set that must be of the input spec's kind, where a probe may be of another."""

    source: Source


def admit_source(source: Source, read_context: ReadContext) -> Source:
    """The input itself, once its size is known to be within the limit."""
    while isinstance(source, TrainingSet):
        source = source.source
    if isinstance(source, Bytes | Stream):
        read_context.limits.check_upload(source.name, source.size)
    return source


def find_set(
    source: Source, read_context: ReadContext, *, preview: bool = False
) -> tuple[Source, tuple[SkippedEntry, ...]]:
    """The set's content, as an `ImageSet` or for `load_source`, and the files beside it.

    With `preview`, a directory's first images stand for all of them.
    """
    name, skipped = source.name, list[SkippedEntry]()
    for _ in range(2 * MAX_ARCHIVE_DEPTH):
        source, found = unpack_and_detect(source, read_context)
        if not isinstance(source, Directory):
            return _open_content(name, source, found, read_context), tuple(skipped)
        selected, images = _search_directory(source, read_context, preview)
        if not preview:
            skipped += list_skipped(source, selected)
        if images:
            return ImageSet(name, images), tuple(skipped)
        if len(selected) > 1:
            return open_sensor_files(name, selected, read_context), tuple(skipped)
        source = selected[0]
    raise make_nesting_error(source)


def _open_content(name: str, source: Source, found: Format, read_context: ReadContext) -> Source:
    if isinstance(source, File):
        if found.category == "unknown" and source.size and IMAGE_NAME.search(source.name):
            raise make_decode_error(source.name, "an image")
        source = found.open(source, read_context)
    if isinstance(source, Array):
        return read_array(source)
    return ImageSet(name, [source]) if isinstance(source, ImageSource) else source


def _search_directory(
    root: Directory, read_context: ReadContext, preview: bool
) -> tuple[Sequence[Source], Sequence[ImageSource]]:
    """The files of the one set under `root`, with their headers if they are images."""
    others: list[Source] = []
    level = [root]
    while level:
        sets: dict[Source, Images] = {}
        contents = {directory: partition_entries(directory) for directory in level}
        for directory, (files, _) in contents.items():
            images = _read_headers(directory, files, read_context, preview)
            if frames := _select_stills(images, files):
                sets[directory] = frames
            else:
                sets |= {file: {file: image} for file, image in images.items() if image.count != 1}
                others += [file for file in files if file not in images]
        if sets:
            frames = sets[_require_one(root, list(sets))]
            read_context.limits.check_frames(root.name, len(frames))
            return list(frames), list(frames.values())
        level = [child for _, children in contents.values() for child in children]
    files = list(_select_data_files(others))
    return files if may_be_sensor_files(files) else [_require_one(root, files)], ()


def _require_one(root: Directory, sets: Sequence[Source]) -> Source:
    if len(sets) > 1:
        names = format_list(format_relative_name(root, source) for source in sets)
        raise make_several_sets_error(root.name, names)
    if not sets:
        raise UnusableInputError(
            f"{format_name(root.name)} is empty, or has no images, video, table or array of two "
            "or more axes in it. Put the frames of one set there."
        )
    return sets[0]


def _read_headers(
    directory: Directory, sources: Sequence[Source], read_context: ReadContext, preview: bool
) -> Images:
    files = [source for source in sources if isinstance(source, File)]
    if len(files) > read_context.limits.frames:
        named = [file for file in files if IMAGE_NAME.search(file.name)]
        read_context.limits.check_frames(directory.name, len(named))
    files.sort(key=lambda file: make_sort_key(file.name))
    errors: dict[Source, UnreadableInputError] = {}

    def iter_headers(files: Sequence[File]) -> Iterator[tuple[Source, ImageSource]]:
        for file in files:
            try:
                if image := read_image_header(file, read_context):
                    yield file, image
            except UnreadableInputError as error:
                errors[file] = error

    if preview:
        images = dict(islice(iter_headers(files), PREVIEW_IMAGES))
        if len(images) == PREVIEW_IMAGES and (last := [*images.values()][-1]).count == 1:
            same_suffix = (
                file for file in files if Path(file.name).suffix == Path(last.name).suffix
            )
            images |= {file: images.get(file, last) for file in same_suffix}
    else:
        is_large = isinstance(directory, Listing) and files and files[0].size > MIN_THREADED_BYTES
        thread_count = read_context.thread_count if is_large else 1
        tasks = list(batched(files, FILES_PER_TASK, strict=False))
        headers = map_threaded(lambda task: list(iter_headers(task)), tasks, thread_count)
        images = {file: image for task in headers for file, image in task}
    if errors and sum(image.count == 1 for image in images.values()) < 2:
        raise next(errors[file] for file in files if file in errors)
    # Among valid frames, these fail together with those whose damage only decoding shows.
    return images | {file: ImageSource.from_error(file.name, e) for file, e in errors.items()}


def _select_stills(images: Images, files: Sequence[Source]) -> Images:
    """The single images in a directory, but not their masks, nor the one cover of a clip."""
    stills = [file for file, image in images.items() if image.count == 1]
    if len(stills) == 1 and (len(images) > 1 or any(map(is_video, files))):
        return {}
    return {file: images[file] for file in exclude_masks(stills)}


def exclude_masks(stills: Sequence[Source]) -> list[Source]:
    """The images that are not named as the mask of another."""
    stems = [file.base_name.rpartition(".")[0] for file in stills]
    pairs = [(stem, MASK_MARK.sub("", stem)) for stem in stems]
    frames = {stem for stem, owner in pairs if owner == stem}
    masks = {stem for stem, owner in pairs if owner != stem and owner in frames}
    return [file for file, stem in zip(stills, stems, strict=True) if stem not in masks]


def _select_data_files(files: Sequence[Source]) -> Sequence[Source]:
    """The files that could be the set: videos if any, else those that can be read, else any."""
    files = [file for file in files if is_data(file)]
    known = [f for f in files if not isinstance(f, File) or get_format(f).category != "unknown"]
    return list(filter(is_video, files)) or select_main_arrays(known) or files
