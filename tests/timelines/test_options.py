import pytest

from symnet.data.contents import InputSpec
from symnet.data.windowing import WindowOptions
from symnet.errors import Parameter, SymNetError, format_message


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({"window": "2.56s", "step": "64"}, {"length": 128, "step": 64}),
        (
            {"event_column": "m", "epoch": "-0.1s:0.8s"},
            {"annotation_column": "m", "epoch_start": -5, "length": 45},
        ),
        (
            {"event_column": 4, "epoch": (-10, "1s")},
            {"annotation_column": "4", "epoch_start": -10, "length": 60},
        ),
        ({"window": 30, "band": (0.5, None)}, {"length": 30, "band": (0.5, None)}),
        ({"band": "1:20"}, {"band": (1, 20)}),
        ({"band": ":10"}, {"band": (0, 10)}),
        ({"band": "2:25"}, {"band": (2, None)}),
    ],
)
def test_options_are_converted_at_the_rate(options, expected):
    actual = WindowOptions(**options).apply(InputSpec("tables", 3, rate=50))
    assert actual == InputSpec("tables", 3, rate=50, **expected)


@pytest.mark.parametrize(
    ("options", "rate", "cause"),
    [
        ({"label_column": "a", "event_column": "b"}, 50, "--label-column or --event-column"),
        ({"event_column": "m"}, 50, "--epoch 0.5s:3s"),
        ({"epoch": "0:9"}, 50, "--event-column"),
        ({"event_column": "m", "epoch": "0:9", "window": 5}, 50, "Omit --window"),
        ({"event_column": "m", "epoch": "3s:1s"}, 50, "from row 150 to row 50"),
        ({"event_column": "m", "epoch": "3s"}, 50, "a start and an end"),
        ({"window": "2.56"}, 50, "seconds, such as 2.56s"),
        ({"window": "nans"}, 50, "seconds, such as 2.56s"),
        ({"window": "0.01s"}, 50, "minimum is 2"),
        ({"window": 9, "step": 0}, 50, "minimum is 1"),
        ({"window": "2s"}, None, "--rate"),
        ({"band": "1:45"}, None, "--rate"),
        ({"band": "1:45"}, 50, "within 0 to 25 Hz"),
        ({"band": "9:1"}, 50, "ascending"),
        ({"band": ":"}, 50, "ascending"),
    ],
)
def test_invalid_options_are_explained(options, rate, cause):
    with pytest.raises(SymNetError) as caught:
        WindowOptions(**options).apply(InputSpec("tables", 3, rate=rate))
    assert cause in format_message(caught.value, Parameter.format_option)
