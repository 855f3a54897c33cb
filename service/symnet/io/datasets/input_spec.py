"""Inferring what a model will accept, from a sample of its training data."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from operator import itemgetter
from statistics import median_low

import numpy as np

from symnet.data.contents import PLAIN_SIDE, InputSpec, Kind, Layout
from symnet.errors import Parameter, UnusableInputError
from symnet.io.datasets.entries import Entry, check_layout
from symnet.io.interpret.arrays import load_source
from symnet.io.interpret.audio import infer_audio_spec
from symnet.io.interpret.channels import infer_matrix_spec, infer_table_spec
from symnet.io.interpret.files import TrainingSet, admit_source, find_set
from symnet.io.interpret.rates import validate_rate
from symnet.io.interpret.sets import classify_table
from symnet.io.interpret.stacks import (
    TIME_SMOOTHNESS,
    compute_pose_score,
    flatten_poses,
    holds_matrices,
    make_image_set,
)
from symnet.io.raw.images import ImageSet
from symnet.io.raw.stack import Stack
from symnet.io.raw.table import RawTable
from symnet.io.sources import Source
from symnet.limits import DEFAULT_CONTEXT, MIB, ReadContext
from symnet.messages import INPUT_ERRORS, format_list, format_name

SAMPLE_SETS = 400
SAMPLE_BYTES = 256 * MIB
MIN_SAME_ASPECT_FRACTION = 0.9
"""Frames are cropped only to proportions that this share of the sets has."""


@dataclass(frozen=True)
class ImageSample:
    height: int
    width: int
    count: int
    rate: float | None


def infer_input_spec(
    entries: Sequence[Entry],
    *,
    columns: Sequence[str] | None = None,
    layout: Layout | None = None,
    rate: float | None = None,
    read_context: ReadContext = DEFAULT_CONTEXT,
) -> tuple[InputSpec, list[Entry]]:
    """The input spec of a model trained on these entries, and the entries to read for it.

    Tables that were parsed here are not parsed again. Damaged sets are ignored, so that reading
    can list them all. `columns` chooses channels by name, or by number from 1.
    """
    check_layout(layout)
    validate_rate(rate)
    columns = columns.split(",") if isinstance(columns, str) else columns
    columns = None if columns is None else list(columns)
    samples = dict(sorted(_iter_samples(entries, read_context), key=itemgetter(0)))
    tables = {index: item for index, item in samples.items() if isinstance(item, RawTable)}
    kind = _require_one_kind({index: entries[index] for index in samples}, tables)
    if columns and kind in ("images", "audio"):
        raise UnusableInputError(
            t"The sets are {kind}, which have no columns. Drop {Parameter('columns')}."
        )
    if kind == "audio":
        input_spec = infer_audio_spec(list(tables.values()), rate)
    elif kind == "images":
        images = [sample for sample in samples.values() if isinstance(sample, ImageSample)]
        input_spec = _infer_image_spec(images, rate)
    else:
        if kind == "matrices":
            input_spec = infer_matrix_spec(list(tables.values()), columns)
        else:
            input_spec = infer_table_spec(
                list(tables.values()), columns, layout, rate, read_context.limits
            )
        read_context.limits.check_width("The data", input_spec.width)
    return input_spec, [
        replace(entry, source=TrainingSet(entry.source.name, tables.get(index, entry.source)))
        for index, entry in enumerate(entries)
    ]


def _require_one_kind(entries: dict[int, Entry], tables: dict[int, RawTable]) -> Kind:
    matrix_count = sum(classify_table(table) == "matrices" for table in tables.values())
    majority: Kind | None = "matrices" if 2 * matrix_count > len(tables) else None
    names: dict[Kind, list[str]] = defaultdict(list)
    for index, entry in entries.items():
        kind = classify_table(tables[index], majority) if index in tables else "images"
        names[kind].append(entry.source.name)
    if len(names) > 1:
        mix = "; ".join(f"{kind} ({format_list(examples, 3)})" for kind, examples in names.items())
        raise UnusableInputError(f"The data mixes {mix}. Train on one kind.")
    return next(iter(names))


def _iter_samples(
    entries: Sequence[Entry], read_context: ReadContext
) -> Iterator[tuple[int, ImageSample | RawTable]]:
    """Sample sets from all over the data, until there are enough."""
    count = size = 0
    errors = []
    for index in np.random.default_rng(0).permutation(len(entries)).tolist():
        try:
            sample = _sample_set(entries[index].source, read_context)
        except INPUT_ERRORS as error:
            errors.append(str(error))
            continue
        yield index, sample
        count = count + 1
        size = size + (sample.values.nbytes if isinstance(sample, RawTable) else 0)
        if count == SAMPLE_SETS or (size > SAMPLE_BYTES and count >= 8):
            return
    if not count:
        raise UnusableInputError("\n".join(["There is no set that can be read.", *sorted(errors)]))


def _sample_set(source: Source, read_context: ReadContext) -> ImageSample | RawTable:
    raw, skipped = find_set(admit_source(source, read_context), read_context, preview=True)
    raw = load_source(raw, read_context)
    if isinstance(raw, Stack) and compute_pose_score(raw) > TIME_SMOOTHNESS / 2:  # A photo gives 1.
        raw = flatten_poses(raw, read_context.limits)
    if isinstance(raw, Stack) and not holds_matrices(raw):
        raw = make_image_set(raw, read_context.limits)
    if isinstance(raw, ImageSet):
        image = raw.images[0]
        size = image.get_display_size() if image.get_display_size else (image.height, image.width)
        return ImageSample(*size, raw.count, image.rate)
    if not isinstance(raw, RawTable):
        raise UnusableInputError(
            f"{format_name(source.name)} holds several sets. Give each a file."
        )
    return replace(raw, skipped=skipped + raw.skipped)


def _infer_image_spec(samples: Sequence[ImageSample], rate: float | None) -> InputSpec:
    aspects = np.array([sample.width / sample.height for sample in samples])
    aspect = float(median_low(aspects))
    is_shared = np.mean(abs(aspects / aspect - 1) < 0.02) >= MIN_SAME_ASPECT_FRACTION
    rates = [sample.rate for sample in samples if sample.rate]
    return InputSpec(
        "images",
        PLAIN_SIDE**2,
        aspect=aspect,
        fit="crop" if is_shared else "stretch",
        resolution=median_low(min(sample.height, sample.width) for sample in samples),
        rate=rate or (median_low(rates) if rates else None),
        length=median_low(sample.count for sample in samples),
    )
