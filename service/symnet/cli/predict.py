"""`symnet predict`."""

from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from typer import Exit, Option

from symnet.cli import options
from symnet.cli.output import (
    format_for_terminal,
    format_percent,
    format_table,
    print_error,
    print_json,
    print_result,
)
from symnet.errors import Parameter, SymNetError
from symnet.inference.batch import classify_all
from symnet.io import Source, split_sets
from symnet.io.sources import Array, make_path_source
from symnet.limits import ReadContext
from symnet.messages import format_count
from symnet.model import Result, load_model
from symnet.parallel import use_cluster

if TYPE_CHECKING:
    from symnet.inference.timeline import Timeline

Batch = Annotated[
    bool, Option("--batch", help="Each input is a directory, archive or array of many sets.")
]
Embedding = Annotated[bool, Option("--embedding", help="Add discriminant coordinates to --json.")]
AsTimeline = Annotated[
    bool, Option("--timeline", help="Each input is a long recording or video: list its segments.")
]


def classify_inputs(
    model_path: options.ModelPath,
    inputs: options.Inputs,
    json: options.Json = False,
    role: options.As = None,
    batch: Batch = False,
    embedding: Embedding = False,
    timeline: AsTimeline = False,
    window: options.Window = None,
    step: options.Step = None,
    scheduler: options.Scheduler = None,
) -> None:
    """Classify sets or matrices: one line for each, in order."""
    if timeline and (role or batch or embedding):
        raise SymNetError("--timeline cannot be combined with --as, --batch or --embedding.")
    if not timeline and (window or step):
        raise SymNetError("--window and --step need --timeline.")
    model, read_context = load_model(model_path), ReadContext()

    def list_sets(source: Source) -> list[Source]:
        """Without --batch, only an array is split, and only where lines are named."""
        if batch or not json:
            with suppress(SymNetError):  # Reading raises the same error, in input order.
                parts = split_sets(source, model.input_spec, role, read_context)
                if batch or all(isinstance(part, Array) for part in parts):
                    return parts
        return [source]

    sources = list(map(make_path_source, inputs))
    with use_cluster(scheduler):
        if timeline:
            from symnet.inference.timeline import compute_timelines

            timelines = compute_timelines(model, sources, window, step)
            _print_results(sources, timelines, None if json else _format_timeline)
        else:
            sources = [part for source in sources for part in list_sets(source)]
            results = classify_all(model, sources, role, read_context, embedding)
            _print_results(sources, results, None if json else _format_result)


def _print_results[T](
    sources: Sequence[Source],
    results: Iterable[T | SymNetError],
    format_text: Callable[[T], str] | None,
) -> None:
    """As JSON without `format_text`. An error keeps its line, and fails the command at the end."""
    exit_code = 0
    for result, source in zip(results, sources, strict=True):
        if isinstance(result, SymNetError):
            exit_code = 1
            print_error(f"Error: {format_for_terminal(result)}")
            if not format_text:
                print_json(result.to_problem(Parameter.format_option))
        elif format_text:
            print_result(f"{source.name}: {format_text(result)}")
        else:
            print_json(result)
    raise Exit(exit_code)


def _format_timeline(timeline: Timeline) -> str:
    rows = [["Start", "End", "From", "To", "Label", "Confidence"]]
    for segment in timeline["segments"]:
        label = segment["label"]
        if segment["unknown"] or label is None:
            label = f"unknown, nearest to {label}" if label else "unknown"
        rows.append(
            [
                *map(str, (segment["start"], segment["end"])),
                *map(_format_time, (segment["start_seconds"], segment["end_seconds"])),
                label,
                format_percent(segment["confidence"]),
            ]
        )
    table = format_table(rows if timeline["rate"] else [row[:2] + row[4:] for row in rows])
    counts = (
        format_count(len(rows) - 1, "segment"),
        format_count(len(timeline["windows"]), "window"),
    )
    return "\n  ".join([" from ".join(counts), *table.split("\n"), *timeline["warnings"]])


def _format_time(seconds: float | None) -> str:
    minutes, centiseconds = divmod(round(100 * (seconds or 0)), 6000)
    hours = f"{minutes // 60}:{minutes % 60:02}" if minutes >= 60 else minutes
    return f"{hours}:{centiseconds / 100:05.2f}"


def _format_result(result: Result) -> str:
    best, *others = (f"{label} {format_percent(p)}" for label, p in result["scores"].items())
    prediction = f"unknown, nearest to {best}" if result["unknown"] else best
    skipped = [f"Skipped {part['name']}: {part['reason']}" for part in result["skipped"]]
    summary = f"{prediction} (then {', '.join(others[:2])})"
    return "\n  ".join([summary, *result["warnings"], *skipped])
