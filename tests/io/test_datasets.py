import json
import pickle
from dataclasses import asdict

import numpy as np
import polars as pl
import pytest

from symnet.data.contents import FrameSpec, InputSpec
from symnet.errors import LimitError, SymNetError
from symnet.io import discover_entries, infer_input_spec, make_entries, split_sets
from symnet.io.datasets import input_spec as inference
from symnet.io.sources import join_uploads, make_path_source, make_upload_source
from tests.io.samples import (
    COVARIANCE,
    FRAMES,
    RECORDING,
    assert_close,
    assert_same,
    encode_image,
    encode_mat,
    encode_npy,
    encode_pngs,
    encode_tiff,
    encode_video,
    encode_zip,
    format_table,
    make_covariance,
    make_frames,
    make_recording,
    make_source,
    read_content,
    read_error,
    read_view,
    write_bytes,
    write_tree,
)

FEW = FRAMES[:2]
TABLE = format_table(RECORDING)
RECORDINGS = np.array([make_recording(30, seed=seed) for seed in range(6)])
COVARIANCES = np.array([make_covariance(seed=seed) for seed in range(6)])
LABELS = list("aaabbb")


def list_keys(entries):
    return [(entry.label, entry.group, entry.name) for entry in entries]


def infer_from_tables(tmp_path, extend_rows=lambda number, rows: rows, header=None, **options):
    files = {
        f"{label}/{number}.csv": format_table(extend_rows(number, rows), header=header)
        for number, (label, rows) in enumerate(zip(LABELS, RECORDINGS, strict=True))
    }
    return infer_input_spec(discover_entries(write_tree(tmp_path, files)), **options)


def read_values(input_spec, entries):
    return np.array([read_content(entry.source, input_spec).values for entry in entries])


def test_sets_of_every_form_mix_in_natural_order(tmp_path, caplog):
    files = {
        **encode_pngs(FEW, "cow/set10/"),
        **encode_pngs(FEW, "cow/set10/masks/"),
        "cow/set2.tar.gz": encode_zip(encode_pngs(FEW)),
        "cow/set1.mp4": encode_video(),
        "cow/README.txt": "Three cows, 2024.",
        "cow/.DS_Store": b"\0",
        "cafe\u0301/v1.2.npy": encode_npy(FRAMES),
        "cafe\u0301/stack.tif": encode_tiff(FRAMES),
        "stray.zip": encode_zip(encode_pngs(FEW)),
    }
    input_spec, entries = infer_input_spec(discover_entries(write_tree(tmp_path, files)))
    assert list_keys(entries) == [
        *(("café", None, name) for name in ("stack", "v1.2")),
        *(("cow", None, name) for name in ("set1", "set2", "set10")),
    ]
    assert input_spec == InputSpec("images", 400, resolution=32, rate=25, length=12)
    assert [read_content(entry.source).count for entry in entries] == [12, 12, 12, 2, 2]
    assert "stray.zip" in caplog.text


def test_directories_of_sets_are_groups(tmp_path):
    files = {
        **encode_pngs(FEW, "ill/ann/left/"),
        **encode_pngs(FEW, "ill/ann/masks/"),
        **encode_pngs(FEW, "ill/bob/left/"),
        "ill/bob/right.mp4": encode_video(),
        **encode_pngs(FEW, "well/alone/"),
    }
    assert list_keys(discover_entries(write_tree(tmp_path, files))) == [
        ("ill", "ann", "ann-left"),
        ("ill", "bob", "bob-left"),
        ("ill", "bob", "right"),
        ("well", "well/alone", "alone"),
    ]


