"""Video, of which FFmpeg decodes only the packets that the requested frames depend on."""

from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from symnet.io.raw.images import DecodeRequest, ImageSource
from symnet.io.raw.pixels import Pixels, apply_orientation, composite_alpha, orient_size
from symnet.io.readers.audio import read_audio_track
from symnet.io.readers.containers import (
    PacketIndex,
    find_video_track,
    get_pixel_bound,
    index_packets,
    open_container,
)
from symnet.io.sources import File, Source
from symnet.limits import ReadContext
from symnet.messages import make_decode_error

BYTES_PER_PIXEL = 48
"""A decoder holds up to 16 reference frames, and one for each of its threads."""
MAX_THREADS = 4
REMAINING_FACTOR = 3
"""FFmpeg downscales a large frame, while it converts its colours, to this multiple of the need."""
BT601_COLOR_SPACES = (2, 5, 6)
"""FFmpeg's colour spaces (unspecified, and BT.601's two) in which a frame's luma is our grey."""
# The signs of a display matrix's four rotating entries, and the EXIF orientation that they mean.
ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}


def read_video(file: File, read_context: ReadContext) -> Source:
    """Index a video's packets. Its size is the stored one: only a frame tells its rotation."""
    file = file.materialize()
    with open_container(file, read_context.limits) as container:
        if (track := find_video_track(container)) is None:
            return read_audio_track(file, container, read_context)
        height, width = track.cctx.height, track.cctx.width
        read_context.limits.check_pixels(file.name, height * width)
        index = index_packets(file, container, track, read_context)
        rate = float(track.average_rate or track.guessed_rate or 0) or None
        video = Video(file, track.index, float(track.sample_aspect_ratio or 0), index, read_context)
    keys = set(index.key_frames) if index.is_reliable else set()
    return ImageSource(
        file.name,
        height,
        width,
        count=len(index.frames),
        memory=height * width * BYTES_PER_PIXEL,
        decode=video.decode,
        rate=rate,
        key_frames=[number for number, timestamp in enumerate(index.frames) if timestamp in keys],
        get_display_size=video.get_display_size,
    )


