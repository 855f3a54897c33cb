"""Tables in the styles of particular devices, which no rule knows by name."""

import json

import numpy as np
import pytest

from symnet.data.contents import InputSpec
from tests.io.samples import (
    RECORDING,
    TABLES,
    assert_same,
    format_table,
    read_content,
    read_error,
)

NAMES = ("hip_x", "hip_y", "toe_x", "toe_y")
NAMED = InputSpec("tables", 4, NAMES)
HEADER = ",".join(NAMES) + "\n"
ROWS = RECORDING.tolist()
COLUMNS = dict(zip(NAMES, RECORDING.T.tolist(), strict=True))
PLAIN = format_table(ROWS)
TIMES = [row / 50 for row in range(len(ROWS))]


def format_lines(template):
    """`template` has the fields of a row, then `n` and `t` for its number and time."""
    return "".join(template.format(*r, n=n, t=n / 50) + "\n" for n, r in enumerate(ROWS))


def encode_payload(**payload):
    return json.dumps({"status": 200, "result": {"payload": payload}})


FORMS = {
    "labels before the numbers": format_lines("a:{},b:{},c:{},d:{}"),
    "assignments": format_lines("a={} b={} c={} d={}"),
    "tuples": format_lines("({}, {}, {}, {})"),
    "frames in angle brackets": format_lines("<{},{},{},{}>"),
    "units": format_lines("{} g;{} g;{} °C;{}%"),
    "a checksum": format_lines("$IMU,{},{},{},{}*{n:02X}"),
    "a time in brackets": format_lines("[{t:9.3f}] {},{},{},{}"),
    "a time and a space": format_lines("2024-03-09 16:02:{t:06.3f} {}, {}, {}, {}"),
    "a time and a tab": format_lines("{t:.3f}\t{},{},{},{}"),
    "a number and a colon": format_lines("{n}: {} {} {} {};"),
    "messages on starting": "rst:0x1 boot:0x13\nInit OK, 3 sensors\n"
    + format_lines("> {},{},{},{}"),
    "a rate alone": "250,250,250,250\n" + PLAIN,
    "a start time and rates": "1.7e9,1.7e9,1.7e9,1.7e9\n32,32,64,64\n" + PLAIN,
    "settings under the header": HEADER + "1710000000,1710000000,1710000000,1710000000\n" + PLAIN,
    "numbers above the header": "1.5,2.5,3.5,4.5\n0.1,0.2,0.3,0.4\n" + HEADER + PLAIN,
    "counts above the data": "20 4\n" + format_lines("{} {} {} {}"),
    "gains under the header": "t," + HEADER + "gain,2,2,2,2\n" + format_lines("{t},{},{},{},{}"),
    "units in the names": "hip x (mm),hip y (mm),Toe.X (mm),toeY (mm)\n" + PLAIN,
    "spanning names": "Trajectories\n100\n,,toe,,hip,\nFrame,Sub,X,Y,X,Y\n,,mm,mm,mm,mm\n"
    + format_lines("{n},0,{2},{3},{0},{1}"),
    "a level of numbers": ",Name,hip,hip,toe,toe\n,ID,1,1,2,2\nFrame,Time,X,Y,X,Y\n"
    + format_lines("{n},{t},{},{},{},{}"),
    "a named index under two levels": ",hip,hip,toe,toe\n,x,y,x,y\nframe,,,,\n"
    + format_lines("{n},{},{},{},{}"),
    "a quoted line break": '"when\nexactly",' + HEADER + format_lines('"row\n\n# {n}",{},{},{},{}'),
    "an inch mark": "note," + HEADER + format_lines("x,{},{},{},{}").replace("x,", '5" disk,', 1),
    "a first cell like an image's signature": format_lines("P3\t{n}\t{}\t{}\t{}\t{}"),
    "long, with a time": "time,part,x,y\n" + format_lines("{t},hip,{},{}\n{t},toe,{},{}"),
    "long, with turns": "time,name,x,y\n" + format_lines("{t},hip,{},{}\n{t:.2f}1,toe,{},{}"),
    "long, with two keys": "frame,part,axis,value\n"
    + format_lines("{n},hip,x,{}\n{n},hip,y,{}\n{n},toe,x,{}\n{n},toe,y,{}"),
    "long, melted": "t,variable,value\n"
    + "".join(format_lines(f"{{t}},{name},{{{index}}}") for index, name in enumerate(NAMES)),
    "long, in records": json.dumps(
        [{"t": t, "channel": n, "v": COLUMNS[n][i]} for i, t in enumerate(TIMES) for n in NAMES]
    ),
    "json with times": encode_payload(timestamps=TIMES, samples=ROWS),
    "json with a row for each channel": encode_payload(
        channels=NAMES[::-1], signal=list(COLUMNS.values())[::-1]
    ),
    "json with an array for each sensor": encode_payload(
        time=TIMES, **{k: {a: COLUMNS[f"{k}_{a}"] for a in "xy"} for k in ("hip", "toe")}
    ),
    "json with named joints": encode_payload(
        poses=[
            [{"name": "hip", "x": a, "y": b}, {"name": "toe", "x": c, "y": d}]
            for a, b, c, d in ROWS
        ]
    ),
    "json with a row of names": encode_payload(values=[NAMES[::-1], *(r[::-1] for r in ROWS)]),
    "json in a list of one": json.dumps([{"device": "a", "data": {"rows": ROWS}}]),
    "json with dates in its rows": encode_payload(
        rows=[[f"2024-03-09T16:02:{t:06.3f}", *row] for t, row in zip(TIMES, ROWS, strict=True)]
    ),
    "json beside a calibration": encode_payload(calibration=np.eye(3).tolist(), rows=ROWS),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(form):
    assert_same(read_content(FORMS[form], NAMED).values, RECORDING, 0)


def test_a_start_time_and_a_rate_above_one_channel_are_not_samples():
    data = "1710000140.000000\n4.000000\n" + format_table(RECORDING[:, :1])
    assert_same(read_content(data, InputSpec("tables", 1)).values, RECORDING[:, :1], 0)


def test_a_text_column_is_named():
    series = read_content("mood," + HEADER + format_lines("calm,{},{},{},{}"), NAMED)
    assert series.warnings == ("Dropped column 1 (mood): not among the model's channels.",)


def test_names_in_other_units_do_not_match():
    model = InputSpec("tables", 4, tuple(f"{name} (m)" for name in NAMES))
    assert "lacks" in read_error(FORMS["units in the names"], model)


def test_a_trailing_minus_is_no_terminator():
    assert "column 4" in read_error(format_lines("{},{},{},1.5-"), TABLES)


def test_sensors_at_different_times_are_refused_as_long_format():
    lines = format_lines("{t},hip,{},{}\n{t:.2f}1,toe,{},{}").replace("toe", "hip", 3)
    assert "long format" in read_error("time,sensor,x,y\n" + lines, NAMED)


def test_trials_whose_time_restarts_are_not_pivoted():
    lines = format_lines("a,{t},{},{},{},{}") + format_lines("b,{t},{},{},{},{}")
    values = read_content("trial,time," + HEADER + lines, NAMED).values
    assert_same(values, np.tile(RECORDING, (2, 1)), 0)