def test_groups_come_from_a_pattern_or_a_table(tmp_path):
    data = write_tree(tmp_path / "data", {"a/s1_x.csv": TABLE, "b/s2_x.csv": TABLE})
    write_tree(tmp_path, {"groups.csv": "file;subject;age\nb/s2_x.csv;2;40\ns1_x;1;30\n"})
    write_tree(tmp_path, {"column.txt": "1\n2\n", "short.csv": "s1_x,1\n"})
    for groups in (
        r"s(\d)",
        r"\d",
        make_path_source(tmp_path / "groups.csv"),
        make_path_source(tmp_path / "column.txt"),
    ):
        assert [entry.group for entry in discover_entries(data, groups=groups)] == ["1", "2"]
    for groups in ("s1", make_path_source(tmp_path / "short.csv")):
        with pytest.raises(SymNetError, match="b/s2_x"):
            discover_entries(data, groups=groups)
    with pytest.raises(SymNetError, match="regular expression"):
        discover_entries(data, groups="(")


def test_sets_without_labels(tmp_path):
    files = {**encode_pngs(FEW, "one/"), "two.mp4": encode_video(), "two.tif": encode_tiff(FRAMES)}
    found = discover_entries(write_tree(tmp_path, files), labeled=False)
    assert list_keys(found) == [("", None, name) for name in ("one", "two.mp4", "two.tif")]


def test_a_malformed_data_directory_is_refused(tmp_path):
    with pytest.raises(SymNetError, match="no sets"):
        discover_entries(tmp_path)
    with pytest.raises(SymNetError, match="does not exist"):
        discover_entries(tmp_path / "nothing")


@pytest.mark.parametrize(
    "labels",
    [
        "\n".join("111222"),
        "1,1,1,2,2,2",
        "id,label,note\n" + "".join(f"{n},{label},x\n" for n, label in enumerate("111222")),
        ",0\n" + "".join(f"{n},{label}\n" for n, label in enumerate("111222")),
        "movement\n" + "\n".join("111222"),
        write_bytes(np.savetxt, [1, 1, 1, 2, 2, 2]),
        json.dumps([1, 1, 1, 2, 2, 2]),
        encode_npy(np.repeat([1.0, 2.0], 3)),
        write_bytes(np.savez, X=COVARIANCES, y=list("111222")),
        encode_mat(labels=np.repeat([1, 2], 3)),
        encode_mat(labels=np.array(list("111222"), object)),
    ],
    ids=range(11),
)
def test_one_array_with_a_file_of_labels(tmp_path, labels):
    write_tree(
        tmp_path, {"all": write_bytes(np.savez, X=COVARIANCES, y=np.arange(6)), "labels": labels}
    )
    input_spec, entries = infer_input_spec(
        discover_entries(tmp_path / "all", labels=tmp_path / "labels")
    )
    assert [entry.label for entry in entries] == list("111222")
    assert input_spec.kind == "matrices"
    assert_same(read_values(input_spec, entries), COVARIANCES, 0)


def test_an_array_needs_one_label_for_each_set(tmp_path):
    write_tree(tmp_path, {"all.npy": encode_npy(COVARIANCES), "labels": "a\nb\n"})
    with pytest.raises(SymNetError, match="labels="):
        discover_entries(tmp_path / "all.npy")
    with pytest.raises(SymNetError, match="6 sets but 2 labels"):
        discover_entries(tmp_path / "all.npy", labels=tmp_path / "labels")


@pytest.mark.parametrize("many", [COVARIANCES, RECORDINGS])
def test_an_array_in_a_class_directory_is_many_sets(tmp_path, many):
    write_tree(tmp_path, {"a/trials.npy": encode_npy(many[:2]), "b/x.json": str(many[2:].tolist())})
    input_spec, entries = infer_input_spec(discover_entries(tmp_path))
    assert [entry.name for entry in entries][:3] == ["trials-1", "trials-2", "x-1"]
    assert_same(read_values(input_spec, pickle.loads(pickle.dumps(entries))), many, 0)


def test_wide_recordings_need_a_layout():
    entries = make_entries(RECORDINGS.transpose(0, 2, 1), LABELS)
    with pytest.raises(SymNetError, match="layout"):
        infer_input_spec(entries)
    assert infer_input_spec(entries, layout="time-first")[0].width == 30
    input_spec, entries = infer_input_spec(entries, layout="channels-first")
    assert_same(read_values(input_spec, entries), RECORDINGS, 0)
    for probe in (RECORDING.T, RECORDING):
        assert_same(read_content(probe, input_spec).values, RECORDING, 0)


