"""Reading one set for a model."""

from collections.abc import Generator, Sequence
from dataclasses import replace

from symnet.data.contents import Content, Frames, FrameSpec, InputSpec, Kind, Role
from symnet.errors import UnusableInputError
from symnet.io.interpret.arrays import get_load_memory, load_source
from symnet.io.interpret.files import TrainingSet, admit_source, find_set
from symnet.io.interpret.frames import BLOCK_FRAMES, FrameReader
from symnet.io.interpret.matrices import is_matrix, is_square, make_matrix
from symnet.io.interpret.rates import conform_series
from symnet.io.interpret.stacks import (
    flatten_poses,
    holds_frames,
    holds_matrices,
    holds_poses,
    make_image_set,
)
from symnet.io.interpret.tables import make_time_series
from symnet.io.raw.audio import AudioTable
from symnet.io.raw.images import ImageSet
from symnet.io.raw.stack import Stack
from symnet.io.raw.table import RawTable
from symnet.io.sources import DecodedSet, Listing, Source
from symnet.limits import DEFAULT_CONTEXT, ReadContext
from symnet.messages import format_count, format_list, format_name, make_several_sets_error

SINGULARS: dict[Kind, str] = {"tables": "a table", "audio": "audio", "matrices": "a matrix"}
ACCEPTED_INPUTS: dict[Kind, str] = {
    "images": "images or a video",
    "tables": "a table with one row a time step",
    "audio": "audio",
    "matrices": "a covariance matrix or a table",
}


def read_set(
    source: Source,
    input_spec: InputSpec,
    frame_specs: Sequence[FrameSpec] = (),
    role: Role | None = None,
    read_context: ReadContext = DEFAULT_CONTEXT,
) -> Content:
    """Read one set or matrix, and check it against what a model accepts.

    `role` says which of the two it is. Without it, a square table is whatever the model was
    trained on. Whatever is wrong with the input is raised as a `SymNetError`.
    """

    def open_frames(raw: Source) -> FrameReader | None:
        images = _find_images(raw, input_spec, role, read_context)
        return FrameReader(images, frame_specs, input_spec, read_context) if images else None

    if isinstance(source, DecodedSet):
        return source.content
    raw, skipped = find_set(admit_source(source, read_context), read_context)
    frames = open_frames(raw)
    content: Content
    with read_context.reserve(frames.estimate_memory() if frames else get_load_memory(raw)):
        if frames := frames or open_frames(raw := load_source(raw, read_context)):
            content = frames.read_frames()
        else:
            table = find_table(raw, input_spec, read_context)
            if isinstance(source, TrainingSet):
                _require_kind(table, input_spec.kind)
            content = _interpret_table(table, input_spec, role, read_context)
    return replace(content, skipped=skipped + content.skipped) if skipped else content


def iter_frames(
    source: Source,
    input_spec: InputSpec,
    frame_specs: Sequence[FrameSpec],
    read_context: ReadContext = DEFAULT_CONTEXT,
) -> Generator[Frames]:
    """A set's frames in consecutive blocks, with constant memory. Blank frames are not refused."""
    raw, skipped = find_set(admit_source(source, read_context), read_context)
    if not isinstance(raw, ImageSet):
        with read_context.reserve(get_load_memory(raw)):
            raw = load_source(raw, read_context)
    if (images := _find_images(raw, input_spec, "set", read_context)) is None:
        raise _make_kind_error(source.name, "numbers", input_spec, "set")
    images = replace(images, skipped=skipped + images.skipped)
    reader = FrameReader(images, frame_specs, input_spec, read_context)
    with read_context.reserve(reader.estimate_memory(2 * BLOCK_FRAMES)):
        yield from reader.iter_frames()


def classify_table(table: RawTable, others: Kind | None = None) -> Kind:
    """A table's kind in training. Among matrices, any square one is taken for a faulty matrix."""
    if isinstance(table, AudioTable):
        return "audio"
    is_like_others = others == "matrices" and is_square(table)
    return "matrices" if is_like_others or is_matrix(table) else "tables"


def _find_images(
    raw: Source, input_spec: InputSpec, role: Role | None, read_context: ReadContext
) -> ImageSet | None:
    takes_frames = input_spec.kind == "images" and role != "matrix"
    if isinstance(raw, ImageSet):
        if not takes_frames:
            raise _make_kind_error(raw.name, "images", input_spec, role)
        return raw
    if isinstance(raw, Stack) and takes_frames and not holds_matrices(raw):
        return make_image_set(raw, read_context.limits)
    return None


def find_table(raw: Source, input_spec: InputSpec, read_context: ReadContext) -> RawTable:
    """The one table in what `load_source` gave."""
    if isinstance(raw, RawTable):
        return raw
    if isinstance(raw, ImageSet):
        raise _make_kind_error(raw.name, "images", input_spec, "set")
    if isinstance(raw, Listing):
        raise make_several_sets_error(raw.name, format_list(part.name for part in raw.members))
    assert isinstance(raw, Stack)
    if holds_poses(raw, input_spec.width):
        return flatten_poses(raw, read_context.limits)
    shape = raw.item_shape
    if len(shape) > 2 or (input_spec.width not in shape and holds_frames(raw)):
        role: Role | None = "matrix" if input_spec.kind == "images" else None
        raise _make_kind_error(raw.name, "images", input_spec, role)
    if len(raw.items) > 1:
        raise make_several_sets_error(raw.name, format_count(len(raw.items), "array"))
    item = replace(raw.split_items()[0], name=raw.name)
    return find_table(load_source(item, read_context), input_spec, read_context)


def _require_kind(table: RawTable, expected: Kind) -> None:
    if (kind := classify_table(table, expected)) != expected:
        raise UnusableInputError(
            f"{format_name(table.name)} is {SINGULARS[kind]}, but the other sets are {expected}. "
            "Train on one kind."
        )


def _interpret_table(
    table: RawTable, input_spec: InputSpec, role: Role | None, read_context: ReadContext
) -> Content:
    if role == "set" and table.role == "matrix":
        raise UnusableInputError(
            f"{format_name(table.name)} holds a matrix, not a set. Send it to /covariance."
        )
    role = role or table.role
    if isinstance(table, AudioTable):
        if role == "matrix" or input_spec.kind in ("images", "matrices"):
            raise _make_kind_error(table.name, "audio", input_spec, role)
    elif role == "matrix" or (role is None and input_spec.kind != "tables" and is_square(table)):
        return make_matrix(table, input_spec, read_context.limits)
    if input_spec.kind == "images":
        raise _make_kind_error(table.name, "a table", input_spec, role)
    series = make_time_series(table, input_spec, read_context.limits)
    return conform_series(table.name, series, input_spec, read_context.limits)


def _make_kind_error(
    name: str, actual: str, input_spec: InputSpec, role: Role | None
) -> UnusableInputError:
    width, accepted = input_spec.width, ACCEPTED_INPUTS[input_spec.kind]
    if role == "matrix":
        advice = f"a {width}×{width} matrix is expected. Send sets to /classify"
    else:
        advice = f"the model takes {accepted}. Send that, or a matrix to /covariance"
    return UnusableInputError(f"{format_name(name)} holds {actual}, but {advice}.")
