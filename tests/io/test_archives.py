import gzip
import io
import pickle
import struct
import zipfile
import zlib
from compression import zstd

import inflate64
import pytest

from symnet.data.contents import SkippedEntry
from symnet.io import split_sets
from symnet.io.readers import compressed
from symnet.io.readers import zip as archives
from symnet.io.sources import join_uploads, make_path_source, make_upload_source
from tests.io.samples import (
    FRAMES,
    IMAGES,
    RECORDING,
    TABLES,
    assert_same,
    encode_animation,
    encode_image,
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
    write_tree,
)

FILES = dict(sorted(encode_pngs().items()))


def encode_deflate64(monkeypatch):
    class Deflater:
        def __init__(self):
            deflater = inflate64.Deflater()
            self.compress, self.flush = deflater.deflate, deflater.flush

    monkeypatch.setattr(zipfile, "_check_compression", lambda method: None)
    monkeypatch.setattr(zipfile, "_get_compressor", lambda *_: Deflater())
    return encode_zip(FILES, 9)


def encode_zip64(monkeypatch):
    monkeypatch.setattr(zipfile, "ZIP64_LIMIT", 10)
    return encode_zip(FILES)


ARCHIVES = {
    "deflate": lambda _: encode_zip(FILES),
    "stored": lambda _: encode_zip(FILES, zipfile.ZIP_STORED),
    "bzip2": lambda _: encode_zip(FILES, zipfile.ZIP_BZIP2),
    "lzma": lambda _: encode_zip(FILES, zipfile.ZIP_LZMA),
    "deflate64": encode_deflate64,
    "zip64": encode_zip64,
    "tar": lambda _: encode_tar(FILES),
    "tar.gz": lambda _: encode_tar(encode_pngs(directory="./cow/"), "gz"),
    "tar.bz2": lambda _: encode_tar(FILES, "bz2"),
    "tar.xz": lambda _: encode_tar(FILES, "xz"),
    "zstd member": lambda _: encode_zip(FILES, zipfile.ZIP_ZSTANDARD),
    "tar.zst": lambda _: zstd.compress(encode_tar(FILES)),
    "in directories": lambda _: encode_zip(encode_pngs(directory="a/Kuh größe 牛/IMG ")),
    "in another": lambda _: encode_zip({"inner.zip": encode_zip(FILES)}),
    "a stack": lambda _: encode_zip({"stack.tif": encode_tiff(FRAMES)}),
    "macos": lambda _: encode_zip(
        {**encode_pngs(directory="cow/"), "__MACOSX/cow/._1.png": b"\0\5", "cow/.DS_Store": b"\0"}
    ),
    "windows": lambda _: encode_zip(
        {**encode_pngs(directory="cow\\"), "cow\\Thumbs.db": b"\xd0", "cow\\desktop.ini": b"[a]"}
    ),
}


@pytest.mark.parametrize("file_format", ARCHIVES)
@pytest.mark.parametrize("large", [False, True])
def test_every_archive_gives_the_frames_in_natural_order(file_format, large, monkeypatch):
    if large:
        for module, name in (archives, "MAX_CACHED_BYTES"), (archives, "SPOOL_BYTES"):
            monkeypatch.setattr(module, name, 0)
        monkeypatch.setattr(compressed, "SPOOL_BYTES", 0)
    data = ARCHIVES[file_format](monkeypatch)
    assert_same(read_view(data), FRAMES)
    assert read_content(data).skipped == ()


def test_every_source_reads_alike_and_can_be_pickled(tmp_path):
    write_tree(tmp_path, {**encode_pngs(directory="cow/"), "cow.zip": encode_zip(FILES)})
    for source in (
        make_path_source(tmp_path / "cow"),
        make_path_source(tmp_path / "cow.zip"),
        make_upload_source("", io.BytesIO(encode_zip(FILES))),
        join_uploads([make_upload_source(name, io.BytesIO(data)) for name, data in FILES.items()]),
        join_uploads([make_upload_source("", data) for data in encode_pngs().values()]),
        join_uploads([make_upload_source("cow.zip", encode_zip(FILES))]),
    ):
        assert_same(read_view(source), FRAMES)
        assert_same(read_view(pickle.loads(pickle.dumps(source))), FRAMES)


def test_deeper_directories_and_other_files_are_listed():
    extras = {"cow/notes.txt": "Seen at 10.", "cow/preview.gif": encode_animation(FRAMES, "GIF")}
    content = read_content(
        encode_zip(
            {**encode_pngs(directory="cow/"), **encode_pngs(FRAMES[:3], "cow/maps/"), **extras}
        )
    )
    assert content.count == len(FRAMES)
    assert set(content.skipped) == {
        SkippedEntry("cow/maps/", "3 images in a subfolder"),
        *(SkippedEntry(name, "not part of the set") for name in extras),
    }