CLOCKS = {
    "counter": np.arange(30),
    "rounded seconds": (np.arange(30) / 30).round(3),
    "uneven epoch": 1.7e9 + np.random.default_rng(0).uniform(0, 1, 30).cumsum(),
}


@pytest.mark.parametrize("clock", CLOCKS)
@pytest.mark.parametrize("header", [None, "Zeit,a,b,c,d", "timestamp,a,b,c,d"])
def test_time_is_not_a_channel(tmp_path, clock, header):
    input_spec, entries = infer_from_tables(
        tmp_path, lambda n, rows: np.c_[CLOCKS[clock] + n, rows], header
    )
    assert input_spec.columns == (tuple("abcd") if header else None)
    assert_same(read_values(input_spec, entries), RECORDINGS, 0)
    assert_same(read_content(TABLE, input_spec).values, RECORDING, 0)


def test_a_channel_that_rises_is_a_channel(tmp_path):
    short = infer_from_tables(tmp_path / "short", lambda n, rows: np.sort(rows[:5], axis=0))
    named = infer_from_tables(
        tmp_path / "named", lambda n, rows: abs(rows).cumsum(0), "distance,a,b,c"
    )
    assert short[0].width == named[0].width == 4


@pytest.mark.parametrize("make_label", [int, "person{}".format])
def test_a_label_column_is_refused_until_columns_are_chosen(tmp_path, make_label):
    def extend_rows(number, rows):
        return [[make_label(number // 3), *row] for row in rows]

    with pytest.raises(SymNetError, match="subject"):
        infer_from_tables(tmp_path, extend_rows, "subject,a,b,c,d")
    input_spec, entries = infer_from_tables(
        tmp_path, extend_rows, "subject,a,b,c,d", columns=["d", "2"]
    )
    assert json.loads(json.dumps(asdict(input_spec)))["columns"] == ["d", "a"]
    assert_same(read_values(input_spec, entries), RECORDINGS[..., [3, 0]], 0)
    for probe in (format_table(extend_rows(9, RECORDING)), RECORDING[:, [3, 0]]):
        assert_same(read_content(probe, input_spec).values, RECORDING[:, [3, 0]], 0)
    with pytest.raises(SymNetError, match="missing"):
        infer_from_tables(tmp_path, extend_rows, "subject,a,b,c,d", columns=["e"])


def test_a_mix_of_kinds_is_refused_with_names(tmp_path):
    files = {
        "a/run.csv": TABLE,
        "a/cov.csv": format_table(COVARIANCE),
        **encode_pngs(FEW, "b/cow/"),
    }
    with pytest.raises(SymNetError, match=r"cov\.csv.*run\.csv.*cow"):
        infer_input_spec(discover_entries(write_tree(tmp_path, files)))


def test_a_set_of_another_kind_outside_the_sample_is_refused_when_read(monkeypatch):
    monkeypatch.setattr(inference, "SAMPLE_SETS", 2)
    input_spec, entries = infer_input_spec(
        make_entries([*COVARIANCES, *COVARIANCES, RECORDING], "a" * 13)
    )
    assert "set 13" in read_error(entries[-1].source, input_spec)


def test_damaged_sets_are_left_for_reading_to_name(tmp_path):
    files = {
        **encode_pngs(FEW, "a/good/"),
        "a/bad/1.png": encode_image(FRAMES[0])[:20],
        "a/cut.mp4": b"\0\1",
    }
    input_spec, (invalid, cut, valid) = infer_input_spec(
        discover_entries(write_tree(tmp_path, files))
    )
    assert "1.png" in read_error(invalid.source, input_spec)
    assert "cut.mp4" in read_error(cut.source, input_spec)
    assert read_content(valid.source, input_spec).count == 2


def test_proportions_are_kept_when_nearly_all_sets_share_them():
    wide = make_frames(2, 18, 32)
    input_spec, _ = infer_input_spec(make_entries([wide] * 19 + [FEW], "a" * 20))
    assert (input_spec.aspect, input_spec.fit) == (32 / 18, "crop")


def test_sets_in_memory_or_at_paths(tmp_path):
    write_tree(tmp_path, encode_pngs(FEW))
    sets = [FEW, tmp_path, sorted(tmp_path.iterdir())]
    entries = make_entries(sets, np.array([1, 1, 2]), groups="xyz")
    assert list_keys(entries) == [("1", "x", "1"), ("1", "y", "2"), ("2", "z", "3")]
    assert [read_content(entry.source).count for entry in entries] == [2, 2, 2]


def make_skeleton(speed):
    random = np.random.default_rng(0)
    return random.normal(size=(5, 3)) + random.normal(0, speed, (12, 5, 3)).cumsum(axis=0)


def test_skeletons_are_one_recording_each_though_some_move_fast(tmp_path):
    files = {
        f"{c}/{speed}.npy": encode_npy(make_skeleton(speed))
        for c in "ab"
        for speed in (0.01, 0.02, 0.4)
    }
    input_spec, entries = infer_input_spec(discover_entries(write_tree(tmp_path, files)))
    assert (input_spec.kind, input_spec.width, len(entries)) == ("tables", 15, 6)
    (probe,) = split_sets(make_source(encode_npy(make_skeleton(1))), input_spec)
    assert_same(read_content(probe, input_spec).values, make_skeleton(1).reshape(12, 15), 0)
    assert len(discover_entries(tmp_path, layout="time-first")) == 6 * 12


def test_arrays_of_trials_are_not_skeletons(tmp_path):
    trials = np.random.default_rng(0).normal(size=(7, 30, 3)).cumsum(axis=1)
    files = {
        "a/1.npy": encode_npy(trials),
        "a/2.npy": encode_npy(trials),
        "b/alike.npy": encode_npy(make_skeleton(0.01)),
    }
    assert len(discover_entries(write_tree(tmp_path, files))) == 7 + 7 + 12


def test_one_table_is_not_a_list_of_sets():
    for sets in (pl.DataFrame(RECORDING), dict.fromkeys("abcd", RECORDING), "path"):
        with pytest.raises(SymNetError, match="one item for each set"):
            make_entries(sets, LABELS)


def test_groups_in_memory():
    entries = make_entries([RECORDING] * 2, "ab", pl.DataFrame({"subject": [1, 2]}))
    assert [entry.group for entry in entries] == ["1", "2"]
    with pytest.raises(SymNetError, match="group of set 2"):
        make_entries([RECORDING] * 2, "ab", [1, np.nan])


def test_what_goes_with_the_sets_is_left_out_with_a_warning(tmp_path, caplog):
    files = {
        **encode_pngs(FEW, "a/masks/"),
        "a/one.mp4": encode_video(),
        "a/one.srt": "1\n00:00:01,000 --> 00:00:02,000\nHello\n",
        "a/two/clip.mp4": encode_video(),
        "a/two/times.csv": format_table(RECORDING),
        "a/zoo/overview.png": encode_image(FRAMES[0]),
        **encode_pngs(FEW, "a/zoo/hidden/"),
    }
    assert [entry.name for entry in discover_entries(write_tree(tmp_path, files))] == [
        "one",
        "clip",
        "zoo",
    ]
    assert all(name in caplog.text for name in ("masks", "one.srt", "times.csv", "hidden"))


def test_splits_are_not_classes(tmp_path):
    write_tree(tmp_path, {**encode_pngs(FEW, "train/cow/1/"), **encode_pngs(FEW, "test/cow/2/")})
    with pytest.raises(SymNetError, match="splits"):
        discover_entries(tmp_path)


def test_plots_beside_their_tables_are_left_out(tmp_path):
    files = {f"a/{n}.csv": format_table(RECORDING) for n in (1, 2)} | encode_pngs(FEW, "a/")
    assert [entry.name for entry in discover_entries(write_tree(tmp_path, files))] == ["1", "2"]


def test_each_array_of_an_npz_file_takes_a_label(tmp_path):
    write_tree(tmp_path, {"X": write_bytes(np.savez, *[RECORDING] * 6), "y": "\n".join(LABELS)})
    assert [
        entry.label for entry in discover_entries(tmp_path / "X", labels=tmp_path / "y")
    ] == LABELS


def test_a_minority_of_portrait_sets_does_not_crop_the_wide_ones():
    wide, portrait = make_frames(2, 16, 48), make_frames(2, 48, 16)
    input_spec, _ = infer_input_spec(make_entries([wide] * 24 + [portrait] * 3, "a" * 27))
    expected = wide.reshape(2, 16, 16, 3).mean(axis=3)
    assert_same(read_view(wide, FrameSpec(16), input_spec), expected)
    assert_same(read_view(wide.swapaxes(1, 2), FrameSpec(16), input_spec), expected.swapaxes(1, 2))


def test_the_typical_frame_count_includes_frames_that_were_not_sampled(tmp_path):
    files = encode_pngs(directory="a/1/") | {"a/1/1_mask.png": encode_image(FEW[0])}
    files["a/2.zip"] = encode_zip(encode_pngs())
    input_spec, _ = infer_input_spec(discover_entries(write_tree(tmp_path, files)))
    assert (input_spec.length, input_spec.rate) == (12, None)


def test_loose_photos_are_sets_of_one_frame(tmp_path, caplog):
    photos = {f"cow/{n}.jpg": encode_image(FRAMES[n], "JPEG", quality=95) for n in range(3)}
    extras = {"cow/0.txt": "0 0.5 0.5 0.2 0.2\n", "cow/1_mask.png": encode_image(FEW[0] > 99)}
    extras["cow/sizes.csv"] = TABLE
    files = photos | extras | {"dog/only.png": encode_image(FRAMES[3])}
    input_spec, entries = infer_input_spec(discover_entries(write_tree(tmp_path, files)))
    assert list_keys(entries) == [*(("cow", None, name) for name in "012"), ("dog", None, "only")]
    assert (input_spec.kind, input_spec.length) == ("images", 1)
    assert_close(np.concatenate([read_view(entry.source) for entry in entries]), FRAMES[:4])
    assert all(name in caplog.text for name in extras)


def test_a_few_images_among_recordings_are_left_out(tmp_path, caplog):
    files = {f"a/run{n}.csv": TABLE for n in range(3)} | encode_pngs(FEW, "a/")
    assert len(discover_entries(write_tree(tmp_path, files))) == 3
    assert "1.png" in caplog.text


def test_uploaded_files_are_a_data_set():
    files = encode_pngs(FEW, "data/a/x/") | encode_pngs(FEW, "data/b/y/")
    uploads = join_uploads([make_upload_source(name, data) for name, data in files.items()])
    for data in (uploads, make_upload_source("", encode_zip(files))):
        entries = discover_entries(data, groups=make_upload_source("groups", b"x,p\ny,q\n"))
        assert list_keys(entries) == [("a", "p", "x"), ("b", "q", "y")]


def test_discovery_obeys_the_limits_in_the_environment(tmp_path, monkeypatch):
    write_tree(tmp_path, {"data.zip": encode_zip({"a/1.csv": TABLE, "b/1.csv": TABLE})})
    monkeypatch.setenv("SYMNET_MAX_UNPACKED_BYTES", str(2 * len(TABLE) - 1))
    with pytest.raises(LimitError, match="SYMNET_MAX_UNPACKED_BYTES"):
        discover_entries(tmp_path / "data.zip")
    monkeypatch.setenv("SYMNET_MAX_UNPACKED_BYTES", str(2 * len(TABLE)))
    assert len(discover_entries(tmp_path / "data.zip")) == 2
