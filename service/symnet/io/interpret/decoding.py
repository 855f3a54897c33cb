"""Decoding the requested frames of a set's images, into stacks that are reduced together."""

from collections.abc import Container, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field

import numpy as np

from symnet.errors import UnreadableInputError
from symnet.io.paths import make_sort_key
from symnet.io.raw.images import DecodeRequest, ImageSource
from symnet.io.raw.pixels import Pixels, check_frame
from symnet.limits import MIB
from symnet.messages import format_list

STACK_BYTES = MIB // 2
"""Small frames are reduced together, as many as fit in the processor's cache."""
MAX_STACK_FRAMES = 64


@dataclass(frozen=True)
class FrameDecoder:
    request: DecodeRequest
    needed: Container[int]
    """The indices, within the set, of the frames to decode."""
    errors: dict[str, UnreadableInputError] = field(default_factory=dict)
    """The damaged files, collected so that one message can name them all."""

    def iter_stacks(self, images: Sequence[ImageSource], start: int) -> Iterator[Pixels]:
        """The needed frames of consecutive images, the first of which has the index `start`."""
        if (stack := self._decode_small_pngs(images, start)) is not None:
            return iter([stack])
        return _stack_frames(self._iter_frames(images, start))

    def raise_errors(self) -> None:
        if self.errors:
            first, *others = sorted(self.errors, key=make_sort_key)
            suffix = f" The same goes for {format_list(others, 20)}." if others else ""
            raise UnreadableInputError(f"{self.errors[first]}{suffix}") from self.errors[first]

    def _iter_frames(self, images: Sequence[ImageSource], start: int) -> Iterator[Pixels]:
        for image in images:
            indices = [index for index in range(image.count) if start + index in self.needed]
            start += image.count
            try:
                for number, pixels in enumerate(image.decode(self.request, indices), 1):
                    self.request.read_context.check()
                    self.request.read_context.limits.check_frames(image.name, number)
                    check_frame(image.name, indices[min(number, len(indices)) - 1] + 1, pixels)
                    yield pixels
            except UnreadableInputError as error:
                self.errors[image.name] = error

    def _decode_small_pngs(self, images: Sequence[ImageSource], start: int) -> Pixels | None:
        """The needed frames as one stack, if they are PNG files that can be decoded together."""
        needed = [image for index, image in enumerate(images, start) if index in self.needed]
        files = [image.png for image in needed if image.png]
        is_small = sum(image.memory for image in needed) <= 8 * STACK_BYTES
        if not (0 < len(files) == len(needed) and is_small):
            return None
        from symnet.io.readers.png import decode_plain_pngs

        with suppress(UnreadableInputError):  # Decoding them one by one names them all.
            for index, image in enumerate(images, start):
                if index not in self.needed:
                    list(image.decode(self.request, ()))
            return decode_plain_pngs([file.read() for file in files])
        return None


def _stack_frames(frames: Iterable[Pixels]) -> Iterator[Pixels]:
    """Join consecutive frames of one shape and type, up to `STACK_BYTES` at a time."""
    pending: list[Pixels] = []
    for pixels in frames:
        if pending and (pixels.shape != pending[0].shape or pixels.dtype != pending[0].dtype):
            yield np.array(pending)
            pending = []
        pending.append(pixels)
        if len(pending) * pixels.nbytes >= STACK_BYTES or len(pending) == MAX_STACK_FRAMES:
            yield np.array(pending) if len(pending) > 1 else pixels[None]
            pending = []
    if pending:
        yield np.array(pending)
