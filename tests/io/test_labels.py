"""Files of labels and groups, as people's programs write them."""

import json

import numpy as np
import polars as pl
import pytest

from symnet.errors import SymNetError
from symnet.io.datasets.labels import make_group_finder, read_labels
from symnet.io.sources import make_path_source
from tests.io.samples import (
    encode_mat,
    encode_npy,
    encode_workbook,
    format_table,
    write_bytes,
    write_tree,
)

LABELS = ["Target", "Other", "Other", "Target"]
ROWS = [[f"s{number}", label] for number, label in enumerate(LABELS)]
LABEL_FILES = {
    "a class named like a header": format_table(ROWS),
    "a header named like a class": format_table(ROWS, header="set,Target"),
    "spaces": format_table(ROWS, " "),
    "one line": " ".join(LABELS),
    "R": format_table([[f'"{name}"', f'"{label}"'] for name, label in ROWS], " ", '"label"'),
    "title": format_table(ROWS, ";", "sep=;\nStudy 4\nset;label"),
    "title as wide as the table": format_table(ROWS, header="Study 4,\n,\nset,label"),
    "title and an unknown header": format_table(ROWS, header="Study 4, May\nclip,movement"),
    "title above one column": "\n".join(["Study 4", "", "label", *LABELS]),
    "units and a total": format_table([["", "-"], *ROWS, ["Total", ""]], header="set,label"),
    "a quoted line break": format_table([['"a\nb"', x] for x in LABELS], header="note,label"),
    "titled workbook": encode_workbook([["Labels"], [], ["set", "label"], *ROWS]),
    "Parquet": write_bytes(pl.DataFrame({"label": LABELS, "age": range(4)}).write_parquet),
    "workbook": encode_workbook([["set", "label"], *ROWS]),
    "characters in MATLAB": encode_mat(X=np.ones((4, 3, 3)), y=LABELS),
    "under a key": json.dumps({"labels": LABELS, "rate": 250}),
    "by name": json.dumps(dict(ROWS)),
    "records": json.dumps([{"label": label, "set": name} for name, label in ROWS]),
}


@pytest.mark.parametrize("form", LABEL_FILES)
def test_label_files(tmp_path, form):
    assert (
        read_labels(make_path_source(write_tree(tmp_path, {"y": LABEL_FILES[form]}) / "y"), 4)
        == LABELS
    )


def test_labels_of_several_words_stay_whole(tmp_path):
    labels = ["left hand", "right hand"] * 2
    assert (
        read_labels(make_path_source(write_tree(tmp_path, {"y": "\n".join(labels)}) / "y"), 4)
        == labels
    )


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (format_table(np.eye(4, dtype=int)), "one-hot"),
        (encode_npy(np.eye(4)), "one-hot"),
        (encode_npy([1, 2, np.nan, 1]), "entry 3"),
        ("[1, 2, null, 1]", "entry 3"),
        (encode_mat(X=np.ones((4, 3, 3))), "holds sets"),
        ("café\ncafè\ncafé\ncafè".encode("cp1252"), "UTF-8"),
    ],
    ids=range(6),
)
def test_labels_that_would_be_misread_are_refused(tmp_path, data, cause):
    with pytest.raises(SymNetError, match=cause):
        read_labels(make_path_source(write_tree(tmp_path, {"y": data}) / "y"), 4)


@pytest.mark.parametrize(
    "table",
    [
        "subject,file\nq,b/x.csv\np,a/x.csv\n",
        ",class,set,subject\n0,b,x,q\n1,a,x,p\n",
        ",label,subject\n0,a,p\n1,b,q\n",
        "Details,,Values\nfile,subject,age\n,,years\nb/x,q,30\na/x,p,40\nTotal,,70\n",
        "name,age,subject\nb/x,30,q\na/x,40,p\n",
        json.dumps({"b/x": "q", "a/x": "p"}),
    ],
)
def test_the_columns_of_a_table_of_groups_are_found_by_name(tmp_path, table):
    find = make_group_finder(
        make_path_source(write_tree(tmp_path, {"groups": table}) / "groups"), 2
    )
    assert [find(0, "a", "x"), find(1, "b", "x")] == ["p", "q"]
