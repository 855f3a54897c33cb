"""`symnet info`."""

from typing import Annotated

from typer import Option

from symnet.cli import options
from symnet.cli.output import describe_model, print_json, print_result
from symnet.model import load_model


def print_info(
    model: options.ModelPath,
    json: options.Json = False,
    recipe: Annotated[
        bool, Option("--recipe", help="Print only the recipe, as a file for `train --recipe`.")
    ] = False,
) -> None:
    """Show a model's classes, input, accuracy and recipe."""
    opened = load_model(model, load_resources=False)
    summary, toml = opened.summarize(), opened.pipeline.recipe.to_toml().rstrip()
    if json:
        print_json(summary)
    elif recipe:
        print_result(toml)
    else:
        classes = ", ".join(f"{label} ({count})" for label, count in summary["sets"].items())
        print_result(f"{opened.name}, version {opened.version}\n{describe_model(opened)}")
        print_result(
            f"Classes: {classes}\nEnrolled sets: {summary['enrolled']}\n\n# Recipe\n{toml}"
        )
