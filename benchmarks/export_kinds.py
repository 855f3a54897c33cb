"""A recording as devices and trackers write it. Each kind has variants, which `style` chooses."""

import io
import json
from collections.abc import Callable, Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from random import Random

import numpy as np
import openpyxl

from symnet.spd import Array

RATE = 30
START = datetime(2024, 3, 9, 23, 40)
AXES = "xyz"

type Cells = list[str]


@dataclass
class Export:
    """One file in the making. `index` is its position in the collection."""

    rows: list[Cells]
    style: Random
    random: Random
    index: int
    code: int
    header: list[Cells] = field(default_factory=list)
    preamble: list[Cells] = field(default_factory=list)
    delimiter: str = ","
    line_format: str = "{line}"
    rate: float = RATE

    def get_times(self) -> list[float]:
        return [70 * self.index + row / self.rate for row in range(len(self.rows))]

    def add_column(self, name: str, cells: list[object], position: int = 0) -> None:
        for row, cell in zip(self.rows, cells, strict=True):
            row.insert(position, str(cell))
        for level, row in enumerate(self.header):
            row.insert(position, "" if level else name)

    def add_clock(self, jitter: float = 0) -> None:
        name, format_time = self.style.choice(CLOCKS)
        times = [time + 5 + self.random.gauss(0, jitter / RATE) for time in self.get_times()]
        self.add_column(name, list(map(format_time, times)))

    def format_text(self) -> str:
        lines = (
            self.line_format.format(line=self.delimiter.join(row), time=_format_date(n / self.rate))
            for n, row in enumerate([*self.header, *self.rows])
        )
        return "\n".join([*map(self.delimiter.join, self.preamble), *lines]) + "\n"


def _format_date(seconds: float, pattern: str = "%H:%M:%S.%f") -> str:
    return f"{START + timedelta(seconds=seconds):{pattern}}"[:-3]


CLOCKS: list[tuple[str, Callable[[float], str]]] = [
    ("time", "{:.4f}".format),
    ("Timestamp (ms)", lambda time: f"{1e3 * time:.0f}"),
    ("timestamp", lambda time: f"{1e6 * time:.0f}"),
    ("timestamps", lambda time: f"{1.71e9 + time:.3f}"),
    ("stamp", lambda time: f"{1.71e18 + 1e9 * time:.0f}"),
    ("when", lambda time: _format_date(time, "%Y-%m-%dT%H:%M:%S.%f") + "Z"),
    ("Datum", lambda time: _format_date(time, "%d.%m.%Y %H:%M:%S.%f")),
    ("Uhrzeit", _format_date),
]


def make_names(width: int) -> list[str]:
    size = _get_sensor_size(width)
    return [f"part{chr(97 + column // size)}_{AXES[column % size]}" for column in range(width)]


def _get_sensor_size(width: int) -> int:
    return next(size for size in (3, 2, 1) if width % size == 0 and width > size)


def halve_rate(export: Export) -> None:
    export.rows, export.rate = export.rows[::2], RATE / 2


