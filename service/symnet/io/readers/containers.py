"""Media containers, through FFmpeg's demuxers: the track, and the index of its packets."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

import av
from av.container import InputContainer

from symnet.io.registry import detect_format
from symnet.io.sources import File
from symnet.limits import Limits, ReadContext
from symnet.messages import make_decode_error, translate_decode_errors

MATROSKA_SEGMENT = b"\x18\x53\x80\x67"
"""Opens the element that holds all of a Matroska file's content."""
SELF_DESCRIBING = ("mov", "matroska")
"""These state each track's size, so FFmpeg need not decode a frame to probe it."""


@dataclass
class PacketIndex:
    """The presentation timestamps of a track."""

    packets: list[int] = field(default_factory=list)
    """In decoding order."""
    frames: list[int] = field(default_factory=list)
    """In display order, without those that an edit list hides."""
    key_frames: list[int] = field(default_factory=list)
    is_reliable: bool = True
    """Whether the timestamps identify the decoded frames."""


@contextmanager
def open_container(file: File, limits: Limits) -> Iterator[InputContainer]:
    demuxer = detect_format(file).name
    options = {"protocol_whitelist": "none", "max_pixels": get_pixel_bound(limits)}
    if demuxer in SELF_DESCRIBING:
        options["skip_frame"] = "all"
    if demuxer == "wav":  # FFmpeg would search 32 packets of samples for a hidden codec, in 30 ms.
        options |= {"max_probe_packets": "1", "probesize": "32"}
    with (
        translate_decode_errors(file.name, "a video or audio"),
        file.open() as stream,
        av.open(stream, "r", format=demuxer, options=options) as container,
    ):
        yield container


def get_pixel_bound(limits: Limits) -> str:
    """FFmpeg's own bound on a frame. It counts padding, and the exact limit is checked apart."""
    return str(min(limits.frame_pixels * 2, 2**31 - 1))


def find_video_track(container: InputContainer) -> av.VideoStream | None:
    """The default video track. Cover art is not one."""
    cover, default = av.stream.Disposition.attached_pic, av.stream.Disposition.default
    tracks = (track for track in container.streams.video if not track.disposition & cover)
    return max(tracks, key=lambda track: bool(track.disposition & default), default=None)


def index_packets(
    file: File, container: InputContainer, track: av.VideoStream, read_context: ReadContext
) -> PacketIndex:
    """Refuse a video that is too long, damaged or truncated, without trusting its stated count."""
    ends = [entry.pos + entry.size for entry in track.index_entries[-1:]]
    if max([_get_declared_size(file, detect_format(file).name), *ends]) > file.size:
        raise make_decode_error(file.name, "a video")
    # AVI stores no presentation timestamps, so FFmpeg guesses them when frames are reordered.
    index = PacketIndex(is_reliable=container.format.name != "avi" or not track.cctx.has_b_frames)
    for packet in container.demux(track):
        if not packet.size:
            continue
        read_context.limits.check_frames(file.name, len(index.packets) + 1)
        if packet.is_corrupt:
            raise make_decode_error(file.name, "a video")
        index.is_reliable &= packet.pts is not None
        index.packets.append(timestamp := packet.pts or 0)
        if packet.is_keyframe:
            index.key_frames.append(timestamp)
        if not packet.is_discard:
            index.frames.append(timestamp)
    index.frames.sort()
    index.key_frames.sort()
    index.is_reliable &= len(set(index.packets)) == len(index.packets)
    return index


def _get_declared_size(file: File, demuxer: str) -> int:
    """The least size that a container promises, where FFmpeg takes a truncation for the end."""
    head = file.read_head()
    match demuxer:
        case "matroska" if MATROSKA_SEGMENT in head[:-12]:
            start = head.index(MATROSKA_SEGMENT) + len(MATROSKA_SEGMENT)
            length = 9 - head[start].bit_length()
            unknown = 2 ** (7 * length) - 1  # As a browser's recorder leaves it.
            size = int.from_bytes(head[start : start + length]) & unknown
            return 0 if size == unknown else start + length + size
        case "avi" if head[4:8] != b"\xff" * 4:
            return int.from_bytes(head[4:8], "little")
        case "mpegts":
            packet_size = 188 if head[:377:188] == b"GGG" else 192
            return file.size + -file.size % packet_size
    return 0
