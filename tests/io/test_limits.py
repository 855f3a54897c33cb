import gzip
import io
import json
import struct
import tempfile
import tracemalloc
import zipfile
import zlib
from contextlib import contextmanager
from pathlib import Path

import h5py
import numpy as np
import pytest
import tifffile
from scipy.io import savemat

from symnet.errors import LimitError, StorageError, SymNetError
from symnet.io import read_set, split_sets
from symnet.io.readers import compressed
from symnet.limits import ReadContext
from tests.io.samples import (
    COVARIANCE,
    FRAMES,
    GRAY,
    IMAGES,
    MATRICES,
    RECORDING,
    TABLES,
    assert_same,
    encode_animation,
    encode_image,
    encode_mat,
    encode_npy,
    encode_pngs,
    encode_tar,
    encode_tiff,
    encode_video,
    encode_zip,
    format_table,
    make_source,
    read_content,
    read_error,
    read_view,
    write_bytes,
)

SETS = {
    "zip": (encode_zip(encode_pngs()), IMAGES),
    "tar": (encode_tar(encode_pngs(), "gz"), IMAGES),
    "tiff": (encode_tiff(FRAMES), IMAGES),
    "gif": (encode_animation(FRAMES, "GIF"), IMAGES),
    "npy": (encode_npy(FRAMES), IMAGES),
    "mat": (encode_mat(clip=FRAMES), IMAGES),
    "video": (encode_video(), IMAGES),
    "csv": (format_table(RECORDING), TABLES),
    "json": (json.dumps(RECORDING.tolist()), TABLES),
}


@contextmanager
def assert_memory_below(megabytes):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < megabytes * 2**20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("file_format", SETS)
def test_limits_hold_exactly(file_format):
    data, input_spec = SETS[file_format]
    limits = {"frames": 12, "frame_pixels": 1024} if input_spec is IMAGES else {"rows": 20}
    for name, value in {**limits, "upload_bytes": len(data)}.items():
        read_content(data, input_spec, **{name: value})
        assert f"{value - 1:,}" in read_error(
            data, input_spec, kind=LimitError, **{name: value - 1}
        )


def test_a_large_matrix_is_refused():
    for data in (format_table(COVARIANCE), encode_npy(COVARIANCE), json.dumps(COVARIANCE.tolist())):
        read_error(data, MATRICES, kind=LimitError, matrix_size=3)


def test_what_expands_hugely_is_refused_without_the_memory():
    zeros = bytes(2**24)
    bombs = [
        encode_zip({"1.png": zeros}),
        encode_tar({"1.png": zeros}, "gz"),
        gzip.compress(zeros, 1),
    ]
    bombs.append(encode_mat(True, C=np.zeros((1024, 2048))))
    with assert_memory_below(8):
        for bomb in bombs:
            read_error(bomb, kind=LimitError, unpacked_bytes=2**20)


@pytest.mark.parametrize("method", [zipfile.ZIP_DEFLATED, zipfile.ZIP_BZIP2, zipfile.ZIP_LZMA])
def test_a_member_that_understates_its_size_is_not_inflated(method):
    data = bytearray(encode_zip({"1.png": bytes(2**24)}, method))
    struct.pack_into("<I", data, data.index(b"PK\1\2") + 24, 100)
    with assert_memory_below(14):
        assert "damaged" in read_error(bytes(data))


def test_a_huge_image_is_refused_from_its_header():
    png = bytearray(encode_image(FRAMES[0]))
    struct.pack_into(">II", png, 16, 30_000, 30_000)
    struct.pack_into(">I", png, 29, zlib.crc32(png[12:29]))
    bitmap = bytearray(encode_image(FRAMES[0], "BMP"))
    struct.pack_into("<II", bitmap, 18, 30_000, 30_000)
    for data in (png, bitmap):
        assert "pixels" in read_error(bytes(data), kind=LimitError)


def test_an_archive_of_countless_files_is_refused():
    read_error(
        encode_zip({str(number): b"" for number in range(10_001)}), kind=LimitError, frames=10
    )


def test_archives_within_archives_end():
    data = encode_zip(encode_pngs())
    for _ in range(12):
        data = encode_zip({"inner.zip": data})
    assert "too deeply" in read_error(data, kind=LimitError)


def test_frames_are_reduced_as_they_are_decoded():
    large = encode_image(FRAMES[0].repeat(16, 0).repeat(16, 1))
    data = encode_zip({f"{number}.png": large for number in range(200)})
    with assert_memory_below(16):
        assert read_content(data).count == 200


class CancelledReadError(SymNetError):
    pass


class RecordingContext(ReadContext):
    def __init__(self, fail_at=None):
        super().__init__(threads=2)
        self.fail_at, self.checks, self.reserved = fail_at, 0, []

    def check(self):
        self.checks += 1
        if self.fail_at and self.checks >= self.fail_at:
            raise CancelledReadError

    @contextmanager
    def reserve(self, nbytes):
        self.reserved.append(nbytes)
        yield


