"""Text for a terminal. Labels and names are users' text, so control characters never pass."""

import json
import sys
from collections import Counter
from collections.abc import Iterable, Sequence

from symnet import config
from symnet.data.contents import InputSpec
from symnet.errors import Message, Parameter, format_message
from symnet.messages import format_count, format_list
from symnet.model import Model, audit_model

CONFUSED_PAIR_COUNT = 5


def print_result(text: str) -> None:
    print(_escape_controls(text))


def print_error(text: str) -> None:
    print(_escape_controls(text), file=sys.stderr)


def print_skipped(errors: Iterable[Message]) -> None:
    for error in errors:
        print_error(f"Skipped {format_for_terminal(error)}")


def print_json(data: object) -> None:
    print(json.dumps(data))


def show_progress[Step](steps: Iterable[Step], total: int, title: str) -> Iterable[Step]:
    """A bar on a terminal, and one line in a log."""
    if not total:
        return steps
    if not sys.stderr.isatty():
        print_error(f"{title}: {total} to do")
        return steps
    from rich.console import Console
    from rich.progress import track

    return track(steps, f"{title:10}", total, console=Console(stderr=True))


def format_for_terminal(message: object) -> str:
    """A message or an error, with its parameters spelled as options."""
    return format_message(message, Parameter.format_option)


def format_table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths, strict=False)).rstrip() for row in rows)


def format_percent(fraction: float | None) -> str:
    return "–" if fraction is None else f"{fraction:.1%}"


def format_summary(settings: config.Settings) -> str:
    """A part of a recipe by its name, with the settings that are not its defaults."""
    changed = settings.model_dump(exclude_defaults=True)
    name = getattr(settings, "name", None) or getattr(settings, "layer", "")
    details = (key if value is True else f"{key} {value}" for key, value in changed.items())
    return f"{name} ({', '.join(details)})" if changed else name


def describe_model(model: Model) -> str:
    """What a model takes, and how well it does."""
    summary, input_spec = model.summarize(), model.input_spec
    lines = [f"{len(model.entries)} sets of {input_spec.kind} in {len(model.classes)} classes"]
    if input_spec.kind == "tables":
        lines.append(
            f"Columns: {', '.join(input_spec.columns or [f'{input_spec.width}, unnamed'])}"
        )
    lines += _describe_windows(input_spec)
    if summary["accuracy"] is None:
        return "\n".join(
            [*lines, "No accuracy is known: no class has two independent sets or groups."]
        )
    accuracy, bounds = format_percent(summary["accuracy"]), summary["accuracy_interval"]
    interval = f" (95% interval {' to '.join(map(format_percent, bounds))})" if bounds else ""
    lines.append(f"Cross-validated accuracy: {accuracy}{interval}")
    if len(model.pipelines) > 1 and summary["covariance_accuracy"] is not None:
        size = f"{input_spec.width}×{input_spec.width}"
        lines.append(
            f"From a plain {size} covariance: {format_percent(summary['covariance_accuracy'])}"
        )
    if singletons := [label for label, count in summary["sets"].items() if count == 1]:
        lines.append(f"Not counted, as they have only one set: {format_list(singletons)}")
    lines.append(
        "Whole groups were left out, and all classes weigh the same."
        if summary["grouped"]
        else "This takes every set for an independent subject. If some share one, pass --groups."
    )
    return "\n".join(lines)


def _describe_windows(spec: InputSpec) -> list[str]:
    def format_length(row_count: int) -> str:
        return f"{row_count:,} rows" + (f" ({row_count / spec.rate:.4g} s)" if spec.rate else "")

    lines = [f"Rate: {spec.rate:g} Hz"] if spec.rate else []
    if spec.band:
        lines.append(f"Band: {spec.band[0]:g} to {spec.band[1] or (spec.rate or 0) / 2:g} Hz")
    if spec.epoch_start is not None:
        offset = format_length(spec.epoch_start)
        lines.append(f"Epochs: {format_length(spec.length)}, from {offset} after each event")
    elif spec.step:
        lines.append(f"Windows: {format_length(spec.length)}, every {format_length(spec.step)}")
    return lines


def describe_errors(model: Model) -> str:
    """Each class's left-out recall, worst first, and the most confused pairs of classes."""
    audit = audit_model(model)
    recalls = sorted(
        (recall, label) for label, recall in audit["recall"].items() if recall is not None
    )
    if not recalls:
        return ""
    rows = [["Class", "Recall"], *([label, format_percent(recall)] for recall, label in recalls)]
    confusions = Counter((each["label"], each["predicted"]) for each in audit["suspects"])
    pairs = [
        f"  {label} taken for {predicted}: {format_count(count, 'set')}"
        for (label, predicted), count in confusions.most_common(CONFUSED_PAIR_COUNT)
    ]
    return "\n".join([format_table(rows), *(["", "Most confused:", *pairs] if pairs else [])])


def _escape_controls(text: str) -> str:
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)
