"""A decoded frame as a viewer shows it: upright, opaque, and grey or RGB."""

from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from symnet.errors import UnusableInputError
from symnet.messages import format_name

if TYPE_CHECKING:
    from PIL.Image import Image

type Pixels = NDArray[Any]
"""One frame, (h, w) or (h, w, 3), at the bit depth of its file."""

BACKGROUND = 128 / 255
"""Transparency is composited over mid grey, against which dark and light drawings both show."""
MAX_CHANNELS = 4
MAX_VALUE = 1e30
ORIENTATION_TAG = 274
TRANSPOSED_ORIENTATIONS = (5, 6, 7, 8)


def check_frame(name: str, number: int, pixels: Pixels) -> None:
    is_valid = pixels.size and pixels.dtype.kind in "buif"
    if is_valid and pixels.dtype.kind == "f":
        is_valid = -MAX_VALUE < float(pixels.min()) <= float(pixels.max()) < MAX_VALUE
    if not is_valid:
        raise UnusableInputError(
            f"Frame {number} of {format_name(name)} is empty, or has values that are not finite "
            "real numbers (NaN, infinity). Replace them."
        )


def apply_orientation(pixels: Pixels, orientation: int) -> Pixels:
    """Apply an EXIF orientation."""
    if orientation in TRANSPOSED_ORIENTATIONS:
        pixels = pixels.swapaxes(0, 1)
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return pixels


def orient_size(height: int, width: int, orientation: int) -> tuple[int, int]:
    return (width, height) if orientation in TRANSPOSED_ORIENTATIONS else (height, width)


def composite_alpha(pixels: Pixels) -> Pixels:
    """Grey or RGB, from a frame whose second or fourth channel, if it has one, is opacity."""
    if pixels.ndim == 2 or pixels.shape[2] == 3:
        return pixels
    if pixels.shape[2] == 1:
        return pixels[..., 0]
    color, alpha = pixels[..., :-1], pixels[..., -1:]
    is_unsigned = pixels.dtype.kind == "u"
    full_scale = np.iinfo(pixels.dtype).max if is_unsigned else get_full_scale(float(pixels.max()))
    if alpha.min() < full_scale:
        color = color.copy()
        for rows in np.array_split(np.arange(len(color)), 1 + color.size // 2**22):
            opacity = alpha[rows].clip(0) / np.float32(full_scale)
            blended = color[rows] * opacity + BACKGROUND * full_scale * (1 - opacity)
            color[rows] = blended if pixels.dtype.kind == "f" else blended.round()
    return composite_alpha(color)


def merge_channels(pixels: Pixels) -> Pixels:
    """Grey or RGB, from an instrument's channels (h, w, c), none of which is opacity."""
    if pixels.shape[2] in (1, 3):
        return composite_alpha(pixels)
    mean: Pixels = pixels.mean(axis=2, dtype=np.float32)
    return mean


def rescale_pixels(pixels: Pixels, max_value: int) -> Pixels:
    """Stretch integers whose white is `max_value` to the full range of 8 or 16 bits."""
    dtype = np.uint8 if max_value <= 255 else np.uint16
    if (full_scale := np.iinfo(dtype).max) != max_value:
        pixels = (pixels * np.float32(full_scale / max_value)).round().clip(max=full_scale)
    return pixels.astype(dtype, copy=False)


def get_full_scale(peak: float) -> float:
    """The least of the usual full scales (1, and 8, 12 and 16 bits) that holds `peak`."""
    return next((scale for scale in (1, 255, 4095, 65535) if peak <= scale * 1.001), peak)


def is_pillow_image(value: Any) -> bool:
    """Called for every array in memory, so it does not import Pillow."""
    return hasattr(value, "getexif")


def convert_pillow_image(image: Image) -> Pixels:
    """The pixels of the image's current frame."""
    image.load()
    orientation = get_orientation(image)
    if not image.mode.startswith(("I", "F")):
        is_gray = image.mode in ("1", "L", "LA", "La")
        mode = ("L" if is_gray else "RGB") + ("A" if image.has_transparency_data else "")
        image = image if image.mode == mode else image.convert(mode)
    return apply_orientation(composite_alpha(np.asarray(image)), orientation)


def get_orientation(image: Image) -> int:
    from PIL.Image import Image

    # Viewers show a photo whose EXIF is broken. PNG's own `getexif` would decode the pixels.
    with suppress(Exception):
        return int(Image.getexif(image).get(ORIENTATION_TAG, 1))
    return 1
