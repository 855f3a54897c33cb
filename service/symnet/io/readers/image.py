"""Photos and animations in any format that Pillow decodes itself."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache, partial
from typing import IO

from PIL import Image, ImageFile, UnidentifiedImageError

from symnet.errors import LimitError, UnreadableInputError
from symnet.io.raw.images import DecodeRequest, ImageSource
from symnet.io.raw.pixels import Pixels, convert_pillow_image, get_orientation, orient_size
from symnet.io.sources import File
from symnet.limits import ReadContext
from symnet.messages import format_name, translate_decode_errors

# EPS starts Ghostscript, and IPTC can hold an EPS. Pillow recognises the rest but cannot read them.
BLOCKED_FORMATS = {"EPS", "IPTC", "WMF", "BUFR", "GRIB", "HDF5", "MPEG"}
# The further images in these files are previews, depth maps or layers.
SINGLE_FRAME_FORMATS = {"MPO", "PSD"}


def read_image(file: File, read_context: ReadContext) -> ImageSource:
    height, width, count, orientation = read_header(file, read_context)
    size, memory = orient_size(height, width, orientation), file.size + 16 * height * width
    return ImageSource(file.name, *size, count, memory, partial(decode_image, file))


def read_header(file: File, read_context: ReadContext) -> tuple[int, int, int, int]:
    """The stored height and width, the frame count and the EXIF orientation."""
    with open_image(file) as image:
        read_context.limits.check_pixels(file.name, image.height * image.width)
        return image.height, image.width, _count_frames(image), get_orientation(image)


def decode_image(file: File, request: DecodeRequest, indices: Sequence[int]) -> Iterator[Pixels]:
    """Pillow has no cheap check, so every frame is decoded, and the requested ones are kept."""
    requested = set(indices)
    with open_image(file) as image:
        for index in range(count := _count_frames(image)):
            if count > 1:
                image.seek(index)
            request.read_context.check()
            request.read_context.limits.check_pixels(file.name, image.height * image.width)
            image.load()
            if index in requested:
                yield convert_pillow_image(image)


def is_image(file: File) -> bool:
    """Whether Pillow recognises a file that matches no signature."""
    with suppress(LimitError):
        try:
            with open_image(file):
                pass
        except UnreadableInputError:
            return False
    return True


@contextmanager
def open_image(file: File) -> Iterator[ImageFile.ImageFile]:
    with translate_decode_errors(file.name, "an image"), file.open() as stream:
        try:
            yield _open_stream(stream)
        except Image.DecompressionBombError as error:
            raise LimitError(
                f"{format_name(file.name)} has more pixels in a frame than the decoder's limit of "
                "179 million. Scale the frames down."
            ) from error


def _open_stream(stream: IO[bytes]) -> ImageFile.ImageFile:
    try:
        return Image.open(stream, formats=("PNG", "JPEG", "GIF", "BMP"))
    except UnidentifiedImageError:
        return Image.open(stream, formats=_load_plugins())


@cache
def _load_plugins() -> list[str]:
    Image.init()
    return [name for name in Image.ID if name not in BLOCKED_FORMATS]


def _count_frames(image: Image.Image) -> int:
    return 1 if image.format in SINGLE_FRAME_FORMATS else max(1, getattr(image, "n_frames", 1))
