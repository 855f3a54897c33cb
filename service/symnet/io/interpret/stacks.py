"""What a stack of arrays is: one set's frames, a skeleton's poses, or many sets."""

import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import islice

import numpy as np

from symnet.errors import SymNetError, UnusableInputError
from symnet.io.interpret.matrices import is_symmetric
from symnet.io.raw.images import Decoder, DecodeRequest, ImageSet, ImageSource
from symnet.io.raw.numbers import convert_to_numbers
from symnet.io.raw.pixels import MAX_CHANNELS, Pixels, check_frame, composite_alpha, merge_channels
from symnet.io.raw.stack import FileArray, Stack
from symnet.io.raw.table import MAX_VALUE, RawTable
from symnet.limits import Limits
from symnet.messages import format_count, format_name, make_several_sets_error

MIN_FLOAT_FRAME_SIDE = 16
SAMPLE_POSES = 64
TIME_SMOOTHNESS = 3
"""From this result of `compute_smoothness` on, an axis is taken for time."""


def holds_matrices(stack: Stack) -> bool:
    if stack.role:
        return stack.role == "matrix"
    if len(stack.item_shape) != 2 or stack.item_shape[0] != stack.item_shape[1]:
        return False
    first = _get_first_item(stack)
    if first.dtype.itemsize == 1 or not is_symmetric(first):
        return False
    # A covariance has its largest entry on the diagonal. A blank frame has it everywhere.
    return bool(first.diagonal().max() >= first.max() > first.min())


def holds_frames(stack: Stack) -> bool:
    """Whether a stack looks like images, when no model says what it must be."""
    shape = stack.item_shape
    if len(shape) != 2:
        return True
    if holds_matrices(stack):
        return False
    first = _get_first_item(stack)
    if first.dtype in (np.uint8, np.bool_) or shape[0] == shape[1]:
        return True
    has_photo_shape = min(shape) >= MIN_FLOAT_FRAME_SIDE and max(shape) <= 2 * min(shape)
    return has_photo_shape and bool(first.min() >= 0)


def holds_sets_of_frames(stack: Stack) -> bool:
    """Whether each item is itself a stack of frames, rather than a frame with channels."""
    shape = stack.item_shape
    return len(shape) > 3 or (len(shape) == 3 and min(shape[0], shape[2]) > MAX_CHANNELS)


def holds_poses(stack: Stack, channel_count: int) -> bool:
    """Whether a stack is one recording (steps, joints, coordinates) of so many channels."""
    shape = stack.item_shape
    fits = len(shape) == 2 and 1 < shape[1] <= min(MAX_CHANNELS, shape[0] - 1)
    return fits and stack.role != "matrix" and math.prod(shape) == channel_count


def compute_pose_score(stack: Stack) -> float:
    """How much more a skeleton's coordinates differ between joints than between steps, or else 0.

    Many recordings (sets, steps, channels) may have the same shape, but give less than 1.
    """
    with suppress(SymNetError, ValueError):
        if holds_poses(stack, math.prod(stack.item_shape)):
            poses = np.array(list(islice(stack.iter_arrays(), SAMPLE_POSES)))
            return compute_smoothness(poses, along=0, against=1) if poses.itemsize > 1 else 0
    return 0


def compute_smoothness(values: Pixels, along: int, against: int) -> float:
    """How many times less neighbours differ along one axis than along another."""
    if min(values.shape) < 2 or not (abs(values := values.astype(float)) < MAX_VALUE).all():
        return 0
    near, far = (float(np.median(abs(np.diff(values, axis=a)))) for a in (along, against))
    return far / near if near else math.inf if far else 0


def flatten_poses(stack: Stack, limits: Limits) -> RawTable:
    """A skeleton's recording as a table, with the coordinates of one joint after another."""
    limits.check_table(stack.name, len(stack.items), math.prod(stack.item_shape))
    rows = convert_to_numbers(stack.name, [pose.ravel() for pose in stack.iter_arrays()])
    names = tuple(f"c{number}" for number in range(1, rows.shape[1] + 1))
    return RawTable(stack.name, rows, names, role="set", skipped=stack.skipped)


def make_image_set(stack: Stack, limits: Limits) -> ImageSet:
    """A stack as the frames of one set."""
    name, skipped = stack.name, stack.skipped
    if 0 in stack.item_shape:
        raise _make_shape_error(stack, 1)
    if holds_sets_of_frames(stack):
        if len(stack.items) > 1:
            raise make_several_sets_error(
                name, f"{format_count(len(stack.items), 'stack')} of frames"
            )
        stack = Stack(name, next(stack.iter_arrays()))
    count, shape = len(stack.items), stack.item_shape
    if len(shape) < 2:
        raise _make_shape_error(stack, 1)
    decode: Decoder = partial(_decode_frames, stack)
    if len(shape) == 2 and shape[1] in (3, 4) and min(count, shape[0]) > MAX_CHANNELS:
        count, shape, decode = 1, (count, *shape), partial(_decode_color_frame, stack)
    height, width = shape[1:3] if _is_channels_first(shape) else shape[:2]
    limits.check_frames(name, count)
    limits.check_pixels(name, height * width)
    is_loaded_whole = isinstance(stack.items, FileArray) and stack.items.is_fortran
    memory = 32 * height * width * (count if is_loaded_whole else 1)
    return ImageSet(name, [ImageSource(name, height, width, count, memory, decode)], skipped)


def _get_first_item(stack: Stack) -> Pixels:
    with suppress(SymNetError):  # Reading the item reports its error.
        if (first := next(stack.iter_arrays())).size:
            return first
    return np.full((1, 1), np.nan)


def _is_channels_first(shape: tuple[int, ...]) -> bool:
    return len(shape) == 3 and shape[0] <= MAX_CHANNELS < shape[2]


def _decode_color_frame(stack: Stack, request: DecodeRequest, _: Sequence[int]) -> list[Pixels]:
    check_frame(stack.name, 1, pixels := np.array(list(stack.iter_arrays())))
    return [composite_alpha(pixels)]


def _decode_frames(
    stack: Stack, request: DecodeRequest, indices: Sequence[int]
) -> Iterator[Pixels]:
    requested = set(indices)
    for index, pixels in enumerate(stack.iter_arrays()):
        if pixels.ndim not in (2, 3) or not pixels.size:
            raise _make_shape_error(stack, index + 1)
        check_frame(stack.name, index + 1, pixels)
        if index not in requested:
            continue
        if _is_channels_first(pixels.shape):
            pixels = np.moveaxis(pixels, 0, -1)
        request.read_context.limits.check_pixels(stack.name, pixels.shape[0] * pixels.shape[1])
        if pixels.ndim == 3:
            pixels = composite_alpha(pixels) if pixels.shape[2] == 4 else merge_channels(pixels)
        yield pixels


def _make_shape_error(stack: Stack, number: int) -> UnusableInputError:
    return UnusableInputError(
        f"Frame {number} of {format_name(stack.name)} is empty or has the wrong axes. Give frames "
        "as (height, width) or (height, width, channels)."
    )
