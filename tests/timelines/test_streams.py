"""Streams of rows, without a server."""

import json

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

from symnet import SymNetError
from symnet.data.windowing import WindowOptions
from symnet.errors import LimitError
from symnet.inference.buffer import RowBuffer
from symnet.inference.stream import Stream
from symnet.limits import DEFAULT_CONTEXT
from tests.timelines.samples import (
    CHANNELS,
    make_activities,
    make_trials,
    train_activities,
    upload_table,
)

TABLE = make_activities()
ROWS = TABLE[CHANNELS].to_numpy()
chunk_sizes = st.lists(st.integers(1, 5) | st.integers(1, 3000), min_size=1, max_size=6)


def send_message(stream, message):
    stream.accept(
        message if isinstance(message, str | bytes) else json.dumps(message), DEFAULT_CONTEXT
    )
    windows = []
    while stream.pending_count:
        windows += stream.classify_windows()
    return windows


def send_rows(stream, rows, sizes):
    ends = np.resize(sizes, len(rows)).cumsum()
    chunks = np.split(rows, ends[ends < len(rows)])
    return [window for chunk in chunks for window in send_message(stream, {"rows": chunk.tolist()})]


def open_stream(estimator, rate=None, **options):
    return Stream(estimator.model_, WindowOptions(**options), rate)


@pytest.fixture(scope="module")
def searched_estimator():
    return train_activities(descriptor="rhythm")


@pytest.mark.parametrize("name", ["activity_estimator", "band_estimator", "searched_estimator"])
def test_chunks_of_any_size_give_exactly_the_windows_of_the_timeline(request, name):
    estimator = request.getfixturevalue(name)
    expected = estimator.predict_timeline(upload_table(TABLE))["windows"]

    @settings(max_examples=5, phases=[Phase.generate])
    @given(chunk_sizes)
    def compare_windows(sizes):
        assert send_rows(open_stream(estimator), ROWS, sizes) == expected

    compare_windows()


def test_a_window_is_answered_with_its_last_row(band_estimator):
    stream = open_stream(band_estimator)
    counts = [len(send_message(stream, {"rows": [row]})) for row in ROWS[:200].tolist()]
    assert np.flatnonzero(counts).tolist() == [99, 149, 199]


def test_rows_at_another_rate_are_resampled_as_in_a_timeline(band_estimator):
    expected = band_estimator.predict_timeline(upload_table(TABLE.gather_every(2)))["windows"]
    windows = send_rows(open_stream(band_estimator, rate=25), ROWS[::2], [7])
    assert len(windows) >= len(expected) - 1  # The resampler waits for a few further rows.
    assert windows == expected[: len(windows)]


def test_one_message_may_complete_many_batches(activity_estimator):
    expected = activity_estimator.predict_timeline(upload_table(TABLE), step=4)["windows"]
    assert len(expected) > 512
    assert send_rows(open_stream(activity_estimator, step=4), ROWS, [len(ROWS)]) == expected


def test_named_columns_are_matched_and_events_start_epochs(trial_estimator):
    table, stream = make_trials(5), open_stream(trial_estimator)
    columns = ["z", "marker", "time", "y", "x"]
    assert send_message(stream, {"rows": [], "columns": columns}) == []
    expected = trial_estimator.predict_timeline(upload_table(table))["windows"]
    assert send_rows(stream, table[columns].to_numpy(), [3]) == expected


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ('{"rows": [[1, 2', "Invalid JSON"),
        ({"data": [[1, 2, 3]]}, "rows is invalid: Field required"),
        ({"rows": [1, 2, 3]}, r"rows\[0\] is invalid"),
        ({"rows": [[1, "2", 3]]}, r"rows\[0\]\[1\] is invalid"),
        ({"rows": [[1, 2, 3], [1, 2]]}, "row 2 has 2 values"),
        ({"rows": [[1, 2]]}, r"2 values, but the model takes 3 \(x, y, z\)"),
        ({"rows": [[]]}, "0 values"),
        ({"rows": [[1, None, 3]]}, "row 1, column 2 is missing"),
        ('{"rows": [[1, NaN, 3]]}', "row 1, column 2 is missing"),
        ({"rows": [[1, 1e200, 3]]}, "beyond"),
        ({"rows": [[1, 2, 3]], "columns": ["z", "y", "x"]}, "cannot change"),
        (b"\x89PNG", "takes rows"),
    ],
)
def test_a_bad_message_is_explained_and_changes_nothing(band_estimator, message, cause):
    stream = open_stream(band_estimator)
    windows = send_rows(stream, ROWS[:120], [120])
    with pytest.raises(SymNetError, match=cause):
        send_message(stream, message)
    windows += send_rows(stream, ROWS[120:300], [180])
    assert windows == band_estimator.predict_timeline(ROWS[:300])["windows"]


def test_a_stream_cannot_ask_for_an_unbounded_buffer(activity_estimator):
    with pytest.raises(LimitError, match="limit in a stream"):
        open_stream(activity_estimator, window=10**6)


def test_a_buffer_keeps_its_slices_and_forgets_discarded_rows():
    buffer, slices = RowBuffer(), []
    for start in range(0, 10_000, 5):
        buffer.append(np.arange(start, start + 5))
        slices.append(buffer.get_slice(max(start - 20, 0), buffer.end))
        buffer.discard_before(start - 15)
    assert slices[100].tolist() == list(range(480, 505))
    assert slices[-1].base.size < 100
