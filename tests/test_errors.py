import pickle

import pytest

from symnet.errors import ConflictError, Parameter, format_message


@pytest.mark.parametrize(
    ("formatter", "expected"),
    [
        (Parameter.format_keyword, "drop_enrolled=True, layout='time-first' or labels"),
        (Parameter.format_option, "--drop-enrolled, --layout time-first or --labels"),
        (Parameter.format_query, "drop_enrolled=true, layout=time-first or labels"),
    ],
)
def test_each_front_end_spells_parameters_in_nested_errors(formatter, expected):
    flag, choice = Parameter("drop_enrolled", True), Parameter("layout", "time-first")
    inner = ConflictError(t"{flag}, {choice} or {Parameter('labels')}")
    error = pickle.loads(pickle.dumps(ConflictError(t"{'{x}.csv'} has {2400:,} rows: {inner}")))
    assert format_message(error, formatter) == "{x}.csv has 2,400 rows: " + expected
    assert error.to_problem(formatter)["detail"] == format_message(error, formatter)


def test_str_spells_python_keywords():
    assert str(ConflictError(t"Pass {Parameter('force', True)}.")) == "Pass force=True."
