"""Arguments and options that several commands share."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from symnet.data.contents import Layout, Role
from symnet.io import Source
from symnet.io.sources import make_path_source
from symnet.presets import Preset
from symnet.recipe import read_recipe
from symnet.training.options import Method, RemoteOptions, TrainingOptions


def _make_option(name: str, *flags: str, metavar: str | None = None) -> Any:
    field = RemoteOptions.model_fields.get(name) or TrainingOptions.model_fields[name]
    return Option(*flags, help=field.description, metavar=metavar)


TABLE_SUFFIX = re.compile(r"\.(csv|tsv|txt|json|xlsx?|ods|parquet|npy|npz|mat)$")

ModelPath = Annotated[Path, Argument(metavar="MODEL", help="A .symnet file.")]
Inputs = Annotated[
    list[Path],
    Argument(
        metavar="INPUT...", help="Directories of frames, archives, videos, tables or matrices."
    ),
]
Data = Annotated[
    Path,
    Argument(
        metavar="DATA", help="DATA/CLASS/SET, DATA/CLASS/GROUP/SET, or an array of many sets."
    ),
]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
As = Annotated[
    Role | None,
    Option("--as", help="What a square table is. Default: what the model was trained on."),
]
RecipeFile = Annotated[Path | None, Option(help="A TOML file with every setting.")]
LabelsFile = Annotated[Path | None, Option(help="One label for each set, when DATA is one array.")]
Groups = Annotated[
    str | None,
    Option(help="Each set's group: a regular expression on its name, or a table's path."),
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Distribute the work over this Dask cluster.")
]
MethodName = Annotated[Method, _make_option("method")]
PresetName = Annotated[Preset | None, _make_option("preset")]
DescriptorName = Annotated[str | None, _make_option("descriptor", metavar="NAME")]
Weights = Annotated[str | None, _make_option("weights", metavar="NAME")]
Columns = Annotated[str | None, _make_option("columns", metavar="NAMES")]
TableLayout = Annotated[Layout | None, _make_option("layout")]
Rate = Annotated[float | None, _make_option("rate", metavar="HZ")]
SkipDamaged = Annotated[bool, _make_option("skip_damaged", "--skip-damaged")]
LabelColumn = Annotated[str | None, _make_option("label_column", metavar="NAME")]
EventColumn = Annotated[str | None, _make_option("event_column", metavar="NAME")]
Window = Annotated[str | None, _make_option("window", metavar="LENGTH")]
Step = Annotated[str | None, _make_option("step", metavar="LENGTH")]
Epoch = Annotated[str | None, _make_option("epoch", metavar="START:END")]
Band = Annotated[str | None, _make_option("band", metavar="LOW:HIGH")]


def parse_training_options(arguments: Mapping[str, Any]) -> TrainingOptions:
    """From those of a command's `arguments` that are training options."""
    values = {name: arguments[name] for name in TrainingOptions.model_fields if name in arguments}
    recipe = read_recipe(path) if (path := values.pop("recipe", None)) else None
    return TrainingOptions.parse(**values, recipe=recipe)


def parse_groups(groups: str | None) -> Source | str | None:
    """The table at this path or, if it is no path, a regular expression."""
    if groups and (Path(groups).is_file() or (TABLE_SUFFIX.search(groups) and "(" not in groups)):
        return make_path_source(groups)
    return groups
