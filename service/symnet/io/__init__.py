"""Bytes to arrays, at the size that the caller asks for. `docs/inputs.md` has the rules."""

from symnet.io.datasets.discovery import discover_entries
from symnet.io.datasets.entries import Entry, make_entries
from symnet.io.datasets.input_spec import infer_input_spec
from symnet.io.interpret.batches import split_sets
from symnet.io.interpret.sampling import select_frames
from symnet.io.interpret.sets import iter_frames, read_set
from symnet.io.sources import Source

__all__ = [
    "Entry",
    "Source",
    "discover_entries",
    "infer_input_spec",
    "iter_frames",
    "make_entries",
    "read_set",
    "select_frames",
    "split_sets",
]
