"""Signatures: a few rows for each set, which show foreign input better than its embedding does."""

from collections.abc import Sequence

import numpy as np

from symnet.data.contents import Content, TimeSeries
from symnet.descriptors.base import AnyDescriptor
from symnet.descriptors.features import iter_equal_stacks
from symnet.spd import Array

EXCERPT_COUNT, EXCERPT_STEPS = 64, 64


def compute_signatures(descriptor: AnyDescriptor, contents: Sequence[Content]) -> Array | None:
    """(sets, rows, d) for contents of one type, if the descriptor's input has signatures.

    A matrix that stands for a recording has no time axis, so its signature is NaN.
    """
    kind = descriptor.input_spec.kind
    if kind in ("images", "matrices"):
        rows = [descriptor.compute_signature(content) for content in contents]
        return None if rows[0] is None else np.array(rows, np.float32)
    tables = [_select_excerpts(each.values) for each in contents if isinstance(each, TimeSeries)]
    if not tables:
        return np.full((len(contents), 1, 3), np.nan, np.float32)
    statistics = list(map(compute_signal_statistics, iter_equal_stacks(tables)))
    return np.concatenate(statistics, dtype=np.float32)[:, None]


def compute_signal_statistics(tables: Array) -> Array:
    """Three statistics (sets, 3) of tables (sets, steps, channels), whatever the channels' units.

    They are the lag-1 autocorrelation, the RMS correlation between channels, and twice the mean
    absolute standard score, which is small for bursts. White noise has about 0, 0 and 1.6.
    """
    set_count, step_count, channel_count = tables.shape
    scores = np.ascontiguousarray(tables.mT) - tables[:, :1].mT
    scores /= np.maximum(abs(scores).max(axis=2, keepdims=True), np.finfo(float).tiny)
    scores -= scores.sum(axis=2, keepdims=True) / step_count
    lengths = np.sqrt(np.vecdot(scores, scores))
    scores /= np.maximum(lengths, np.finfo(float).tiny)[..., None]
    varying_count = np.maximum((lengths > 0).sum(axis=1), 1)
    gram = scores @ scores.mT if channel_count <= step_count else scores.mT @ scores
    gram, steps = (a.reshape(set_count, -1) for a in (gram, scores[..., 1:] - scores[..., :-1]))
    statistics = np.empty((set_count, 3))
    statistics[:, 0] = 1 - np.vecdot(steps, steps) / (2 * varying_count)
    off_diagonal = np.maximum(np.vecdot(gram, gram) / varying_count - 1, 0)
    statistics[:, 1] = np.sqrt(off_diagonal / np.maximum(varying_count - 1, 1))
    statistics[:, 2] = 2 / step_count**0.5 * abs(scores).sum(axis=(1, 2)) / varying_count
    return statistics


def _select_excerpts(table: Array) -> Array:
    """Evenly spaced excerpts of a long table. Any one stretch may hold only background noise."""
    if len(table) <= EXCERPT_COUNT * EXCERPT_STEPS:
        return table
    starts = np.linspace(0, len(table) - EXCERPT_STEPS, EXCERPT_COUNT, dtype=int)
    return np.asarray(table[(starts[:, None] + np.arange(EXCERPT_STEPS)).ravel()])
