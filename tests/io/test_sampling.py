"""The frame budget, and reading frames in blocks."""

from functools import cache

import numpy as np
import pytest
import simplejpeg

from symnet.data.contents import FrameSpec
from symnet.errors import SymNetError
from symnet.io import iter_frames, select_frames
from symnet.io.readers.video import Video
from tests.io.samples import (
    FRAMES,
    GRAY,
    IMAGES,
    assert_same,
    encode_animation,
    encode_image,
    encode_npy,
    encode_pngs,
    encode_tiff,
    encode_video,
    encode_zip,
    make_frames,
    make_source,
    read_content,
    read_view,
)

BUDGET = FrameSpec(32, frame_count=3)
PANORAMA = make_frames(1, 32, 400)[0]
PAN = np.array([PANORAMA[:, start : start + 32] for start in range(150)])
JPEGS = {f"{number}.jpg": encode_image(frame, "JPEG") for number, frame in enumerate(FRAMES, 1)}
SETS = {
    "png": lambda: encode_zip(encode_pngs()),
    "large png": lambda: encode_zip(encode_pngs(FRAMES.repeat(12, 1).repeat(12, 2))),
    "jpeg": lambda: encode_zip(JPEGS),
    "gif": lambda: encode_animation(FRAMES, "GIF"),
    "tiff": lambda: encode_tiff(FRAMES),
    "npy": lambda: encode_npy(FRAMES),
    "array": lambda: FRAMES,
    "video": encode_video,
}


def test_selected_frames_are_evenly_spaced():
    assert select_frames(41, 5) == [4, 12, 20, 28, 36]
    assert select_frames(3, 5) == select_frames(3, None) == [0, 1, 2]
    for count in range(1, 60):
        for budget in range(1, count + 1):
            indices = select_frames(count, budget, range(0, count, 7))
            assert len(set(indices)) == budget
            assert indices == sorted(indices)
            assert 0 <= indices[0] <= indices[-1] < count


def test_only_a_long_video_prefers_key_frames():
    assert select_frames(300, 3, [0, 60, 280]) == [60, 100, 280]
    assert select_frames(30, 3, [0, 6, 28]) == select_frames(30, 3)


@pytest.mark.parametrize("file_format", SETS)
def test_a_budget_selects_from_all_frames_whatever_else_is_read(file_format):
    data = SETS[file_format]()
    every = read_view(data)
    for others in ([], [GRAY], [FrameSpec(32, frame_count=5)]):
        content = read_content(data, views=[BUDGET, *others])
        assert content.count == 12
        assert_same(content.views[BUDGET], every[[2, 6, 10]])
    assert_same(read_view(data, FrameSpec(32, frame_count=50)), every)


def test_frames_outside_the_budget_are_not_decoded(monkeypatch):
    calls, decode = [], simplejpeg.decode_jpeg
    monkeypatch.setattr(
        simplejpeg, "decode_jpeg", lambda *a, **k: calls.append(1) or decode(*a, **k)
    )
    read_view(encode_zip(JPEGS), BUDGET)
    assert len(calls) == 3


def flip_bit(data):
    return data[:100] + bytes([data[100] ^ 1]) + data[101:]


@pytest.mark.parametrize(
    ("files", "name", "damage"),
    [
        (JPEGS, "1.jpg", lambda data: data[:-40]),
        (JPEGS, "1.jpg", lambda data: b""),
        (encode_pngs(), "1.png", lambda data: data[:-40]),
        (encode_pngs(), "1.png", flip_bit),
    ],
    ids=range(4),
)
def test_a_damaged_frame_outside_the_budget_is_refused_by_name(files, name, damage):
    with pytest.raises(SymNetError, match=rf"/{name}"):
        read_view(encode_zip(files | {name: damage(files[name])}), BUDGET)


def test_a_non_finite_frame_outside_the_budget_is_refused_by_number():
    for number in (1, 7):
        frames = FRAMES / 255
        frames[number - 1, 0, 0] = np.nan
        with pytest.raises(SymNetError, match=f"Frame {number} "):
            read_view(frames, BUDGET)


@cache
def encode_pan(container, codec, options):
    def configure_track(track):
        track.cctx.gop_size, track.cctx.max_b_frames = 40, 0 if codec == "libvpx" else 2
        track.cctx.options = dict([options.split("=", 1)]) if options else {}

    return encode_video(PAN, container, codec, prepare=configure_track)


@pytest.mark.parametrize(
    ("container", "codec", "options"),
    [
        ("mp4", "libx264", ""),
        ("mp4", "libx264", "x264-params=open-gop=1"),
        ("mp4", "libx264", "x264-params=intra-refresh=1"),
        ("mp4", "libx265", "x265-params=log-level=0:pools=none"),
        ("mpegts", "libx264", ""),
        ("h264", "libx264", ""),
        ("avi", "libx264", ""),
        ("avi", "mpeg4", ""),
        ("mpeg", "mpeg2video", ""),
        ("webm", "libvpx", "deadline=realtime"),
    ],
)
@pytest.mark.parametrize("budget", [1, 5, 19, 149])
def test_a_budget_gives_the_frames_of_a_full_decode(container, codec, options, budget):
    data, spec = encode_pan(container, codec, options), FrameSpec(32, frame_count=budget)
    full, sparse = read_content(data, views=[GRAY, spec]), read_content(data, views=[spec])
    assert (sparse.count, sparse.rate, len(sparse.views[spec])) == (150, 25, budget)
    assert_same(sparse.views[spec], full.views[spec])


def test_a_long_video_with_enough_key_frames_decodes_only_those(monkeypatch):
    packets, decode = [], Video._decode_packet
    monkeypatch.setattr(Video, "_decode_packet", lambda v, p: packets.append(p) or decode(v, p))
    read_view(encode_pan("mp4", "libx264", ""), BUDGET)
    assert [packet.is_keyframe for packet in packets] == [True] * 3


def test_a_slow_description_runs_in_batches():
    sizes = []
    spec = FrameSpec(32, describe=lambda view: sizes.append(len(view)) or view[:, 0], batch_size=5)
    assert_same(read_view(FRAMES, spec), FRAMES[:, 0])
    assert sorted(sizes) == [2, 5, 5]


@pytest.mark.parametrize(
    "data", [PAN, PAN * np.uint16(257), encode_zip(encode_pngs(PAN))], ids=range(3)
)
def test_blocks_join_to_the_whole_set(data):
    blocks = list(iter_frames(make_source(data), IMAGES, [GRAY]))
    assert len(blocks) > 1
    assert_same(np.concatenate([block.views[GRAY] for block in blocks]), PAN)


def test_a_block_may_be_one_blank_frame():
    (block,) = iter_frames(make_source(encode_image(FRAMES[0] * 0, "JPEG")), IMAGES, [GRAY])
    assert_same(block.views[GRAY], FRAMES[:1] * 0)
