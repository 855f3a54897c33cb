"""`symnet cluster`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from symnet.cli import options, output
from symnet.io import discover_entries
from symnet.parallel import use_cluster
from symnet.training.options import Method


def list_clusters(
    data: Annotated[Path, Argument(metavar="DATA", help="DATA/SET, or an array of many sets.")],
    clusters: Annotated[int, Option(min=1, help="How many clusters to find.")],
    method: Annotated[Method, Option(help="The method whose network embeds the sets.")] = "auto",
    preset: options.PresetName = None,
    recipe: options.RecipeFile = None,
    descriptor: options.DescriptorName = None,
    weights: options.Weights = None,
    columns: options.Columns = None,
    layout: options.TableLayout = None,
    rate: options.Rate = None,
    skip_damaged: options.SkipDamaged = False,
    scheduler: options.Scheduler = None,
    as_json: options.Json = False,
) -> None:
    """Sort sets that have no labels into clusters."""
    settings = options.parse_training_options(locals())
    from symnet.evaluation.clustering import cluster_sets
    from symnet.training.train import open_corpus

    entries = discover_entries(data, layout=layout, labeled=False)
    corpus = open_corpus(entries, settings, progress=output.show_progress)
    with use_cluster(scheduler):
        assigned = cluster_sets(corpus, clusters, settings)
    output.print_skipped(corpus.list_errors())
    if as_json:
        output.print_json(assigned)
    else:
        rows = ([str(assigned[name]), name] for name in sorted(assigned, key=assigned.__getitem__))
        output.print_result(output.format_table([["Cluster", "Set"], *rows]))
