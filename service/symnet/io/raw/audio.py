"""Decoded audio."""

from dataclasses import dataclass

from symnet.io.raw.table import RawTable


@dataclass(frozen=True, eq=False)
class AudioTable(RawTable):
    """Samples (steps, channels) at a stated `rate`, with no header, time column or filler rows."""
