"""A set's images to `Frames`: decoded on several threads, and reduced as they arrive."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import batched, chain, count, groupby, islice

import numpy as np

from symnet.data.contents import PLAIN_SIDE, Frames, FrameSpec, InputSpec
from symnet.errors import UnusableInputError
from symnet.io.interpret.decoding import STACK_BYTES, FrameDecoder
from symnet.io.interpret.resampling import Floats, reduce_frames
from symnet.io.interpret.sampling import select_frames
from symnet.io.raw.images import DecodeRequest, ImageSet, ImageSource
from symnet.io.raw.pixels import Pixels, get_full_scale
from symnet.io.threads import map_threaded
from symnet.limits import ReadContext
from symnet.messages import format_name

MIN_THREADED_PIXELS = 64**2
"""Smaller frames decode faster than threads can hand over the interpreter's lock."""
MAX_TASK_IMAGES = 32
BLOCK_FRAMES = 64


@dataclass(frozen=True)
class Block:
    """Consecutive decoded frames of one bit depth, reduced to the specs that select them."""

    views: dict[FrameSpec, Floats]
    count: int
    depth: str
    is_blank: bool

    def compute_peak(self) -> float:
        views = (view for spec, view in self.views.items() if not spec.describe)
        return max((float(np.abs(view).max()) for view in views), default=0)

    def normalize(self, peak: float) -> None:
        """Put white at 255, given the peak of all frames of this depth."""
        for spec, view in self.views.items():
            if not spec.describe:
                view *= np.float32(255 / get_full_scale(peak))


