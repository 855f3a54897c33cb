"""`symnet train`."""

import shlex
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from symnet.cli import options, output
from symnet.config import KdaConfig
from symnet.messages import format_duration
from symnet.model import check_replaceable, save_model
from symnet.parallel import use_cluster
from symnet.recipe import Recipe

if TYPE_CHECKING:
    from symnet.training.trials import Trial

DEFAULT_PATH = Path("models/default.symnet")


def run_training(
    data: options.Data,
    path: Annotated[Path, Option("--output", "-o", help="The model file to write.")] = DEFAULT_PATH,
    method: options.MethodName = "auto",
    preset: options.PresetName = None,
    recipe: options.RecipeFile = None,
    descriptor: options.DescriptorName = None,
    weights: options.Weights = None,
    labels: options.LabelsFile = None,
    groups: options.Groups = None,
    columns: options.Columns = None,
    layout: options.TableLayout = None,
    rate: options.Rate = None,
    label_column: options.LabelColumn = None,
    event_column: options.EventColumn = None,
    window: options.Window = None,
    step: options.Step = None,
    epoch: options.Epoch = None,
    band: options.Band = None,
    skip_damaged: options.SkipDamaged = False,
    force: Annotated[bool, Option("--force", help="Replace the file if it exists.")] = False,
    drop_enrolled: Annotated[
        bool, Option("--drop-enrolled", help="With --force: lose the sets enrolled in that file.")
    ] = False,
    scheduler: options.Scheduler = None,
    verbose: Annotated[bool, Option("--verbose", "-v", help="Also list the candidates.")] = False,
) -> None:
    """Train a model on labelled sets, and write it to one file."""
    settings = options.parse_training_options(locals())
    from symnet.training.train import discover_sets, train_model

    entries = discover_sets(data, settings, labels, options.parse_groups(groups))
    check_replaceable(path, entries, force, drop_enrolled)
    with use_cluster(scheduler):
        training = train_model(entries, settings, progress=output.show_progress)
    model = save_model(training.model, path, force, drop_enrolled, entries)
    output.print_skipped(training.corpus.list_errors())
    latency = format_duration(training.measure_latency())
    sections = [
        _format_candidates(training.trials, model.pipeline.recipe) if verbose else "",
        "\n".join(map(output.format_for_terminal, training.notes)),
        output.describe_model(model),
        output.describe_errors(model),
        f"Chosen: {_format_descriptors(model.pipeline.recipe)}. One set takes {latency}.",
        f"Wrote {path}. Serve it with:\n  symnet serve {shlex.quote(str(path))}",
    ]
    output.print_result("\n\n".join(filter(None, sections)))


def _format_descriptors(recipe: Recipe) -> str:
    return " + ".join(
        f"{branch.weight:g} × " * (branch.weight != 1) + output.format_summary(branch.descriptor)
        for branch in recipe.branches
    )


def _format_candidates(trials: Sequence[Trial], winner: Recipe) -> str:
    """A row for each list of branches, with its best classifier."""
    rows = {}
    for trial in sorted(trials, key=lambda trial: (trial.recipe != winner, trial.penalized_loss)):
        branches, classifier = trial.recipe.branches, trial.recipe.classifier
        if branches not in rows and isinstance(classifier, KdaConfig):
            first = branches[0]
            layers = ", ".join(layer.layer for layer in first.layers[:-1]) or "none"
            network = [
                layers,
                first.scaling,
                f"{first.regularisation:.0e}",
                first.kernel or "linear",
            ]
            rows[branches] = [
                "winner" * (trial.recipe == winner),
                _format_descriptors(trial.recipe),
                *(network if len(branches) == 1 else [""] * len(network)),
                f"{classifier.ridge:g}",
                classifier.decision,
                f"{trial.penalized_loss:.3f}",
                output.format_percent(trial.result.accuracy),
            ]
    titles = [
        "",
        "Descriptor",
        "Mapping",
        "Scaling",
        "λ",
        "Kernel",
        "Ridge",
        "Decision",
        "Loss",
        "Left out",
    ]
    return output.format_table([titles, *rows.values()]) if rows else ""
