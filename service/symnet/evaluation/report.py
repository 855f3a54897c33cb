"""The report: one HTML page with inline SVG, which needs no script, font or network."""

from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from symnet.data.metrics import RocCurve, compute_roc_curve
from symnet.evaluation.evaluator import Run
from symnet.evaluation.projection import project_held_out_sets
from symnet.evaluation.summary import stack_scores, summarize_run
from symnet.messages import format_duration

PALETTE = (
    *("#2563c9", "#e8790c", "#1e9a55", "#d4303f", "#8a54cf"),
    *("#8a5a35", "#e569b5", "#12a9bd", "#a8a51a", "#47505e"),
)
GOLDEN_ANGLE = 137.5
PLOT_SIDE = 300


def render_report(title: str, notes: list[str], skipped: list[str], runs: Sequence[Run]) -> str:
    """The page for runs on one protocol. Each method is trained once more, for its t-SNE plots."""
    loader = PackageLoader("symnet.evaluation")
    templates = Environment(loader=loader, autoescape=True, undefined=StrictUndefined)
    templates.trim_blocks = templates.lstrip_blocks = True
    templates.filters.update(
        percent=_format_percent, duration=format_duration, points=_format_curve
    )
    protocol = runs[0].protocol
    return templates.get_template("report.html", globals={"side": PLOT_SIDE}).render(
        title=title,
        notes=notes,
        protocol=protocol,
        classes=protocol.labels.classes,
        colors=_choose_colors(len(protocol.labels.classes)),
        methods=[
            _build_section(run) for run in protocol.corpus.progress(runs, len(runs), "Drawing")
        ],
        skipped=skipped,
    )


def _build_section(run: Run) -> dict[str, Any]:
    indices, scores = stack_scores(run)
    positive = run.protocol.labels.make_indicators()[indices] > 0
    recipe, use_count = Counter(split.recipe for split in run.splits).most_common(1)[0]
    return summarize_run(run) | {
        "curves": list(map(compute_roc_curve, positive.T, scores.T, strict=True)),
        "micro_curve": compute_roc_curve(positive, scores),
        "projection": project_held_out_sets(run),
        "recipe": recipe,
        "use_count": use_count,
    }


def _choose_colors(count: int) -> Sequence[str]:
    if count <= len(PALETTE):
        return PALETTE[:count]
    return [f"hsl({n * GOLDEN_ANGLE % 360:.0f} 70% {(34, 46, 60)[n % 3]}%)" for n in range(count)]


def _format_percent(fraction: float | None) -> str:
    return "–" if fraction is None else f"{100 * fraction:.1f}"


def _format_curve(curve: RocCurve) -> str:
    """A curve as SVG polyline points, without the steps that are smaller than a pixel."""
    pixels = np.stack([curve.false_positive_rates, 1 - curve.true_positive_rates], 1) * PLOT_SIDE
    return " ".join(dict.fromkeys(f"{x:.0f},{y:.0f}" for x, y in pixels))
