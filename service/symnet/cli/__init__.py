"""The `symnet` command. Progress goes to standard error, and results to standard output."""

import sys

import typer

from symnet.cli.cluster import list_clusters
from symnet.cli.demo import write_demo
from symnet.cli.evaluate import evaluate_methods
from symnet.cli.gallery import enroll_sets, print_audit, relabel_set, remove_class_or_set
from symnet.cli.info import print_info
from symnet.cli.output import format_for_terminal, print_error
from symnet.cli.predict import classify_inputs
from symnet.cli.serve import serve_models
from symnet.cli.train import run_training
from symnet.cli.versions import print_versions, restore_version
from symnet.errors import SymNetError

app = typer.Typer(
    help="Classify sets of images, recordings and covariance matrices.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
app.command("demo")(write_demo)
app.command("train")(run_training)
app.command("predict")(classify_inputs)
app.command("serve")(serve_models)
app.command("evaluate")(evaluate_methods)
app.command("cluster")(list_clusters)
app.command("enroll")(enroll_sets)
app.command("audit")(print_audit)
app.command("relabel")(relabel_set)
app.command("remove")(remove_class_or_set)
app.command("versions")(print_versions)
app.command("rollback")(restore_version)
app.command("info")(print_info)


def main() -> None:
    try:
        app()
    except (SymNetError, OSError) as error:
        print_error(f"Error: {format_for_terminal(error)}")
        sys.exit(1)
