"""What biosignal formats store beside their signals: timed text, and trigger channels."""

from dataclasses import dataclass, field

import numpy as np

from symnet.data.windowing import Annotation
from symnet.io.raw.table import RawTable
from symnet.spd import Array

ANNOTATIONS_COLUMN = "annotations"
"""The name by which a label or event column refers to a file's annotations."""


@dataclass(frozen=True, eq=False)
class AnnotatedTable(RawTable):
    annotations: tuple[Annotation, ...] = field(default=(), repr=False)
    """Those of the whole file in order, even if the table is one block of it."""


def convert_annotation(onset: float, duration: float, text: str, rate: float) -> Annotation:
    """An annotation in seconds, as one in rows."""
    start = max(round(onset * rate), 0)
    return Annotation(start, max(round((onset + duration) * rate), start + 1), text.strip())


def keep_onsets(codes: Array, previous_code: float = 0) -> Array:
    """A trigger channel holds each code for some time. Set all but its first sample to 0."""
    return np.where(np.diff(codes, prepend=previous_code) != 0, codes, 0)
