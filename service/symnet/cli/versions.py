"""`symnet versions` and `symnet rollback`."""

from typing import Annotated

from typer import Argument

from symnet.cli import options
from symnet.cli.output import describe_model, format_table, print_json, print_result
from symnet.errors import NotFoundError
from symnet.model import list_versions, rollback_model


def print_versions(path: options.ModelPath, json: options.Json = False) -> None:
    """List a model's current and kept versions, newest first."""
    versions = list_versions(path)
    if json:
        print_json({"versions": versions})
        return
    rows = [["", "Version", "Created (UTC)", "Change"]]
    for each in versions:
        created = each["created"][:19].replace("T", " ")
        rows.append(["current" * each["current"], each["version"], created, each["change"]])
    print_result(format_table(rows))


def restore_version(
    path: options.ModelPath,
    version: Annotated[
        str | None, Argument(metavar="[VERSION]", help="Default: the one before the current one.")
    ] = None,
) -> None:
    """Make a kept version of a model the current one. This can be undone in the same way."""
    kept = (each["version"] for each in list_versions(path) if not each["current"])
    if not (version := version or next(kept, None)):
        raise NotFoundError(f"The model {path.stem} has no earlier version.")
    print_result(f"Rolled back to {version}\n{describe_model(rollback_model(path, version))}")
