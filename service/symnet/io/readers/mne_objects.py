"""MNE's `Raw` and `Epochs`, with their channel names, rates and annotations."""

import re
import sys
from typing import Any

import numpy as np

from symnet.io.raw.annotations import AnnotatedTable, convert_annotation, keep_onsets
from symnet.io.raw.table import RawTable
from symnet.messages import make_several_sets_error, translate_decode_errors

QUALITY_MARK = re.compile(r"(bad|edge)[_ ]", re.I)
"""By MNE's convention, such an annotation marks an artifact or a join, and is not an event."""


def is_mne_object(value: Any) -> bool:
    mne = sys.modules.get("mne")
    return mne is not None and isinstance(value, mne.io.BaseRaw | mne.BaseEpochs)


def is_mne_epochs(value: Any) -> bool:
    return is_mne_object(value) and isinstance(value, sys.modules["mne"].BaseEpochs)


def read_mne_object(name: str, value: Any) -> RawTable:
    """A `Raw`, or `Epochs` with one epoch, which is how scikit-learn passes on a subset."""
    if is_mne_epochs(value):
        if len(tables := split_epochs(name, value)) != 1:
            raise make_several_sets_error(name, f"{len(tables):,} epochs")
        return tables[0]
    with translate_decode_errors(name, "an MNE recording"):
        values, rate = np.array(value.get_data().T, float, order="C"), float(value.info["sfreq"])
    for index, kind in enumerate(value.get_channel_types()):
        if kind == "stim":
            values[:, index] = keep_onsets(values[:, index])
    marks = value.annotations
    annotations = (
        convert_annotation(onset - value.first_time, duration, str(text), rate)
        for onset, duration, text in zip(
            marks.onset, marks.duration, marks.description, strict=True
        )
        if not QUALITY_MARK.match(text)
    )
    names = tuple(value.ch_names)
    return AnnotatedTable(name, values, names, rate=rate, annotations=tuple(sorted(annotations)))


def split_epochs(name: str, epochs: Any) -> list[RawTable]:
    """A table for each epoch, without the stimulus channels, which would give its class away."""
    picks = [index for index, kind in enumerate(epochs.get_channel_types()) if kind != "stim"]
    names, rate = tuple(epochs.ch_names[index] for index in picks), float(epochs.info["sfreq"])
    with translate_decode_errors(name, "MNE epochs"):
        stack = np.array(epochs.get_data(picks, verbose=False).swapaxes(1, 2), float, order="C")
    return [RawTable(f"{name}[{i}]", values, names, rate=rate) for i, values in enumerate(stack)]


def get_epoch_labels(epochs: Any) -> list[str]:
    """The name of each epoch's event. Call it after `split_epochs`, which may drop bad epochs."""
    names = {code: name for name, code in epochs.event_id.items()}
    return [names[code] for code in epochs.events[:, 2]]
