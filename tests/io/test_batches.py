import json
from dataclasses import replace

import numpy as np
import pytest

from symnet.errors import LimitError
from symnet.io import split_sets
from symnet.io.sources import make_path_source
from symnet.limits import Limits, ReadContext
from tests.io.samples import (
    FRAMES,
    IMAGES,
    MATRICES,
    TABLES,
    assert_same,
    encode_image,
    encode_mat,
    encode_npy,
    encode_pngs,
    encode_tar,
    encode_tiff,
    encode_video,
    encode_zip,
    format_table,
    make_covariance,
    make_recording,
    make_source,
    read_content,
    read_error,
    read_view,
    write_bytes,
    write_tree,
)

COVARIANCES = np.array([make_covariance(seed=seed) for seed in range(3)])
RECORDINGS = np.array([make_recording(seed=seed) for seed in range(3)])


def test_the_sets_in_an_archive_or_a_directory_come_in_order(tmp_path):
    files = {
        **encode_pngs(FRAMES[:2], "all/set1/"),
        **encode_pngs(FRAMES, "all/set1/masks/"),
        "all/set2.mp4": encode_video(FRAMES[:3]),
        "all/set3.tif": encode_tiff(FRAMES[:5]),
        **encode_pngs(FRAMES[:6], "all/set10/"),
        "all/set11.zip": encode_zip(encode_pngs()),
        "all/README.md": b"Five sets.",
        "labels.csv": b"set1,1\n",
    }
    for data in (
        encode_zip(files),
        encode_tar(files, "gz"),
        make_path_source(write_tree(tmp_path, files)),
    ):
        parts = split_sets(make_source(data), IMAGES, "set")
        assert [read_content(part).count for part in parts] == [2, 3, 5, 6, 12]


@pytest.mark.parametrize(
    "data",
    [
        encode_zip({**encode_pngs(directory="cow/"), **encode_pngs(directory="cow/below/")}),
        encode_zip({"cow.tif": encode_tiff(FRAMES), **encode_pngs(directory="masks/")}),
        encode_zip({"1.png": encode_image(FRAMES[0]), "sizes.csv": "1,2\n"}),
        encode_npy(FRAMES),
        encode_npy(np.stack([FRAMES] * 3, -1)),
        encode_video(),
        format_table(COVARIANCES[0]),
        b"PK\3\4 cut short",
    ],
    ids=range(8),
)
def test_one_set_is_itself(data):
    source = make_source(data)
    assert split_sets(source, IMAGES) == [source]


@pytest.mark.parametrize(
    "data",
    [
        COVARIANCES,
        encode_npy(COVARIANCES),
        write_bytes(np.savez, *COVARIANCES),
        write_bytes(np.savez_compressed, covs=COVARIANCES, labels=[1, 2, 3]),
        encode_mat(C=np.moveaxis(COVARIANCES, 0, -1)),
        encode_mat(a=COVARIANCES[0], b=COVARIANCES[1], c=COVARIANCES[2]),
        json.dumps({"matrices": COVARIANCES.tolist()}),
        json.dumps(COVARIANCES.tolist()),
        encode_zip(
            {f"{number}.csv": format_table(matrix) for number, matrix in enumerate(COVARIANCES)}
        ),
    ],
    ids=range(9),
)
def test_an_array_of_many_matrices(data):
    parts = split_sets(make_source(data), MATRICES, "matrix")
    assert_same(
        np.array([read_content(part, MATRICES, "matrix").values for part in parts]), COVARIANCES, 0
    )


def test_an_array_of_many_recordings_or_stacks():
    cells = np.empty(3, object)
    cells[:] = list(RECORDINGS)
    for data in (encode_npy(RECORDINGS), encode_mat(trials=cells)):
        parts = split_sets(make_source(data), TABLES)
        assert_same(np.array([read_content(part, TABLES).values for part in parts]), RECORDINGS, 0)
    first, second = split_sets(make_source(encode_npy(FRAMES.reshape(2, 6, 32, 32))), IMAGES)
    assert_same(np.concatenate([read_view(first), read_view(second)]), FRAMES)


@pytest.mark.parametrize("invalid", [[[1, None], [0, 1]], [[1], [1, 2]], [[1.0]], [], 7, None])
@pytest.mark.parametrize("index", [0, 1])
def test_a_bad_matrix_fails_alone(invalid, index):
    matrices = COVARIANCES.tolist()
    matrices[index] = invalid
    parts = split_sets(make_source(json.dumps({"matrices": matrices})), MATRICES, "matrix")
    assert f"[{index + 1}]" in read_error(parts.pop(index), MATRICES, "matrix")
    assert [read_content(part, MATRICES).values.shape for part in parts] == [(4, 4)] * 2


def test_a_bad_member_fails_alone():
    files = {"a.zip": b"PK\3\4", "b/1.png": b"", "c.mp4": b"\0\1", **encode_pngs(directory="d/")}
    *invalid, valid = split_sets(make_source(encode_zip(files)), IMAGES)
    assert [name in read_error(part) for name, part in zip(files, invalid, strict=False)] == [
        True
    ] * 3
    assert read_content(valid).count == len(FRAMES)


def test_the_limit_on_unpacked_bytes_holds_for_the_whole_batch():
    inner = encode_zip({"a.csv": "1,2\n" * 2000})
    batch = make_source(encode_zip({f"{number}.zip": inner for number in range(3)}))
    with pytest.raises(LimitError):
        split_sets(batch, TABLES, read_context=ReadContext(Limits(unpacked_bytes=20_000)))


def test_a_batch_of_one_set_beside_its_masks():
    data = make_source(
        encode_zip({**encode_pngs(FRAMES, "images/"), **encode_pngs(FRAMES[:2], "masks/")})
    )
    assert [read_content(part).count for part in split_sets(data, IMAGES)] == [len(FRAMES)]


def test_for_a_model_of_loose_photos_each_image_is_a_set():
    files = encode_pngs(FRAMES[:3]) | encode_pngs(FRAMES[3:5], "more/")
    files |= encode_pngs(FRAMES[:1], "masks/")
    parts = split_sets(make_source(encode_zip(files)), replace(IMAGES, length=1))
    assert_same(np.array([read_view(part) for part in parts]), FRAMES[:5, None])
