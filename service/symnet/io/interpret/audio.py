"""Audio as a recording: which channels and which rate a model keeps."""

from collections import Counter
from collections.abc import Sequence
from statistics import median_low

import numpy as np

from symnet.data.contents import InputSpec, TimeSeries
from symnet.errors import UnusableInputError
from symnet.io.interpret.rates import infer_timing
from symnet.io.raw.audio import AudioTable
from symnet.io.raw.table import MAX_VALUE, RawTable
from symnet.messages import format_count, format_name

STEREO = 2


def infer_audio_spec(tables: Sequence[RawTable], rate: float | None) -> InputSpec:
    """`rate`, or else the median. Three or more channels are sensors, and are kept.

    Stereo is kept only if no file is mono, because the format must not tell the classes apart.
    """
    counts = Counter(table.values.shape[1] for table in tables)
    ((common_count, _),) = counts.most_common(1)
    rate = rate or median_low(table.rate or 0 for table in tables)
    input_spec = InputSpec(
        "audio", common_count if common_count > STEREO else min(counts), rate=rate
    )
    return infer_timing(input_spec, [TimeSeries(table.values, rate=table.rate) for table in tables])


def mix_channels(table: AudioTable, input_spec: InputSpec) -> TimeSeries:
    """The samples with the model's channel count. A mono or stereo model takes any count."""
    count, width, warnings = table.values.shape[1], input_spec.width, table.warnings
    if count != width and (width > STEREO or input_spec.kind != "audio"):
        raise UnusableInputError(
            f"{format_name(table.name)} has {format_count(count, 'channel')}, but the model takes "
            f"{width}. Send a recording of the same sensors."
        )
    values = table.values
    if count != width:
        values = values @ np.full((count, width), 1 / count, values.dtype)
        if max(count, width) > STEREO or width == STEREO:
            warnings += (f"Mixed {format_count(count, 'channel')} to the model's {width}.",)
    if not -MAX_VALUE < float(values.min()) <= float(values.max()) < MAX_VALUE:
        raise UnusableInputError(
            f"{format_name(table.name)} has samples that are not finite numbers."
        )
    return TimeSeries(values.astype(float, copy=False), table.skipped, warnings, table.rate)
