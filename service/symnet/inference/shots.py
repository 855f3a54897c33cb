"""The cuts of an edited video. A window across a cut shows two things, and resembles neither."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise

import numpy as np

from symnet.data.contents import PLAIN_SIDE, Frames, FrameSpec
from symnet.inference.scoring import Interval, ScoredWindows
from symnet.inference.segments import make_segments, merge_segments
from symnet.inference.sliding import SlidingWindow
from symnet.io.interpret.recordings import Block
from symnet.spd import Array

THUMBNAIL_SPEC = FrameSpec(PLAIN_SIDE)
RADIUS = 5
MIN_CHANGE_RATIO = 1.75
"""A cut changes the frame this much more than any of the `RADIUS` steps on either side."""
MIN_CHANGE_FRACTION = 0.25
"""Of the frame's contrast, so that a key frame's flicker in a still scene is no cut."""
MIN_SHOT_FRACTION = 0.25
"""Of a window. A shorter shot is too little to classify, and stays with the next."""


class ShotDetector:
    """Finds cuts as blocks pass, and adds a window for each shot that may hold no regular one."""

    def __init__(self, sliding: SlidingWindow) -> None:
        self.edges = [0]
        """Each shot's first frame and, once the blocks have ended, the number of frames."""
        self._sliding = sliding
        self._min_length = max(round(MIN_SHOT_FRACTION * sliding.length), RADIUS)
        self._thumbnails: Array = np.empty((0, PLAIN_SIDE**2), np.float32)
        self._frame_count, self._next_frame = 0, 0
        sliding.history = sliding.length + 2 * self._min_length

    def scan_blocks(self, blocks: Iterable[Block]) -> Iterator[Block]:
        for block in blocks:
            frames = block.content
            assert isinstance(frames, Frames)
            self._scan_frames(frames.views[THUMBNAIL_SPEC].reshape(frames.count, -1))
            yield block
        if self._frame_count >= self._sliding.length:
            self._end_shot(self._frame_count)

    def make_segments(self, scored: ScoredWindows, classes: Sequence[str]) -> list[Interval]:
        """Each shot is smoothed by itself, from the windows that lie inside it."""
        starts, ends = np.array([(window["start"], window["end"]) for window in scored.intervals]).T
        order, segments = starts.argsort(kind="stable"), []
        for start, end in pairwise(self.edges):
            inside = scored.select(order[(starts[order] >= start) & (ends[order] <= end)].tolist())
            first = self._sliding.track.locate(start, start + 1)
            segments += make_segments(inside, classes, self._sliding, first, end)
        return merge_segments(segments)

    def _scan_frames(self, thumbnails: Array) -> None:
        """A frame is judged once a shortest shot follows it, so that the last is no shorter."""
        recent = np.concatenate([self._thumbnails, thumbnails])
        self._frame_count += len(thumbnails)
        offset = self._frame_count - len(recent)
        changes = np.diff(recent, axis=0, prepend=recent[:1]).std(axis=1)
        for frame in range(self._next_frame, end := self._frame_count - self._min_length):
            index = frame - offset
            if frame - self.edges[-1] >= self._min_length:
                others = np.delete(changes[index - RADIUS : index + RADIUS + 1], RADIUS)
                contrast = recent[index - 1 : index + 1].std(axis=1).min()
                if changes[index] > max(
                    MIN_CHANGE_RATIO * others.max(), MIN_CHANGE_FRACTION * contrast
                ):
                    self._end_shot(frame)
        self._next_frame = max(end, 0)
        self._thumbnails = recent[-(self._min_length + RADIUS + 1) :]

    def _end_shot(self, end: int) -> None:
        start, sliding = self.edges[-1], self._sliding
        if end - start < sliding.length + sliding.step:
            sliding.cover_range(max(start, end - sliding.length), end)
        self.edges.append(end)