def add_zero_rows(export: Export) -> None:
    sentinel, count = export.style.choice(["0", "0.0", "-1", "-999", "9999"]), len(export.rows)
    for row in export.random.sample(range(2, count - 1), count // 12):
        export.rows[row] = [sentinel] * len(export.rows[row])


def occlude_cells(export: Export) -> None:
    blank, width = export.style.choice(["", "NaN", "NA", "-9999"]), len(export.rows[0])
    size = _get_sensor_size(width)
    for start in range(2, len(export.rows) - 4, 12):
        column = size * export.random.randrange(width // size)
        for row in export.rows[start : start + export.random.randint(1, 3)]:
            row[column : column + size] = [blank] * size


def add_zero_padding(export: Export) -> None:
    sentinel, width = export.style.choice(["0", "0.000", "-999"]), len(export.rows[0])
    export.rows += [[sentinel] * width for _ in range(176 - len(export.rows))]


def add_nan_padding(export: Export) -> None:
    blank, width = export.style.choice(["nan", "NaN", "", "null"]), len(export.rows[0])
    export.rows += [[blank] * width for _ in range(176 - len(export.rows))]


def use_multilevel_header(export: Export) -> None:
    size, names = _get_sensor_size(len(export.header[0])), export.header[0]
    quality = export.style.choice(["likelihood", "confidence", "score"])
    for end in range(len(names), 0, -size):
        cells: list[object] = [f"{export.random.uniform(0.9, 1):.4f}" for _ in export.rows]
        export.add_column(f"{names[end - 1].split('_')[0]}_{quality}", cells, end)
    levels = zip(*(name.split("_") for name in names), strict=True)
    export.header = [["network"] * len(names), *map(list, levels)]
    export.add_column("scorer", list(range(len(export.rows))))
    export.header[1][0], export.header[2][0] = "bodyparts", "coords"


def use_motion_capture_header(export: Export) -> None:
    size, names = _get_sensor_size(len(export.header[0])), export.header[0]
    export.header = [
        [name.split("_")[0] * (column % size == 0) for column, name in enumerate(names)],
        [f"{name[-1].upper()}{column // size + 1}" for column, name in enumerate(names)],
        ["mm"] * len(names),
    ]
    export.add_column("Time", [f"{row / export.rate:.5f}" for row in range(len(export.rows))])
    export.add_column("Frame#", list(range(1, len(export.rows) + 1)))
    export.preamble += [
        ["PathFileType", "4", "(X/Y/Z)", "trial.trc"],
        ["DataRate", "CameraRate", "NumFrames", "NumMarkers", "Units", "OrigRate", "From", "To"],
        ["30.00", "30.00", str(len(export.rows)), "4", "mm", "30.00", "1", "28"],
    ]
    export.delimiter = "\t"


def use_long_format(export: Export) -> None:
    size, names = _get_sensor_size(len(export.header[0])), export.header[0]
    rows = [
        [str(step), names[start].split("_")[0], *row[start : start + size]]
        for step, row in enumerate(export.rows)
        for start in range(0, len(names), size)
    ]
    export.rows = sorted(rows, key=lambda row: row[1]) if export.style.random() < 0.5 else rows
    export.header = [["frame", export.style.choice(["joint", "name"]), *AXES[:size]]]


def add_housekeeping(export: Export) -> None:
    modulus, steps = export.style.choice([8, 128, 256]), range(len(export.rows))
    name, digits = export.style.choice([("Battery", 2), ("Vcc", 2), ("level", 1)])
    levels: list[object] = [f"{99 - 0.008 * (50 * export.index + s):.{digits}f}" for s in steps]
    export.add_column(name, levels, len(export.rows[0]))
    offset = export.random.randrange(modulus)
    export.add_column("pkt", [(offset + step) % modulus for step in steps])


def add_marker(export: Export) -> None:
    name, blank = export.style.choice([("Marker0", "0"), ("aux", "0"), ("code", ""), ("M", "-1")])
    cells: list[object] = [export.code, *[blank] * (len(export.rows) - 1)]
    export.add_column(name, cells, len(export.rows[0]))


def add_hash_index(export: Export) -> None:
    export.add_column("sample", [f"#{row + 1}" for row in range(len(export.rows))])


def reverse_rows(export: Export) -> None:
    export.add_clock()
    export.rows.reverse()


def add_event_rows(export: Export) -> None:
    export.add_clock()
    width = len(export.rows[0])
    export.header[0].append("Elements")
    for row in export.random.sample(range(1, len(export.rows)), 2):
        export.rows.insert(row, [export.rows[row][0], *[""] * (width - 1), "/event/reconnected"])


def add_numeric_preamble(export: Export) -> None:
    start = f"{1.71e9 + 70 * export.index:.6f}"
    settings = export.style.choice([[start, "30.0"], [start, "30", "0.5"], ["1", start, "30"]])
    export.header, export.preamble = [], [[cell] * len(export.rows[0]) for cell in settings]


def add_key_value_preamble(export: Export) -> None:
    count = len(export.rows[0]) - 1
    export.preamble += [
        ["Measurement File", ""],
        *([f"Setting_{number}", str(number)] for number in range(export.style.choice([3, 60]))),
        ["***End_of_Header***", ""],
        ["Samples", *[str(len(export.rows))] * count],
        ["Y_Unit_Label", *["m"] * count],
        ["Delta_X", *["0.033333"] * count],
    ]


def add_partial_lines(export: Export) -> None:
    first, last = export.rows[0], export.rows[-1]
    export.header = []
    export.rows = [["85", *first[export.random.randint(2, len(first)) :]], *export.rows]
    export.rows.append([*last[: export.random.randrange(len(last) - 1)], "0."])


def add_line_prefix(export: Export) -> None:
    prefixes = ["{time} -> ", "[{time}] ", "DATA: ", "{time} > ", "I (1234) imu: "]
    export.line_format = export.style.choice(prefixes) + export.line_format


def add_row_terminator(export: Export) -> None:
    export.line_format += export.style.choice([";", " ;", "|", ",", "!"])


def write_workbook(export: Export) -> dict[str, bytes]:
    book, stream = openpyxl.Workbook(write_only=True), io.BytesIO()
    sheet = book.create_sheet()
    for row in [["Session export"], [], *export.preamble, *export.header, *export.rows]:
        sheet.append(row)
    book.save(stream)
    return {".xlsx": stream.getvalue()}


def write_nested_json(export: Export) -> dict[str, bytes]:
    names, values = export.header[0], [list(map(float, row)) for row in export.rows]
    columns = dict(zip(names, np.transpose(values).tolist(), strict=True))
    payload = export.style.choice(
        [
            {"sensors": [{"name": name, "units": "m"} for name in names], "values": values},
            {"samples": [dict(zip(names, row, strict=True)) for row in values], "tags": ["a"]},
            {"channels": [{"label": name, "data": cells} for name, cells in columns.items()]},
            {"run": {"id": 7, "signals": columns}},
        ]
    )
    return {".json": json.dumps({"protected": {"iat": 1710000140}, "payload": payload}).encode()}


def write_sensor_files(export: Export) -> dict[str, bytes]:
    size, names = _get_sensor_size(len(export.header[0])), export.header[0]
    export.add_clock()
    files = {}
    for start in range(1, len(names), size):
        rows = [[names[0], *AXES[:size]], *([r[0], *r[start : start + size]] for r in export.rows)]
        files[f"/{names[start].split('_')[0]}.csv"] = "\n".join(map(",".join, rows)).encode()
    return files


KINDS: dict[str, Callable[[Export], dict[str, bytes] | None]] = {
    "other rate": lambda export: halve_rate(export) or export.add_clock(),
    "zero rows": add_zero_rows,
    "occluded cells": occlude_cells,
    "multi-level header": use_multilevel_header,
    "motion capture header": use_motion_capture_header,
    "long format": use_long_format,
    "housekeeping columns": add_housekeeping,
    "marker column": add_marker,
    "clock": Export.add_clock,
    "jittery clock": lambda export: export.add_clock(jitter=0.6),
    "reversed rows": reverse_rows,
    "event rows": add_event_rows,
    "zero padding": add_zero_padding,
    "NaN padding": add_nan_padding,
    "hash index": add_hash_index,
    "numeric preamble": add_numeric_preamble,
    "key-value preamble": add_key_value_preamble,
    "partial lines": add_partial_lines,
    "line prefix": add_line_prefix,
    "row terminator": add_row_terminator,
    "text numbers": write_workbook,
    "nested JSON": write_nested_json,
    "sensor files": write_sensor_files,
}
"""In the order in which they compose. One that returns files is the last."""
LOSSY_KINDS = {"other rate", "zero rows", "occluded cells"}


def export_recording(
    values: Array, kinds: Collection[str], style: int = 0, index: int = 0, code: int = 1
) -> dict[str, bytes]:
    """The files of one recording, by what follows the set's name in their paths."""
    rows = [[f"{value:.6f}" for value in row] for row in values]
    export = Export(rows, Random(style), Random(index), index, code, [make_names(values.shape[1])])
    for kind, apply_kind in KINDS.items():
        if kind in kinds and (files := apply_kind(export)):
            return files
    return {".csv": export.format_text().encode()}
