import json

import h5py
import numpy as np
import pytest

from symnet.data.contents import InputSpec
from symnet.io import infer_input_spec, make_entries
from tests.io.samples import (
    COVARIANCE,
    MATRICES,
    assert_same,
    encode_mat,
    encode_npy,
    encode_zip,
    format_table,
    make_covariance,
    make_source,
    read_content,
    read_error,
    write_bytes,
)

ROWS = COVARIANCE.tolist()
BODY = json.dumps({"matrix": ROWS})


def format_labeled(names, matrix=COVARIANCE):
    rows = [[name, *row] for name, row in zip(names, matrix, strict=True)]
    return format_table(rows, header="," + ",".join(names))


def encode_mat73(fill_file):
    def write_file(stream):
        with h5py.File(stream, "w", userblock_size=512) as root:
            fill_file(root)

    return b"MATLAB 7.3 MAT-file".ljust(512) + write_bytes(write_file)[512:]


def replace_entry(row, column, value):
    rows = COVARIANCE.tolist()
    rows[row][column] = value
    return json.dumps({"matrix": rows})


FORMS = {
    "json": BODY,
    "bare": json.dumps(ROWS, indent=2),
    "byte order mark": "\ufeff" + BODY,
    "utf-16": BODY.encode("utf-16"),
    "other keys": json.dumps({"id": [1], "matrix": ROWS}),
    "quoted numbers": json.dumps([list(map(str, row)) for row in ROWS]),
    "batch of one": json.dumps({"matrices": [ROWS]}),
    "rounded unevenly": replace_entry(0, 1, round(ROWS[0][1], 6)),
    "csv": format_table(ROWS),
    "savetxt": write_bytes(np.savetxt, COVARIANCE, header="covariance of trial 300"),
    "pandas": format_labeled("abcd"),
    "pandas, numbered": format_labeled("0123"),
    "numbered rows": format_table(np.c_[1:5, COVARIANCE]),
    "npy": encode_npy(COVARIANCE.astype(np.float32)),
    "npz": write_bytes(np.savez, cov=COVARIANCE, mixing=np.ones((4, 9))),
    "mat": encode_mat(C=COVARIANCE, rate=250, name="trial"),
    "mat 7.3": encode_mat73(lambda root: root.create_dataset("C", data=COVARIANCE)),
    "zip": encode_zip({"trial.json": BODY}),
}


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("role", ["matrix", None])
def test_every_form_gives_the_same_matrix(form, role):
    values = read_content(FORMS[form], MATRICES, role).values
    assert_same(values, COVARIANCE, 1e-6)
    assert np.array_equal(values, values.T)


REVERSED = COVARIANCE[::-1, ::-1]
REORDERED = {
    "rows and columns": format_labeled("dcba", REVERSED),
    "a header alone": format_table(REVERSED, header="d,c,b,a"),
    "row labels alone": format_labeled("dcba", REVERSED).partition("\n")[2],
    "rows in another order": format_labeled("dcba", COVARIANCE[::-1]).replace("d,c,b,a", "a,b,c,d"),
    "json with names": json.dumps({"channels": [*"dcba"], "matrix": REVERSED.tolist()}),
    "json by column": json.dumps(
        {"dcba"[i]: dict(zip("abcd", COVARIANCE[3 - i], strict=True)) for i in range(4)}
    ),
}


@pytest.mark.parametrize("form", REORDERED)
def test_named_channels_are_put_in_the_models_order(form):
    matrix = read_content(REORDERED[form], InputSpec("matrices", 4, tuple("abcd")))
    assert_same(matrix.values, COVARIANCE, 1e-15)
    assert "Reordered" in matrix.warnings[0]


@pytest.mark.parametrize("form", REORDERED)
def test_training_matches_matrices_by_name(form):
    sources = map(make_source, [format_labeled("abcd"), format_labeled("abcd"), REORDERED[form]])
    input_spec, entries = infer_input_spec(make_entries(list(sources), "aab"))
    assert_same(read_content(entries[2].source, input_spec).values, COVARIANCE, 1e-15)


@pytest.mark.parametrize("unit", [1e-26, 1, 1e20])
@pytest.mark.parametrize("size", [22, 400])
def test_singular_and_rounded_matrices_pass_in_any_unit(unit, size):
    singular = make_covariance(size, steps=5)
    digits = np.array([float(f"{value:.3g}") for value in singular.flat]).reshape(size, size)
    for matrix in (singular, singular.round(3), digits):
        assert_same(
            read_content(matrix * unit, InputSpec("matrices", size)).values / unit, matrix, 1e-9
        )
    indefinite = singular - 0.01 * singular.trace() * np.eye(size) / size**0.5
    assert "eigenvalue" in read_error(indefinite * unit, InputSpec("matrices", size))


@pytest.mark.parametrize(
    ("data", "words"),
    [
        (replace_entry(1, 2, float("nan")), "row 2, column 3"),
        (replace_entry(1, 2, None), "null"),
        (replace_entry(1, 2, "secret"), "row 2, column 3"),
        (replace_entry(1, 2, 10**400), "row 2, column 3"),
        (replace_entry(1, 2, [1, 2]), "row 2, column 3"),
        (replace_entry(1, 2, 0.9), "not symmetric"),
        (replace_entry(1, 1, -1), "eigenvalue"),
        (json.dumps([*ROWS[:3], ROWS[3][:3]]), "row 4 has 3"),
        (json.dumps([ROWS[0], ROWS[1][:3], [*ROWS[2], 0], ROWS[3]]), "row 2 has 3"),
        (json.dumps(ROWS[:3]), "square 4×4"),
        (np.eye(5), "square 4×4"),
        (np.triu(COVARIANCE), "not symmetric"),
        (np.zeros((4, 4)), "zeros"),
        (np.ones((4, 4)) * 2 - np.eye(4), "eigenvalue"),
        (BODY[:-9], "line 1"),
        ('{"secret": 1}', '"matrix"'),
        ('{"matrix": []}', "empty"),
        ("[" * 100_000 + "]" * 100_000, "nested"),
        (encode_mat(A=COVARIANCE, B=COVARIANCE), "several"),
        (encode_mat(C=COVARIANCE + 1j), "complex"),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "file",
)
def test_what_is_no_covariance_is_refused(data, words):
    message = read_error(data, MATRICES, "matrix")
    assert words in message
    assert "secret" not in message


def test_a_body_that_says_matrix_is_never_a_set():
    body = json.dumps({"matrix": ROWS[:3]})
    assert "square" in read_error(body, MATRICES)
    assert "/covariance" in read_error(body, MATRICES, "set")


def test_a_matlab_file_never_leads_to_another_file(tmp_path):
    other = tmp_path / "other.bin"
    other.write_bytes(COVARIANCE.tobytes())

    def fill_file(root):
        root.create_dataset("C", (4, 4), "f8", external=[(other, 0, COVARIANCE.nbytes)])

    assert "no full, numeric matrix" in read_error(encode_mat73(fill_file), MATRICES)
