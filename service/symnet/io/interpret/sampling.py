"""Which frames of a set stand for it, under a frame budget."""

from bisect import bisect_left
from collections.abc import Sequence

MIN_KEY_FRAME_INTERVAL = 24
"""In shorter intervals a key frame saves little, and a clip gives the frames that its images do."""


def select_frames(count: int, frame_count: int | None, key_frames: Sequence[int] = ()) -> list[int]:
    """The ascending indices of `frame_count` of `count` frames, or of all of them.

    Each is the middle of one of `frame_count` equal intervals. In a long video it is one that is
    cheaper to reach: a key frame near the middle, or else the interval's first frame.
    """
    if frame_count is None or frame_count >= count:
        return list(range(count))
    indices = []
    for interval in range(frame_count):
        start, middle, end = ((2 * interval + n) * count // (2 * frame_count) for n in range(3))
        keys = key_frames[bisect_left(key_frames, start) : bisect_left(key_frames, end)]
        if key_frames and count >= MIN_KEY_FRAME_INTERVAL * frame_count:
            middle = keys[min(bisect_left(keys, middle), len(keys) - 1)] if keys else start
        indices.append(middle)
    return indices
