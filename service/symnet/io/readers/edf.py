"""EDF and BDF recordings, with their annotations, a few data records at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import edfio
import numpy as np

from symnet.data.windowing import Annotation
from symnet.errors import UnusableInputError
from symnet.io.raw.annotations import AnnotatedTable, convert_annotation, keep_onsets
from symnet.io.raw.table import Values, concatenate_tables
from symnet.io.sources import File, LazySource
from symnet.limits import MIB, ReadContext
from symnet.messages import format_list, format_name, make_decode_error, translate_decode_errors

BLOCK_VALUES = 2**18
FIELD_BYTES = 256
"""The size of the fixed header, and of each signal's header."""
RECORD_COUNT, SIGNAL_COUNT = slice(236, 244), slice(252, 256)
SAMPLE_COUNT_OFFSET = 216
"""Per signal, the header bytes before the table of samples per data record."""
TRIGGER_MASK = 0xFFFF
"""BDF's `Status` signal has trigger codes in its low bits, and the amplifier's state above."""


def read_edf(file: File, read_context: ReadContext) -> LazySource:
    file = file.materialize()
    with translate_decode_errors(file.name, "an EDF or BDF recording"):
        reader = _EdfReader.open(file, read_context)
    return LazySource(
        file.name,
        16 * reader.record_count * reader.record_values + MIB,
        lambda: concatenate_tables(list(reader.iter_tables())),
        iter_blocks=lambda _: reader.iter_tables(),
    )


@dataclass(frozen=True)
class _EdfReader:
    """edfio loads a whole BDF file at once, so it is given the header with a few records."""

    file: File
    header: bytes
    sample_counts: list[int]

    @classmethod
    def open(cls, file: File, read_context: ReadContext) -> _EdfReader:
        signal_count = int(file.slice(0, FIELD_BYTES)[SIGNAL_COUNT])
        header = file.slice(0, FIELD_BYTES * (1 + max(signal_count, 0)))
        table = header[FIELD_BYTES + SAMPLE_COUNT_OFFSET * signal_count :]
        reader = cls(file, header, [int(table[8 * i : 8 * i + 8]) for i in range(signal_count)])
        if min(reader.sample_counts) < 1 or reader.record_count < 1:
            raise make_decode_error(file.name, "an EDF or BDF recording")
        read_context.limits.check_unpacked(file.name, 8 * reader.record_values)
        signals = reader._read_records(0, 1).signals
        if not signals:
            raise UnusableInputError(f"{format_name(file.name)} has annotations but no signals.")
        rows = reader.record_count * max(signal.samples_per_data_record for signal in signals)
        read_context.limits.check_table(file.name, rows, len(signals))
        return reader

    @property
    def is_bdf(self) -> bool:
        return self.header.startswith(b"\xff")

    @cached_property
    def record_bytes(self) -> int:
        return sum(self.sample_counts) * (3 if self.is_bdf else 2)

    @cached_property
    def record_values(self) -> int:
        return max(self.sample_counts) * len(self.sample_counts)

    @cached_property
    def record_count(self) -> int:
        """From the file's size, since an interrupted recorder leaves the header's count wrong."""
        return (self.file.size - len(self.header)) // self.record_bytes

    @cached_property
    def block_starts(self) -> range:
        return range(0, self.record_count, max(BLOCK_VALUES // self.record_values, 1))

    def iter_tables(self) -> Iterator[AnnotatedTable]:
        with translate_decode_errors(self.file.name, "an EDF or BDF recording"):
            annotations, first_row, last_trigger = self._read_annotations(), 0, 0.0
            for first in self.block_starts:
                edf = self._read_records(first, first + self.block_starts.step)
                names = tuple(signal.label.strip() for signal in edf.signals)
                values = _join_signals(edf)
                if self.is_bdf and "Status" in names:
                    index = names.index("Status")
                    codes = np.resize(edf.signals[index].digital & TRIGGER_MASK, len(values))
                    values[:, index], last_trigger = keep_onsets(codes, last_trigger), codes[-1]
                end_row = first_row + len(values)
                yield AnnotatedTable(
                    self.file.name,
                    values,
                    names,
                    lines=np.arange(first_row, end_row) + 1,
                    rate=_get_rate(edf),
                    annotations=annotations,
                    warnings=() if first else self._list_warnings(edf),
                )
                first_row = end_row

    def _read_records(self, first: int, end: int) -> edfio.Edf | edfio.Bdf:
        count = min(end, self.record_count) - first
        start = len(self.header) + first * self.record_bytes
        data = bytearray(self.header + self.file.slice(start, count * self.record_bytes))
        data[RECORD_COUNT] = b"%-8d" % count
        read = edfio.read_bdf if self.is_bdf else edfio.read_edf
        return read(data, header_encoding="latin-1")

    def _read_annotations(self) -> tuple[Annotation, ...]:
        """All of them first, because any data record may hold an annotation for any time."""
        annotations = set()
        for first in self.block_starts:
            # One more record shows a gap between two blocks.
            edf = self._read_records(first, first + self.block_starts.step + 1)
            if edf.reserved[3:5] == "+D" and not edf.is_continuous:
                raise UnusableInputError(
                    f"{format_name(self.file.name)} is a discontinuous recording: its data "
                    "records have gaps. Export each continuous part as its own file."
                )
            offset = first * edf.data_record_duration
            annotations |= {
                convert_annotation(offset + onset, duration or 0, text, _get_rate(edf))
                for onset, duration, text in edf.annotations
            }
        return tuple(sorted(annotations))

    def _list_warnings(self, edf: edfio.Edf | edfio.Bdf) -> tuple[str, ...]:
        warnings, name, rate = [], format_name(self.file.name), _get_rate(edf)
        if slower := [signal.label for signal in edf.signals if signal.sampling_frequency < rate]:
            warnings.append(f"Repeated the samples of {format_list(slower)} to reach {rate:g} Hz.")
        if (stated := int(self.header[RECORD_COUNT])) > self.record_count:
            warnings.append(f"{name} ends after {self.record_count} of its {stated} data records.")
        return tuple(warnings)


def _get_rate(edf: edfio.Edf | edfio.Bdf) -> float:
    rate = max(signal.sampling_frequency for signal in edf.signals)
    if not 0 < rate < np.inf:
        raise ValueError("The duration of a data record must be positive.")
    return rate


def _join_signals(edf: edfio.Edf | edfio.Bdf) -> Values:
    """The signals in their physical units, each at the highest rate."""
    columns = [
        signal.data
        if signal.digital_min != signal.digital_max and signal.physical_min != signal.physical_max
        else signal.digital.astype(float)
        for signal in edf.signals
    ]
    rows = np.arange(max(map(len, columns)))
    return np.column_stack([column[rows * len(column) // len(rows)] for column in columns])
