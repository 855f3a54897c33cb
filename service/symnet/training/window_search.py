"""Choosing a window length by the left-out accuracy of models on a sample of windows."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from symnet.data.contents import InputSpec
from symnet.data.labels import Labels
from symnet.errors import Message, Parameter
from symnet.limits import ReadContext
from symnet.parallel import Progress
from symnet.training.corpus import Corpus
from symnet.training.windows import LabeledSeries, cut_windows

MIN_WINDOW_ROWS, MAX_WINDOW_ROWS, MAX_WINDOW_SECONDS = 8, 256, 8
MAX_CANDIDATE_COUNT = 4
SAMPLE_SIZE = 384
ACCURACY_MARGIN = 0.01
"""A longer window blurs boundaries and delays a stream, so it must be this much more accurate."""


def choose_length(
    recordings: Sequence[LabeledSeries],
    input_spec: InputSpec,
    read_context: ReadContext,
    progress: Progress,
    measure_accuracy: Callable[[Corpus], float],
) -> tuple[int, Message]:
    """The shortest length that is about as accurate as any, and a note on those tried."""
    lengths, accuracies = propose_lengths(recordings, input_spec.rate), dict[int, float]()
    for length in progress(lengths, len(lengths), "Windows"):
        spec = replace(
            input_spec, length=length, step=max(length // 2, _compute_min_step(recordings))
        )
        windows = cut_windows(recordings, spec, read_context.limits)
        labels = Labels.encode([w.label for w in windows], [w.group for w in windows])
        if len(labels.classes) > 1 and max(accuracies.values(), default=0) < 1 - ACCURACY_MARGIN:
            sample = [windows[index] for index in labels.sample_indices(SAMPLE_SIZE)]
            corpus = Corpus(sample, spec, True, read_context, known_overlaps=np.empty((0, 2), int))
            accuracies[length] = measure_accuracy(corpus)
    best = max(accuracies.values(), default=0)
    chosen = next((n for n in accuracies if accuracies[n] >= best - ACCURACY_MARGIN), lengths[0])
    tried = ", ".join(f"{accuracy:.1%} at {length:,}" for length, accuracy in accuracies.items())
    return chosen, t"Chose {Parameter('window', str(chosen))}. A sample scored {tried} rows."


def propose_lengths(recordings: Sequence[LabeledSeries], rate: float | None) -> list[int]:
    """Ascending powers of two, of which every class's typical run holds a few windows."""
    run_lengths = defaultdict(list)
    for _, series, annotations in recordings:
        scale = rate / series.rate if rate and series.rate else 1
        for start, end, label in annotations:
            run_lengths[label].append((end - start) * scale)
    # Weighted by length, so that a label's flicker at the boundaries does not count.
    typical = [np.average(lengths, weights=np.add(lengths, 1)) for lengths in run_lengths.values()]
    limit = min([max(MAX_WINDOW_ROWS, MAX_WINDOW_SECONDS * (rate or 0)), *np.divide(typical, 2)])
    longest = int(np.log2(max(limit, MIN_WINDOW_ROWS)))
    lengths = (2 ** (longest - index) for index in reversed(range(MAX_CANDIDATE_COUNT)))
    return [length for length in lengths if length >= MIN_WINDOW_ROWS]


def _compute_min_step(recordings: Sequence[LabeledSeries]) -> int:
    """A step at which very long recordings still give a bounded number of windows."""
    return sum(len(recording.series.values) for recording in recordings) // (32 * SAMPLE_SIZE)
