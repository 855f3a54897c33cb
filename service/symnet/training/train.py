"""From labelled sets to a model: search on a sample, stream the rest, fit the classifiers."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import median_low
from time import perf_counter

import numpy as np
from threadpoolctl import threadpool_limits

from symnet.classifiers.kda import MAX_LEAVE_ONE_OUT_SETS
from symnet.data.duplicates.grouping import find_components, group_linked_sets
from symnet.data.labels import Labels
from symnet.errors import Message, Parameter, UnusableInputError
from symnet.io import Entry, Source, discover_entries, infer_input_spec
from symnet.io.datasets.recordings import discover_recordings
from symnet.limits import DEFAULT_CONTEXT, ReadContext
from symnet.messages import format_list
from symnet.model.model import GalleryEntry, Model, make_labels
from symnet.model.pipeline import Pipeline
from symnet.parallel import Progress, hide_progress
from symnet.training.candidates import Candidates
from symnet.training.corpus import Corpus
from symnet.training.notes import describe_duplicates, describe_reading
from symnet.training.options import TrainingOptions
from symnet.training.recordings import open_window_corpus
from symnet.training.sample import MAX_SAMPLE_SIZE, Sample
from symnet.training.search import Choice, Search
from symnet.training.trials import CrossValidator, Trial

MIN_SCORED_FRACTION = 0.25


@dataclass(frozen=True)
class Training:
    """A model, its search's trials, and what the user should know of the data and the search."""

    model: Model
    trials: Sequence[Trial]
    search_notes: Sequence[Message]
    corpus: Corpus

    @property
    def notes(self) -> list[Message]:
        duplicates = describe_duplicates(self.corpus, make_labels(self.model.entries))
        return [*describe_reading(self.corpus), *duplicates, *self.search_notes]

    def measure_latency(self) -> float:
        """The seconds that the model takes to read and classify a set of typical length."""
        corpus = self.corpus
        by_length = sorted(corpus.indices, key=lambda index: corpus.records[index].length or 0)
        source, durations = corpus.entries[by_length[len(by_length) // 2]].source, []
        with threadpool_limits(1):
            for _ in range(2):  # The first call also fills caches.
                started = perf_counter()
                self.model.classify(self.model.read(source, None, corpus.read_context))
                durations.append(perf_counter() - started)
        return min(durations)


def discover_sets(
    data: Source | Path,
    options: TrainingOptions,
    labels: Source | Path | None = None,
    groups: Source | str | None = None,
    read_context: ReadContext = DEFAULT_CONTEXT,
) -> list[Entry]:
    """The labelled sets in `data`, for `train_model`. No set is decoded yet.

    With a label or event column, they are whole recordings, which `open_corpus` cuts.
    """
    if options.windowing.column is not None:
        if labels is not None:
            raise UnusableInputError(t"The labels are in a column. Omit {Parameter('labels')}.")
        return discover_recordings(data, groups, read_context)
    return discover_entries(
        data,
        labels=labels,
        groups=groups,
        layout=options.layout,
        read_context=read_context,
    )


def train_model(
    entries: Sequence[Entry],
    options: TrainingOptions,
    read_context: ReadContext = DEFAULT_CONTEXT,
    progress: Progress = hide_progress,
) -> Training:
    """Train in memory. The command, the HTTP job and the estimator each save the model."""
    return fit_model(open_corpus(entries, options, read_context, progress), options)


def open_corpus(
    entries: Sequence[Entry],
    options: TrainingOptions,
    read_context: ReadContext = DEFAULT_CONTEXT,
    progress: Progress = hide_progress,
    tests: Sequence[Entry] = (),
) -> Corpus:
    """`tests` follow the sets of `entries` in the corpus, and have no say in its input spec."""
    if options.windowing.cuts_recordings:

        def measure_accuracy(sample: Corpus) -> float:
            return fit_model(sample, options).model.pipeline.accuracy or 0

        return open_window_corpus(entries, tests, options, read_context, progress, measure_accuracy)
    input_spec, entries = infer_input_spec(
        entries,
        columns=options.columns,
        layout=options.layout,
        rate=options.rate,
        read_context=read_context,
    )
    return Corpus(
        [*entries, *tests],
        options.windowing.apply(input_spec),
        options.skip_damaged,
        read_context,
        progress,
        test_count=len(tests),
    )


def fit_model(corpus: Corpus, options: TrainingOptions) -> Training:
    require_two_classes(corpus.entries[index].label for index in corpus.indices)
    candidates = Candidates(options, corpus.input_spec, corpus.read_fit_sample())
    sample = Sample.read(corpus, candidates, candidates.tiers[0] + candidates.plain_configs)
    require_two_classes(corpus.entries[index].label for index in sample.features)
    # A small fit gains nothing from threads, whose number would show in its last digits.
    with threadpool_limits(1):
        search, fixed = _make_search(sample), candidates.fixed_recipe
        choices = [Choice(fixed) if fixed else search.choose_set_recipe()]
        has_covariances = candidates.plain_configs and search.typical_length != 1
        if has_covariances and not choices[0].recipe.accepts_matrix:
            choices.append(search.choose_matrix_recipe())
        encoded = sample.encode_corpus([choice.recipe for choice in choices])
    entries = _make_gallery_entries(corpus)
    labels = make_labels(entries)
    with threadpool_limits(None if len(entries) > MAX_SAMPLE_SIZE else 1):
        pipelines = [
            Pipeline.fit(encoder, gallery, labels, choice.selection_bias)
            for (encoder, gallery), choice in zip(encoded, choices, strict=True)
        ]
    model = Model(corpus.input_spec, entries, pipelines[0], next(iter(pipelines[1:]), None))
    return Training(model, choices[0].trials, search.notes, corpus)


def group_corpus(corpus: Corpus) -> Labels:
    """The labels of `corpus.indices`, with copies and overlapping sets in one group."""
    links = corpus.scan().restrict(corpus.indices)
    return group_linked_sets(corpus.encode_labels(corpus.indices), np.concatenate(links))


def require_two_classes(labels: Iterable[str]) -> None:
    if len(classes := sorted(set(labels))) < 2:
        raise UnusableInputError(
            "Training needs at least two classes, but found "
            f"{f'one class: {format_list(classes)}' if classes else 'none'}. "
            "Lay the data out as DATA/CLASS/SET."
        )


def _make_search(sample: Sample) -> Search:
    corpus = sample.corpus
    rows = np.searchsorted(corpus.indices, list(sample.features))
    labels, given = group_corpus(corpus)[rows], corpus.encode_labels(corpus.indices)[rows]
    if len(labels.evaluable_indices) < MIN_SCORED_FRACTION * len(given.evaluable_indices):
        labels = given  # An optimistic choice beats none. The accuracy uses the merged groups.
    allows_nearest = len(corpus.indices) <= MAX_LEAVE_ONE_OUT_SETS
    length = median_low(corpus.records[index].length or 0 for index in sample.features)
    return Search(sample, CrossValidator(labels, corpus.input_spec.kind, allows_nearest), length)


def _make_gallery_entries(corpus: Corpus) -> tuple[GalleryEntry, ...]:
    labels, links = group_corpus(corpus), corpus.scan().restrict(corpus.indices)
    copied = set(links.copies.ravel().tolist())
    clusters = find_components(len(labels), links.copies).tolist() if copied else []
    return tuple(
        GalleryEntry(
            entry.name,
            entry.label,
            entry.group,
            fold_group=int(labels.groups[row]) if copied or len(links.overlaps) else None,
            is_boundary=bool(labels.is_boundary[row]),
            weight=float(labels.sample_weights[row]),
            copy_cluster=clusters[row] if row in copied else None,
        )
        for row, entry in enumerate(corpus.entries[index] for index in corpus.indices)
    )