class FrameReader:
    """Decodes the frames that some spec selects, and keeps only their reductions."""

    def __init__(
        self,
        image_set: ImageSet,
        frame_specs: Sequence[FrameSpec],
        input_spec: InputSpec,
        read_context: ReadContext,
    ) -> None:
        self._set, self._specs, self._context = image_set, frame_specs, read_context
        self._first, self._count = image_set.images[0], image_set.count
        # With no spec, one is still needed to detect a blank set.
        specs = list(dict.fromkeys(frame_specs)) or [FrameSpec(PLAIN_SIDE)]
        self._selections = [
            (
                set(select_frames(self._count, budget, self._first.key_frames)),
                [spec for spec in specs if spec.frame_count == budget],
            )
            for budget in dict.fromkeys(spec.frame_count for spec in specs)
        ]
        self._needed = set().union(*(selected for selected, _ in self._selections))
        side, color = max(s.side * s.zoom for s in specs), any(s.color for s in specs)
        aspect = input_spec.aspect if input_spec.fit == "crop" else None
        request = DecodeRequest(side, color, aspect, read_context)
        self._decoder = FrameDecoder(request, self._needed)
        self._describe_thread_count = read_context.thread_count

    def estimate_memory(self, max_frames: int | None = None) -> int:
        """The peak bytes of `read_frames`, or of reading `max_frames` at a time."""
        value_count = sum(
            spec.side**2
            * (3 if spec.color else 1)
            * (1 if spec.zoom == 1 else 4)
            * min(len(selected), max_frames or self._count)
            for selected, specs in self._selections
            for spec in specs
        )
        largest = sorted(image.memory for image in self._set.images)
        largest = largest[-self._context.thread_count :]
        return sum(largest) + len(largest) * 8 * STACK_BYTES + 2 * 4 * value_count

    def read_frames(self) -> Frames:
        images, name = self._set.images, format_name(self._set.name)
        is_small = self._first.height * self._first.width < MIN_THREADED_PIXELS
        thread_count = 1 if is_small else self._context.thread_count
        step = MAX_TASK_IMAGES * self._count // max(1, len(self._needed))
        step = max(1, min(step, -(-len(images) // thread_count)))
        if thread_count > 1 and len(images) > step:
            self._describe_thread_count = 1
        tasks = map_threaded(
            lambda start: list(self._iter_blocks(images[start : start + step], start)),
            range(0, len(images), step),
            thread_count,
        )
        self._decoder.raise_errors()
        blocks = list(chain.from_iterable(tasks))
        parts = {spec: [b.views[spec] for b in blocks if spec in b.views] for spec in self._specs}
        if not blocks or not all(parts.values()):
            raise UnusableInputError(f"{name} is empty: it has no frames. Send at least one.")
        is_complete = len(self._needed) == self._count
        if all(block.is_blank for block in blocks):
            raise UnusableInputError(
                f"{name} is blank: every {'' if is_complete else 'sampled '}frame is one uniform "
                "colour. Check the export."
            )
        for depth in {block.depth for block in blocks} - {"u1"}:
            same_depth = [block for block in blocks if block.depth == depth]
            peak = max(block.compute_peak() for block in same_depth)
            for block in same_depth:
                block.normalize(peak)
        views = {spec: np.concatenate(arrays) for spec, arrays in parts.items()}
        total = sum(block.count for block in blocks) if is_complete else self._count
        return Frames(views, total, self._set.skipped, rate=self._first.rate)

    def iter_frames(self) -> Iterator[Frames]:
        """Consecutive blocks of frames. Deep frames are scaled by the peak so far."""
        peaks: dict[str, float] = defaultdict(float)
        groups = enumerate(batched(self._set.images, BLOCK_FRAMES, strict=False))
        tasks = (self._iter_blocks(images, number * BLOCK_FRAMES) for number, images in groups)
        for block in chain.from_iterable(tasks):
            self._decoder.raise_errors()
            if block.depth != "u1":
                peaks[block.depth] = max(peaks[block.depth], block.compute_peak())
                block.normalize(peaks[block.depth])
            yield Frames(block.views, block.count, self._set.skipped, rate=self._first.rate)
        self._decoder.raise_errors()

    def _iter_blocks(self, images: Sequence[ImageSource], start: int) -> Iterator[Block]:
        # A video may decode to more frames than it has packets.
        indices = (i for i in count(start) if i in self._needed or i >= self._count)
        stacks = self._decoder.iter_stacks(images, start)
        for depth, same_depth in groupby(stacks, lambda stack: stack.dtype.str[1:]):
            for first in same_depth:
                yield self._reduce_block(chain([first], same_depth), indices, depth)  # noqa: B031

    def _reduce_block(self, stacks: Iterable[Pixels], indices: Iterator[int], depth: str) -> Block:
        """Take stacks, and as many of their frames' indices, until a block is full."""
        parts: dict[FrameSpec, list[Floats]] = defaultdict(list)
        frame_count = 0
        for stack in stacks:
            numbers = list(islice(indices, len(stack)))
            for selected, specs in self._selections:
                mask = [number in selected or len(selected) == self._count for number in numbers]
                if any(mask):
                    frames = stack if all(mask) else stack[mask]
                    reduced = reduce_frames(frames, specs, self._decoder.request)
                    for spec, view in zip(specs, reduced, strict=True):
                        parts[spec].append(view)
            if (frame_count := frame_count + len(stack)) >= BLOCK_FRAMES:
                break
        joined = {spec: np.concatenate(arrays) for spec, arrays in parts.items()}
        views = {spec: self._describe_view(spec, view) for spec, view in joined.items()}
        return Block(views, frame_count, depth, all(map(_is_uniform, joined.values())))

    def _describe_view(self, spec: FrameSpec, view: Floats) -> Floats:
        if (describe := spec.describe) is None or (step := spec.batch_size) is None:
            return describe(view) if describe else view

        def describe_batch(start: int) -> Floats:
            self._context.check()
            return describe(view[start : start + step])

        starts = range(0, len(view), step)
        return np.concatenate(map_threaded(describe_batch, starts, self._describe_thread_count))


def _is_uniform(view: Floats) -> bool:
    # The first frame nearly always decides it.
    return all(np.ptp(frame, axis=(0, 1)).max() <= 1e-5 * np.abs(frame).max() for frame in view)
