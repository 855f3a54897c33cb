"""A corpus of windows from continuous recordings."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from symnet.data.contents import InputSpec
from symnet.data.windowing import Annotation
from symnet.errors import Message, Parameter, SymNetError, UnusableInputError
from symnet.io import Entry, infer_input_spec
from symnet.io.datasets.entries import normalize_text
from symnet.io.datasets.recordings import Recording, read_recording
from symnet.io.interpret.markers import align_annotations
from symnet.io.interpret.tables import make_time_series
from symnet.limits import Limits, ReadContext
from symnet.messages import format_list
from symnet.parallel import Progress, map_parallel
from symnet.training.corpus import Corpus
from symnet.training.options import TrainingOptions
from symnet.training.window_search import MAX_WINDOW_ROWS, choose_length
from symnet.training.windows import LabeledSeries, cut_windows, link_windows, refuse_label_channels

ZERO_DECIMALS = re.compile(r"(?<=\d)\.0+$")


def open_window_corpus(
    entries: Sequence[Entry],
    tests: Sequence[Entry],
    options: TrainingOptions,
    read_context: ReadContext,
    progress: Progress,
    measure_accuracy: Callable[[Corpus], float],
) -> Corpus:
    """The windows of `entries`, followed by those of `tests`, which have no say in their length."""
    parameters, limits, notes = options.windowing, read_context.limits, list[Message]()

    def map_recordings[T, R](work: Callable[[T], R], items: Sequence[T]) -> list[R]:
        results = []
        for outcome in progress(map_parallel(work, items), len(items), "Reading"):
            if not isinstance(outcome, SymNetError):
                results.append(outcome)
            elif options.skip_damaged:
                notes.append(t"Skipped a recording. {outcome}")
            else:
                raise outcome
        return results

    read = partial(read_recording, options=parameters, read_context=read_context)
    recordings = map_recordings(read, entries)
    input_spec = _infer_spec(recordings, options, read_context)
    interpret = partial(_interpret_recording, input_spec, limits)
    series = map_recordings(interpret, recordings)
    series = _respell_labels(series, series)
    if options.columns is None:
        refuse_label_channels(series, input_spec)
    if parameters.window is None and parameters.epoch is None:
        length, note = choose_length(series, input_spec, read_context, progress, measure_accuracy)
        input_spec, notes = replace(input_spec, length=length), [*notes, note]
    step = input_spec.step or max(input_spec.length // 2, 1)
    input_spec = replace(input_spec, step=step, min_length=input_spec.length)
    windows = cut_windows(series, input_spec, limits)
    notes += _check_classes(series, windows, input_spec)
    test_series = map_recordings(interpret, map_recordings(read, tests)) if tests else []
    test_series = _respell_labels(test_series, series)
    test_windows = cut_windows(test_series, input_spec, limits, may_use_blocks=False)
    if tests and not test_windows:
        raise UnusableInputError("The test recordings have no labelled window.")
    return Corpus(
        [*windows, *test_windows],
        input_spec,
        options.skip_damaged,
        read_context,
        progress,
        known_overlaps=link_windows([*series, *test_series], [*windows, *test_windows], input_spec),
        test_count=len(test_windows),
        notes=notes,
    )


def _infer_spec(
    recordings: Sequence[Recording], options: TrainingOptions, read_context: ReadContext
) -> InputSpec:
    if not recordings:
        raise UnusableInputError("There is no recording that can be read.")
    input_spec, _ = infer_input_spec(
        [replace(recording.entry, source=recording.table) for recording in recordings],
        columns=recordings[0].renumber_columns(options.columns),
        layout=options.layout or "time-first",
        rate=options.rate,
        read_context=read_context,
    )
    first = recordings[0]
    span = input_spec.span or first.table.values.shape[1]
    # Until the window is chosen, the length only says which gaps are short enough to fill.
    input_spec = options.windowing.apply(replace(input_spec, length=MAX_WINDOW_ROWS, span=span))
    return replace(input_spec, annotation_column=first.column_name or input_spec.annotation_column)


def _interpret_recording(
    input_spec: InputSpec, limits: Limits, recording: Recording
) -> LabeledSeries:
    series = make_time_series(recording.table, input_spec, limits, is_block=True)
    annotations = recording.annotations
    if series.row_indices is not None:
        annotations = align_annotations(annotations, series.row_indices)
    return LabeledSeries(recording.entry, series, annotations)


def _respell_labels(
    series: Sequence[LabeledSeries], references: Sequence[LabeledSeries]
) -> list[LabeledSeries]:
    """Spell each whole number in one way, the shortest in `references`.

    pandas writes the label 1 as 1.0 in a file that has an empty cell, and as 1 in the others.
    """
    texts = {each.text for recording in references for each in recording.annotations}
    spellings = {ZERO_DECIMALS.sub("", t): t for t in sorted(texts, key=len, reverse=True)}

    def respell_label(annotation: Annotation) -> Annotation:
        key = ZERO_DECIMALS.sub("", annotation.text)
        return annotation._replace(text=spellings.get(key, annotation.text))

    return [s._replace(annotations=list(map(respell_label, s.annotations))) for s in series]


def _check_classes(
    series: Sequence[LabeledSeries], windows: Sequence[Entry], input_spec: InputSpec
) -> list[Message]:
    """Refuse fewer than two classes, and name the labels that got no window."""
    labels = {normalize_text(each.text) for recording in series for each in recording.annotations}
    classes = {window.label for window in windows}
    unit, parameter = ("run", "window") if input_spec.epoch_start is None else ("event", "epoch")
    missing = (
        t"No {unit} of {format_list(sorted(labels - classes), 12)} has a whole {parameter} of "
        t"{input_spec.length:,} rows that vary. Try a shorter {Parameter(parameter)}."
    )
    if len(labels) < 2:
        raise UnusableInputError(
            f"Training needs at least two classes, but found only: {format_list(labels) or 'none'}."
        )
    if len(classes) < 2:
        raise UnusableInputError(missing)
    return [missing] if labels != classes else []