@dataclass
class Video:
    file: File
    track_index: int
    pixel_aspect: float
    """As the container states it, or 0 until the decoder has read it from the stream."""
    index: PacketIndex
    read_context: ReadContext

    def get_display_size(self) -> tuple[int, int]:
        with self._open_track() as (_, packets):
            frame = next(frame for packet in packets for frame in self._decode_packet(packet))
            return orient_size(*self._get_square_size(frame), _get_orientation(frame))

    def decode(self, request: DecodeRequest, indices: Sequence[int]) -> Iterator[Pixels]:
        reformatter, orientation = VideoReformatter(), 0
        for frame in self._iter_frames(indices):
            if frame.is_corrupt:
                raise make_decode_error(self.file.name, "a video")
            orientation = orientation or _get_orientation(frame)
            height, width = self._get_square_size(frame)
            if not frame.format.is_rgb and len(frame.format.components) > 2:
                factor = request.compute_downscale_factor(*orient_size(height, width, orientation))
                if (factor := factor / REMAINING_FACTOR) > 1:  # Even sizes convert faster.
                    height, width = (2 * round(side / factor / 2) for side in (height, width))
            self.read_context.limits.check_pixels(self.file.name, height * width)
            pixel_format = _choose_pixel_format(frame, request.color)
            frame = reformatter.reformat(
                frame, width, height, pixel_format, interpolation="AREA", threads=1
            )
            yield apply_orientation(composite_alpha(frame.to_ndarray()), orientation)

    def _iter_frames(self, indices: Sequence[int]) -> Iterator[av.VideoFrame]:
        pending = deque(indices)
        is_complete = len(indices) == len(self.index.frames)
        if self.index.is_reliable and not is_complete:
            yield from self._decode_sparsely(pending)
        if not pending:
            return
        with self._open_track() as (_, packets):
            frame = None
            for number, frame in enumerate(f for p in packets for f in self._decode_packet(p)):
                if is_complete:
                    yield frame
                elif number == pending[0]:
                    yield frame
                    pending.popleft()
                    if not pending:
                        return
            if frame and not is_complete:  # Not every packet was a frame.
                yield from [frame] * len(pending)

    def _decode_sparsely(self, pending: deque[int]) -> Iterator[av.VideoFrame]:
        """Take frames off `pending` for as long as each can be reached from its key frame."""
        index = self.index
        targets = {index.frames[number] for number in pending}
        needed = self._find_dependencies(targets)
        with self._open_track() as (decoder, packets), suppress(av.FFmpegError):
            for position, packet in enumerate(packet for packet in packets if packet.size):
                if position not in needed:
                    continue
                decoder.skip_frame = "DEFAULT" if packet.pts in targets else "NONREF"
                frames = self._decode_packet(packet)
                if position + 1 not in needed:
                    frames += decoder.decode(None)
                    decoder.flush_buffers()
                for frame in frames:
                    if pending and frame.pts == index.frames[pending[0]] and not frame.is_corrupt:
                        pending.popleft()
                        yield frame
                if not pending:
                    return

    def _find_dependencies(self, targets: set[int]) -> set[int]:
        """The positions, in decoding order, from each target's key frame to the target."""
        keys = self.index.key_frames
        positions = {timestamp: position for position, timestamp in enumerate(self.index.packets)}
        ends: dict[int, int] = {}
        for target in targets:
            start = positions[keys[key - 1]] if (key := bisect_right(keys, target)) else 0
            ends[start] = max(ends.get(start, 0), positions[target])
        return {position for start, end in ends.items() for position in range(start, end + 1)}

    @contextmanager
    def _open_track(
        self,
    ) -> Iterator[tuple[av.VideoCodecContext, Iterator[av.Packet[av.VideoStream]]]]:
        with open_container(self.file, self.read_context.limits) as container:
            track = next(t for t in container.streams.video if t.index == self.track_index)
            track.cctx.options["max_pixels"] = get_pixel_bound(self.read_context.limits)
            # `skip_loop_filter` would save a fifth, but drifts by up to 7 grey levels.
            track.cctx.thread_type = "AUTO"
            track.cctx.thread_count = min(self.read_context.thread_count, MAX_THREADS)
            yield track.cctx, container.demux(track)

    def _decode_packet(self, packet: av.Packet[av.VideoStream]) -> list[av.VideoFrame]:
        self.read_context.check()
        frames = packet.decode()
        for frame in frames:
            self.read_context.limits.check_pixels(self.file.name, frame.height * frame.width)
        if packet.stream and not self.pixel_aspect:
            self.pixel_aspect = float(packet.stream.cctx.sample_aspect_ratio or 0)
        return frames

    def _get_square_size(self, frame: av.VideoFrame) -> tuple[int, int]:
        """The frame's height and width in square pixels."""
        return frame.height, max(1, round(frame.width * (self.pixel_aspect or 1)))


def _choose_pixel_format(frame: av.VideoFrame, needs_color: bool) -> str:
    components = frame.format.components
    is_deep = components[0].bits > 8
    if frame.format.has_palette or any(component.is_alpha for component in components):
        return "rgba64le" if is_deep else "rgba"
    is_luma = components[0].is_luma and frame.colorspace in BT601_COLOR_SPACES
    if len(components) == 1 or (is_luma and not needs_color):
        return "gray16le" if is_deep else "gray"
    return "rgb48le" if is_deep else "rgb24"


def _get_orientation(frame: av.VideoFrame) -> int:
    matrix = frame.side_data.get("DISPLAYMATRIX")
    if matrix is None:
        return 1
    entries = np.frombuffer(bytes(matrix), np.int32)[[0, 1, 3, 4]]
    a, b, c, d = np.sign((entries / 2**16).round()).astype(int).tolist()
    return ORIENTATIONS.get((a, b, c, d), 1)
