"""What a client may ask of a training job, and what the job's process is given."""

import os
from dataclasses import dataclass

from pydantic import Field

from symnet.errors import LimitError, Parameter, RecipeError, SymNetError
from symnet.limits import MIB, Limits
from symnet.recipe import Recipe, parse_recipe
from symnet.serving.spool import Part, Spool
from symnet.training.options import RemoteOptions, TrainingOptions

OPTION_FILES = ("recipe", "labels", "groups")
"""The options that name a file in the command, and are uploaded instead."""
MAX_RECIPE_BYTES = MIB


class JobOptions(RemoteOptions):
    groups: str | None = Field(None, description="A regular expression on each set's name.")
    drop_enrolled: bool = Field(False, description="Replace a model that has enrolled sets.")

    def to_training_options(self, recipe: Recipe | None = None) -> TrainingOptions:
        values = self.model_dump(include=set(RemoteOptions.model_fields))
        return TrainingOptions.parse(**values, recipe=recipe)


@dataclass(frozen=True)
class JobRequest:
    """`file_descriptor` is an unnamed file that holds `parts`, so no failure leaves it behind."""

    options: TrainingOptions
    group_pattern: str | None
    drop_enrolled: bool
    limits: Limits
    parts: list[Part]
    file_descriptor: int


def make_job_request(options: JobOptions, spool: Spool, limits: Limits) -> JobRequest:
    for name in OPTION_FILES:
        if len(spool.get_files(name)) + bool(getattr(options, name, None)) > 1:
            raise SymNetError(t"{Parameter(name)} is given more than once.")
    training_options = options.to_training_options(_read_recipe(spool))
    file_descriptor = os.dup(spool.flush_to_disk().fileno())
    return JobRequest(
        training_options,
        options.groups,
        options.drop_enrolled,
        limits,
        spool.parts,
        file_descriptor,
    )


def _read_recipe(spool: Spool) -> Recipe | None:
    if not (files := spool.get_files("recipe")):
        return None
    if files[0].size > MAX_RECIPE_BYTES:
        raise LimitError(
            f"The recipe has {files[0].size:,} bytes; the limit is {MAX_RECIPE_BYTES:,}."
        )
    recipe = parse_recipe(files[0].read(), files[0].name)
    for branch in recipe.branches:
        if "weights" in branch.descriptor.model_dump(exclude_defaults=True):
            raise RecipeError(
                "An uploaded recipe cannot set `weights`, which names a path or a download of the "
                "server. Omit it, or train with `symnet train`."
            )
    return recipe