def test_an_archive_of_one_table_is_that_table():
    table = format_table(RECORDING).encode()
    beside = {"a/run.csv": table, "README.txt": b"Run 1, 2024.", "a/meta.json": b'{"rate": 250}'}
    for data in (encode_zip(beside), gzip.compress(table)):
        assert_same(read_content(data, TABLES).values, RECORDING)


def test_a_clip_is_not_taken_for_its_cover():
    assert (
        read_content(
            encode_zip({"clip.mp4": encode_video(), "cover.png": encode_image(FRAMES[0])})
        ).count
        == 12
    )


@pytest.mark.parametrize(
    "files",
    [
        {**encode_pngs(directory="first/"), **encode_pngs(directory="second/")},
        {"first.tif": encode_tiff(FRAMES), "second.tif": encode_tiff(FRAMES)},
        {"first.mp4": encode_video(), "second.mp4": encode_video()},
        {"first.csv": format_table(RECORDING), "second.csv": format_table(RECORDING)},
    ],
)
def test_several_sets_are_pointed_to_the_batch_route(files):
    message = read_error(encode_zip(files))
    assert all(word in message for word in ("first", "second", "batch"))


@pytest.mark.parametrize("remainder", [b"", bytes(200), b"<html>404</html>", FILES["7.png"][:90]])
def test_a_damaged_frame_is_refused_by_name(remainder):
    assert "7.png" in read_error(encode_zip({**FILES, "7.png": remainder}))


def test_all_damaged_frames_are_named_at_once():
    message = read_error(encode_zip({**FILES, "3.png": FILES["3.png"][:90], "7.png": b""}))
    assert all(name in message for name in ("3.png", "7.png"))


def test_damaged_archives_are_refused():
    assert "empty" in read_error(encode_zip({}))
    assert "empty" in read_error(b"")
    for data in (encode_zip(FILES), encode_tar(FILES), encode_tar(FILES, "gz")):
        assert "damaged" in read_error(data[: len(data) // 2])
    stored = encode_zip({"a.csv": format_table(RECORDING)}, zipfile.ZIP_STORED)
    assert "damaged" in read_error(stored.replace(b"0.12573", b"0.92573"), TABLES)


def test_an_encrypted_archive_is_refused():
    data = bytearray(encode_zip(FILES))
    struct.pack_into("<H", data, data.index(b"PK\1\2") + 8, 1)
    assert "password" in read_error(bytes(data))


def test_a_missing_path_is_refused(tmp_path):
    assert "does not exist" in read_error(make_path_source(tmp_path / "nothing.zip"))


def test_a_link_back_up_is_not_followed(tmp_path):
    write_tree(tmp_path, FILES)
    (tmp_path / "again").symlink_to(tmp_path)
    assert read_content(make_path_source(tmp_path)).count == len(FRAMES)


@pytest.mark.parametrize("mask", ["1_mask.png", "mask_1.png", "1-seg.png"])
def test_masks_among_the_frames_are_left_out(mask):
    content = read_content(
        encode_zip({**encode_pngs(FRAMES[:2]), mask: encode_image(FRAMES[0] > 99)})
    )
    assert (content.count, [part.name for part in content.skipped]) == (2, [mask])
    assert (
        read_content(encode_zip({f"{n}_mask.png": encode_image(FRAMES[n]) for n in (0, 1)})).count
        == 2
    )


@pytest.mark.parametrize("has_unicode_path", [True, False])
def test_legacy_encoded_directories_stay_apart(has_unicode_path):
    members, legacy_names = {}, {}
    for placeholder, directory in ("@@@", "кот"), ("$$$", "пёс"):
        legacy_names[placeholder.encode() + b"/"] = directory.encode("cp866") + b"/"
        for name, data in encode_pngs(FRAMES[:2]).items():
            info, path = zipfile.ZipInfo(f"{placeholder}/{name}"), f"{directory}/{name}"
            field = struct.pack("<BI", 1, zlib.crc32(path.encode("cp866"))) + path.encode()
            info.extra = struct.pack("<HH", 0x7075, len(field)) + field if has_unicode_path else b""
            members[info] = data
    archive = encode_zip(members)
    for placeholder, legacy_name in legacy_names.items():
        archive = archive.replace(placeholder, legacy_name)
    parts = split_sets(make_source(archive), IMAGES)
    assert [read_content(part).count for part in parts] == [2, 2]
    assert not has_unicode_path or [part.base_name for part in parts] == ["кот", "пёс"]
