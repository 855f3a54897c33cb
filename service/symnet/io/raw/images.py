"""What image and video readers return: a header, and a function that decodes frames."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from symnet.data.contents import SkippedEntry
from symnet.io.raw.pixels import Pixels
from symnet.io.sources import File, Source
from symnet.limits import ReadContext


@dataclass(frozen=True)
class DecodeRequest:
    """What the frame specs need of a frame, so that a decoder can omit the rest."""

    side: int
    color: bool
    aspect: float | None
    """The proportions of the central crop, or None for the whole frame."""
    read_context: ReadContext

    def compute_crop(self, height: int, width: int) -> tuple[int, int]:
        """The height and width of the part of an upright frame that is used."""
        if self.aspect is None:
            return height, width
        rows, columns = round(width / self.aspect), round(height * self.aspect)
        return min(height, max(1, rows)), min(width, max(1, columns))

    def compute_downscale_factor(self, height: int, width: int) -> float:
        """How many times finer an upright frame is than the finest frame spec."""
        return min(self.compute_crop(height, width)) / self.side


type Decoder = Callable[[DecodeRequest, Sequence[int]], Iterable[Pixels]]
"""Gives the frames at these ascending indices. The others get only the checks that are cheap."""


@dataclass(frozen=True, eq=False)
class ImageSource(Source):
    """A photo, a stack or a video, of which only the header has been read."""

    height: int
    width: int
    count: int
    memory: int
    """The bytes that decoding one frame takes."""
    decode: Decoder
    rate: float | None = None
    """Frames a second."""
    key_frames: Sequence[int] = ()
    """The ascending indices of a video's frames that depend on no other."""
    get_display_size: Callable[[], tuple[int, int]] | None = None
    """Finds the height and width that a viewer shows, where the header does not state them."""
    png: File | None = None
    """The file, if it is a still and upright PNG. Small ones are faster decoded together."""

    @classmethod
    def from_error(cls, name: str, error: Exception) -> ImageSource:
        """A frame that raises `error` when it is decoded or checked."""

        def raise_error(request: DecodeRequest, indices: Sequence[int]) -> Iterable[Pixels]:
            raise error

        return cls(name, 0, 0, 1, 0, raise_error)


@dataclass(frozen=True, eq=False)
class ImageSet(Source):
    """The frames of one set: several still images, or one stack or video."""

    images: Sequence[ImageSource]
    skipped: tuple[SkippedEntry, ...] = ()

    @property
    def count(self) -> int:
        return sum(image.count for image in self.images)