@pytest.mark.parametrize("file_format", SETS)
def test_memory_is_reserved_once_and_an_interruption_comes_through(file_format):
    data, input_spec = SETS[file_format]
    read_context = RecordingContext()
    read_set(make_source(data), input_spec, [GRAY], None, read_context)
    assert len(read_context.reserved) == 1
    assert read_context.reserved[0] > 0
    for fail_at in {1, read_context.checks // 2 + 1, read_context.checks}:
        with pytest.raises(CancelledReadError):
            read_set(make_source(data), input_spec, [GRAY], None, RecordingContext(fail_at))


def test_threads_keep_the_frames_in_order():
    frames = FRAMES.repeat(4, 1).repeat(4, 2)
    assert_same(read_view(encode_zip(encode_pngs(frames))), FRAMES)
    with pytest.raises(CancelledReadError):
        read_set(
            make_source(encode_zip(encode_pngs(frames))),
            IMAGES,
            [GRAY],
            None,
            RecordingContext(fail_at=14),
        )


def test_an_interruption_ends_a_split():
    batch = make_source(encode_zip({**encode_pngs(directory="a/"), **encode_pngs(directory="b/")}))
    with pytest.raises(CancelledReadError):
        split_sets(batch, IMAGES, None, RecordingContext(fail_at=1))


def test_a_gzip_is_inflated_no_further_than_the_limit():
    message = read_error(gzip.compress(bytes(2**26), 1), kind=LimitError, unpacked_bytes=8 * 2**20)
    assert f"at least {8 * 2**20 + 1024:,} bytes" in message
    assert "damaged" in read_error(gzip.compress(encode_npy(FRAMES))[:-100] + b"\xff" * 4)


class Interruption(BaseException):
    pass


@pytest.mark.parametrize("file_format", SETS)
def test_an_interruption_at_any_access_is_never_swallowed(file_format):
    class InterruptedContext(RecordingContext):
        def check(self):
            self.checks += 1
            if self.checks == self.fail_at:
                raise Interruption

    data, input_spec = SETS[file_format]
    read_set(make_source(data), input_spec, [GRAY], None, complete := RecordingContext())
    for fail_at in range(1, complete.checks + 1, 1 + complete.checks // 25):
        with pytest.raises(Interruption):
            read_set(make_source(data), input_spec, [GRAY], None, InterruptedContext(fail_at))


def encode_huge_hdf5():
    with h5py.File(stream := io.BytesIO(), "w", userblock_size=512) as root:
        root.create_dataset("X", (9000, 9000), "f8", chunks=True, compression="gzip")
    return b"MATLAB 7.3 MAT-file".ljust(512) + stream.getvalue()[512:]


def declare_shape(data, shape):
    return data.replace(struct.pack("<2i", 3, 5), struct.pack("<2i", *shape))


def encode_long_ome():
    description = tifffile.tiffcomment(
        io.BytesIO(encode_tiff(FRAMES, ome=True, metadata={"axes": "TYX"}))
    )
    description = description.replace('SizeT="12"', 'SizeT="100000000"')
    return encode_tiff(FRAMES, description=description, metadata=None)


OVERSIZED = {
    "matlab 4": lambda: declare_shape(
        write_bytes(savemat, {"X": np.ones((3, 5))}, format="4"), (9000, 9000)
    ),
    "matlab 6": lambda: declare_shape(encode_mat(X=np.ones((3, 5))), (9000, 9000)),
    "matlab 6 vector": lambda: declare_shape(encode_mat(X=np.ones((3, 5))), (1, 10**8)),
    "matlab 6 struct": lambda: declare_shape(encode_mat(a={"X": np.ones((3, 5))}), (9000, 9000)),
    "matlab 7": lambda: encode_mat(True, X=np.zeros((3000, 3000), np.uint8)),
    "matlab 7.3": encode_huge_hdf5,
    "ome": encode_long_ome,
}


@pytest.mark.parametrize("file_format", OVERSIZED)
def test_a_declared_size_is_refused_before_it_is_allocated(file_format):
    data = OVERSIZED[file_format]()
    with assert_memory_below(4):
        read_error(data, TABLES, kind=LimitError)


def test_a_tiff_that_lacks_most_of_its_strips_is_refused():
    stream = io.BytesIO(encode_tiff(FRAMES[0], rowsperstrip=1, compression="zlib", metadata=None))
    with tifffile.TiffFile(stream) as tiff:
        tiff.pages.first.tags["ImageLength"].overwrite(3_000_000)
    assert "damaged" in read_error(stream.getvalue())


def test_a_full_temporary_directory_is_not_blamed_on_the_file(monkeypatch):
    monkeypatch.setattr(compressed, "SPOOL_BYTES", 0)
    monkeypatch.setattr(tempfile, "TemporaryFile", lambda: Path("/dev/full").open("wb"))  # noqa: SIM115
    assert "No space left" in read_error(encode_tar(encode_pngs(), "gz"), kind=StorageError)


def test_a_removed_temporary_directory_is_created_again(monkeypatch, tmp_path):
    monkeypatch.setattr(compressed, "SPOOL_BYTES", 0)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "removed"))
    assert_same(read_view(encode_tar(encode_pngs(), "gz")), FRAMES)


def test_a_jpeg_of_countless_scans_is_refused():
    data = encode_image(FRAMES[0], "JPEG", progressive=True)
    last_scan = data[data.rindex(b"\xff\xda") : -2]
    assert "damaged" in read_error(data[:-2] + last_scan * 1000 + data[-2:])
