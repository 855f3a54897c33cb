import io
from fractions import Fraction

import av
import numpy as np
import pytest

from symnet.data.contents import FrameSpec
from symnet.errors import LimitError
from symnet.io import infer_input_spec, make_entries
from symnet.io.sources import make_path_source, make_upload_source
from tests.io.samples import (
    FRAMES,
    assert_close,
    assert_same,
    encode_image,
    encode_video,
    encode_zip,
    make_frames,
    read_content,
    read_error,
    read_view,
    write_tree,
)


@pytest.mark.parametrize(
    ("container", "codec", "pixels"),
    [
        ("mp4", "libx264", "yuv420p"),
        ("mp4", "libx264", "yuv420p10le"),
        ("mov", "prores", "yuv422p10le"),
        ("webm", "libvpx-vp9", "yuv420p"),
        ("avi", "mjpeg", "yuvj420p"),
        ("avi", "mpeg4", "yuv420p"),
        ("mpegts", "libx264", "yuv420p"),
        ("mpeg", "mpeg2video", "yuv420p"),
        ("asf", "wmv2", "yuv420p"),
        ("flv", "libx264", "yuv420p"),
        ("h264", "libx264", "yuv420p"),
        ("yuv4mpegpipe", "rawvideo", "yuv420p"),
    ],
)
def test_common_containers_and_codecs(container, codec, pixels):
    assert_close(read_view(encode_video(FRAMES, container, codec, pixels)), FRAMES, 3)


@pytest.mark.parametrize("pixels", ["gray", "gray16le", "bgr0"])
def test_lossless_video_gives_the_same_views(pixels):
    assert_same(read_view(encode_video(FRAMES, "matroska", "ffv1", pixels)), FRAMES)


def test_large_frames_in_colour():
    frames, view = make_frames(3, 180, 320, color=True), FrameSpec(16, color=True)
    assert_close(read_view(encode_video(frames), view), read_view(frames, view))


@pytest.mark.parametrize("turns", [1, 2, 3])
def test_rotation_is_applied(turns):
    frames = make_frames(3, 32, 48)
    stored = np.rot90(frames, -turns, axes=(1, 2))
    data = encode_video(stored, prepare=lambda track: track.set_display_rotation(90 * turns))
    assert_close(read_view(data), read_view(frames))
    assert infer_input_spec(make_entries([make_upload_source("", data)], ["a"]))[0].aspect == 1.5


def test_pixels_that_are_not_square_are_made_so():
    def set_aspect(track):
        track.cctx.sample_aspect_ratio = Fraction(2)

    frames = make_frames(3, 32, 64)
    assert_close(
        read_view(encode_video(frames[:, :, ::2], prepare=set_aspect)), read_view(frames), 5
    )


def test_tags_in_another_encoding_do_no_harm():
    def set_title(track):
        track.container.metadata["title"] = "cafe"

    assert read_content(encode_video(prepare=set_title).replace(b"cafe", b"caf\xe9")).count == len(
        FRAMES
    )


def test_an_archive_of_one_video_is_that_video():
    content = read_content(encode_zip({"clip.mp4": encode_video(), "notes.csv": "1,2\n3,4\n"}))
    assert (content.count, [part.name for part in content.skipped]) == (12, ["notes.csv"])


def test_frames_are_counted_without_the_header():
    data = encode_video(container="mpegts")
    assert "limit is 11" in read_error(data, kind=LimitError, frames=11)
    assert "pixels" in read_error(data, kind=LimitError, frame_pixels=1000)
    assert "pixels" in read_error(encode_video(), kind=LimitError, frame_pixels=100)


def test_a_cut_video_is_refused(tmp_path):
    assert "damaged" in read_error(encode_video()[:-900])
    path = tmp_path / "streamable.mp4"
    (tmp_path / "original.mp4").write_bytes(encode_video())
    with (
        av.open(tmp_path / "original.mp4") as original,
        av.open(path, "w", options={"movflags": "faststart"}) as output,
    ):
        track = output.add_stream_from_template(original.streams.video[0])
        packets = [packet for packet in original.demux() if packet.size]
        last = packets[-1].size
        for packet in packets:
            packet.stream = track
            output.mux(packet)
    for lost_bytes in (5, last):
        assert "damaged" in read_error(path.read_bytes()[:-lost_bytes])


def test_a_playlist_is_not_followed(tmp_path, monkeypatch):
    monkeypatch.chdir(write_tree(tmp_path, {"other.ts": encode_video(container="mpegts")}))
    for playlist in (
        "ffconcat version 1.0\nfile other.ts\n",
        "#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\nother.ts\n#EXT-X-ENDLIST\n",
    ):
        read_error(make_path_source(write_tree(tmp_path, {"clip.mp4": playlist}) / "clip.mp4"))


@pytest.mark.parametrize(
    ("container", "codec"), [("matroska", "ffv1"), ("webm", "libvpx"), ("mpegts", "libx264")]
)
def test_a_container_that_is_shorter_than_it_says_is_refused(container, codec):
    data = encode_video(FRAMES, container, codec)
    for fraction in (0.41, 0.62, 0.93):
        assert "incomplete" in read_error(data[: int(len(data) * fraction) | 1])


def test_an_avi_that_is_cut_between_frames_is_refused():
    data = encode_video(FRAMES, "avi", "mjpeg", "yuvj420p")
    assert "incomplete" in read_error(data[: data.rindex(b"00dc", 0, data.rindex(b"idx1"))])


@pytest.mark.parametrize(("container", "codec"), [("webm", "libvpx"), ("avi", "mpeg4")])
def test_a_live_recording_states_no_size_and_is_read(container, codec, monkeypatch):
    class Pipe(io.BytesIO):
        def seekable(self):
            return False

    with monkeypatch.context() as patch:
        patch.setattr(io, "BytesIO", Pipe)
        data = encode_video(FRAMES, container, codec)
    assert read_content(data).count == len(FRAMES)


def test_jpeg_images_end_to_end_are_a_video():
    assert read_content(b"".join(encode_image(frame, "JPEG") for frame in FRAMES)).count == len(
        FRAMES
    )


@pytest.mark.parametrize("start_code", [b"\0\0\0\1", b"\0\0\1"])
def test_a_raw_h264_stream_may_start_with_an_sei_unit(start_code):
    user_data = start_code + b"\6\5\x11" + b"camera's user id!" + b"\x80"
    assert_close(read_view(user_data + encode_video(container="h264")), FRAMES, 3)


def test_a_long_motion_jpeg_is_a_video_whatever_its_name():
    data = b"".join(encode_image(frame, "JPEG") for frame in FRAMES) * 10
    assert read_content(make_upload_source("camera.jpg", data)).count == 10 * len(FRAMES)


def test_a_short_motion_jpeg_that_is_named_as_a_photo_never_gives_one_frame():
    data = b"".join(encode_image(frame, "JPEG") for frame in FRAMES[:5])
    assert "Motion JPEG" in read_error(make_upload_source("camera.jpg", data))
    assert read_content(make_upload_source("camera.mjpeg", data)).count == 5
