"""Whatever the input, reading ends in a valid result or in one of our errors."""

import json

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

from symnet.data.contents import InputSpec
from symnet.io import read_set
from tests.io.fuzzing import SEEDS, assert_valid_outcome
from tests.io.samples import (
    encode_npy,
    encode_zip,
    format_table,
    make_source,
)

pytestmark = pytest.mark.filterwarnings("ignore:::PIL", "error::RuntimeWarning:symnet")

quick_settings = settings(
    max_examples=150,
    derandomize=True,
    database=None,
    deadline=None,
    suppress_health_check=list(HealthCheck),
)
SAMPLES = {f"{name} {index}": data for name in SEEDS for index, data in enumerate(SEEDS[name])}
CELLS = st.sampled_from(
    [
        "",
        " ",
        *["a", "b", "time", "0", "1", "2", "-1.5", "2,5", "1e308", "nan", '"', "#", "²", "1,000"],
    ]
)
JSON = st.recursive(
    st.none() | st.booleans() | st.integers(-2, 2) | st.floats() | CELLS,
    lambda inner: (
        st.lists(inner, max_size=4)
        | st.dictionaries(st.sampled_from(["matrix", "matrices", "columns", "data", "a"]), inner)
    ),
    max_leaves=20,
)
ARRAYS = arrays.arrays(
    st.sampled_from(["?", "u1", ">u2", "i8", "f2", "f4", "f8", "c8", "U2", "M8[s]"]).map(np.dtype),
    arrays.array_shapes(min_dims=0, max_dims=5, min_side=0, max_side=5),
)


@pytest.mark.parametrize("file_format", SAMPLES)
@settings(quick_settings, max_examples=20)
@given(edits=st.lists(st.tuples(st.floats(0, 1), st.binary(max_size=3)), min_size=1, max_size=4))
def test_damaged_files(file_format, edits):
    data = bytearray(SAMPLES[file_format])
    for position, replacement in edits:
        start = int(position * len(data))
        data[start : start + len(replacement) if replacement else None] = replacement
    assert_valid_outcome(bytes(data))


@quick_settings
@given(st.lists(st.lists(CELLS, max_size=5), max_size=6), st.sampled_from(",;\t "))
def test_any_text(rows, delimiter):
    assert_valid_outcome(format_table(rows, delimiter))


@quick_settings
@given(JSON)
def test_any_json_or_nested_lists(document):
    assert_valid_outcome(json.dumps(document))
    assert_valid_outcome([document, document])


@quick_settings
@given(ARRAYS)
def test_any_array(array):
    assert_valid_outcome(array)
    assert_valid_outcome(encode_npy(array))


@quick_settings
@given(
    st.dictionaries(
        st.text("ab./\\é", min_size=1, max_size=6),
        st.sampled_from([b"", *SAMPLES.values()]),
        max_size=4,
    )
)
def test_any_archive(files):
    assert_valid_outcome(encode_zip(files))


@quick_settings
@given(
    arrays.arrays(float, (5, 4), elements=st.floats(-1e9, 1e9), unique=True),
    st.sampled_from(",;\t |"),
    st.booleans(),
)
def test_numbers_survive_being_written_as_text(values, delimiter, decimal_comma):
    written = format_table([[f"{value:.17e}" for value in row] for row in values], delimiter)
    if decimal_comma and delimiter != ",":
        written = written.replace(".", ",")
    assert np.array_equal(read_set(make_source(written), InputSpec("tables", 4)).values, values)


def test_a_table_whose_only_row_is_dropped():
    assert_valid_outcome(
        "Run 4\nrate;10\n\n0.26446;-0.31392c;d\ns;V;0V;V;V\n0.0;el,grou.69 04;-1.1_s2,b,;\n#"
    )
