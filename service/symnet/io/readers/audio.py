"""Audio, through FFmpeg's decoders, at the file's own rate and with all of its channels."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import av
import numpy as np
from av.container import InputContainer

from symnet.errors import UnusableInputError
from symnet.io.raw.audio import AudioTable
from symnet.io.readers.containers import open_container
from symnet.io.sources import File, LazySource, Source
from symnet.limits import MIB, ReadContext
from symnet.messages import format_count, format_name, make_decode_error
from symnet.spd import Array

BLOCK_SAMPLES = 2**18
MAX_EAGER_SAMPLES = 2**19
"""So few are decoded without a reservation, which saves opening the container again."""
SAMPLE_BYTES = 8
MEMORY_FACTOR = 3
"""The decoded samples, their mixed channels, and the resampled copy."""
MAX_INVALID_PACKETS = 2
"""A recorder that stops abruptly, or a tag after the last frame, leaves an invalid packet."""


class Block(NamedTuple):
    samples: Array
    """(steps, channels), in the decoder's sample format."""
    rate: int
    invalid_packet_count: int = 0


def read_audio(file: File, read_context: ReadContext) -> Source:
    file = file.materialize()
    with open_container(file, read_context.limits) as container:
        return read_audio_track(file, container, read_context)


def read_audio_track(file: File, container: InputContainer, read_context: ReadContext) -> Source:
    """The audio of an open container. Decoding is deferred unless the audio is short."""
    name, limits = file.name, read_context.limits
    track = _find_audio_track(name, container)
    limits.check_width(name, track.cctx.channels)
    # A browser's recorder states no duration, and that of an MP3 file may be a guess.
    stated = container.duration if container.format.name not in ("mp3", "aac") else None
    seconds = stated / av.time_base if stated else _measure_duration(container, track)
    expected_count = int(seconds * track.cctx.rate * track.cctx.channels)

    def iter_blocks() -> Iterator[Block]:
        with open_container(file, limits) as reopened:
            yield from _decode_blocks(name, reopened, read_context)

    def load_table(decoded: Iterator[Block]) -> AudioTable:
        limits.check_unpacked(name, SAMPLE_BYTES * expected_count)
        blocks, sample_count = [], 0
        for block in decoded:
            blocks.append(block)
            sample_count += block.samples.size
            limits.check_unpacked(name, SAMPLE_BYTES * sample_count)
            # A duration is an estimate, but one that is far too short would evade the reservation.
            if sample_count > 2 * expected_count + BLOCK_SAMPLES:
                raise make_decode_error(name, "audio")
        return _join_blocks(name, blocks)

    if stated and expected_count <= MAX_EAGER_SAMPLES:
        return load_table(_decode_blocks(name, container, read_context))
    return LazySource(
        name,
        memory=MEMORY_FACTOR * min(SAMPLE_BYTES * expected_count, limits.unpacked_bytes) + MIB,
        load=lambda: load_table(iter_blocks()),
        iter_blocks=lambda _: (_join_blocks(name, [block]) for block in iter_blocks()),
    )


def _find_audio_track(name: str, container: InputContainer) -> av.AudioStream:
    default, tracks = av.stream.Disposition.default, container.streams.audio
    track = max(tracks, key=lambda track: bool(track.disposition & default), default=None)
    if track is None or not (track.cctx and track.cctx.rate and track.cctx.channels):
        raise UnusableInputError(
            f"{format_name(name)} is damaged, or has no video track and no audio that can be "
            "decoded. Send a video, or audio as WAV, FLAC, Ogg, MP3, M4A or WebM."
        )
    return track


def _measure_duration(container: InputContainer, track: av.AudioStream) -> float:
    """In seconds, from the timestamps of all packets."""
    ends = ((packet.pts or 0) + (packet.duration or 0) for packet in container.demux(track))
    return float((max(ends) - (track.start_time or 0)) * (track.time_base or 0))


def _decode_blocks(
    name: str, container: InputContainer, read_context: ReadContext
) -> Iterator[Block]:
    track = _find_audio_track(name, container)
    queue, invalid_count, block_steps = av.AudioFifo(), 0, BLOCK_SAMPLES // track.cctx.channels
    for packet in container.demux(track):
        try:
            frames = packet.decode()
        except av.InvalidDataError:
            if (invalid_count := invalid_count + 1) > MAX_INVALID_PACKETS:
                raise
            continue
        for frame in frames:
            if queue.samples >= block_steps:
                read_context.check()
                yield _take_block(name, queue)
            frame.pts = None  # The queue would refuse the gaps that rounded timestamps leave.
            queue.write(frame)
    yield _take_block(name, queue)._replace(invalid_packet_count=invalid_count)


def _take_block(name: str, queue: av.AudioFifo) -> Block:
    if (frame := queue.read()) is None:
        raise UnusableInputError(f"{format_name(name)} is empty: it has no audio samples.")
    planes = frame.to_ndarray()
    samples = planes.T if frame.format.is_planar else planes.reshape(frame.samples, -1)
    return Block(samples, frame.rate)


def _join_blocks(name: str, blocks: Sequence[Block]) -> AudioTable:
    """As floats with full scale at ±1, whatever the bit depth."""
    samples, rate, invalid_count = blocks[-1]
    values = np.concatenate(
        [block.samples for block in blocks], dtype=np.result_type(samples, np.float32)
    )
    if samples.dtype.kind != "f":
        values *= 2.0 ** (1 - 8 * samples.itemsize)
    if samples.dtype.kind == "u":
        values -= 1
    warning = f"Dropped {format_count(invalid_count, 'damaged audio packet')}."
    return AudioTable(name, values, rate=rate, warnings=(warning,) if invalid_count else ())
