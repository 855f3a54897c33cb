"""A recipe: named, weighted branches and a classifier. docs/recipes.md is the reference."""

import tomllib
from collections import Counter
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Self

import tomli_w
from pydantic import (
    Field,
    SerializeAsAny,
    SerializerFunctionWrapHandler,
    ValidationError,
    field_validator,
    model_serializer,
    model_validator,
)

from symnet.config import ClassifierConfig, KdaConfig, NetworkConfig, Positive, Settings
from symnet.descriptors.base import DescriptorConfig
from symnet.descriptors.registry import get_config_types
from symnet.errors import RecipeError


class BranchRecipe(NetworkConfig):
    """A descriptor, the network after it, and the `weight` of its kernel in the sum."""

    descriptor: SerializeAsAny[DescriptorConfig]
    name: str | None = Field(default=None, exclude_if=lambda name: name is None)
    weight: Positive = Field(default=1.0, exclude_if=lambda weight: weight == 1)

    @field_validator("descriptor", mode="before")
    @classmethod
    def _parse_descriptor(cls, value: Any) -> Any:
        if not isinstance(value, dict):
            return value
        config_types = get_config_types()
        if (name := str(value.get("name"))) not in config_types:
            raise ValueError(f"its name must be one of {', '.join(config_types)}")
        return config_types[name].model_validate(value)


class Recipe(Settings):
    """A branch's setting at the top level is the default of all branches, or of the only one."""

    branches: Annotated[tuple[BranchRecipe, ...], Field(min_length=1)]
    classifier: Annotated[ClassifierConfig, Field(discriminator="name")] = KdaConfig()

    @model_validator(mode="before")
    @classmethod
    def _distribute_settings(cls, data: Any) -> Any:
        if not isinstance(data, dict) or not (
            shared := {k: data[k] for k in data.keys() - cls.model_fields}
        ):
            return data
        branches = data.get("branches", [{}])
        if isinstance(branches, list | tuple):
            branches = [shared | each if isinstance(each, dict) else each for each in branches]
        return {"branches": branches, "classifier": data.get("classifier", KdaConfig())}

    @model_serializer(mode="wrap")
    def _flatten_single_branch(self, serialize: SerializerFunctionWrapHandler) -> Any:
        data = serialize(self)
        return data.pop("branches")[0] | data if len(self.branches) == 1 else data

    @model_validator(mode="after")
    def _validate_names(self) -> Self:
        if len(self.named_branches) < len(self.branches):
            raise ValueError("two branches have the same name")
        return self

    def copy_with(self, **changes: object) -> Self:
        """A copy with some settings changed. A branch's setting is changed in every branch."""
        own = {key: changes.pop(key) for key in type(self).model_fields if key in changes}
        return super().copy_with(
            **{"branches": [b.copy_with(**changes) for b in self.branches]} | own
        )

    if not TYPE_CHECKING:

        def __getattr__(self, name: str) -> Any:
            if name in BranchRecipe.model_fields:
                return getattr(self.main_branch, name)
            return super().__getattr__(name)

    @property
    def main_branch(self) -> BranchRecipe:
        return max(self.branches, key=lambda branch: branch.weight)

    @property
    def named_branches(self) -> dict[str, BranchRecipe]:
        """A branch without a name has its descriptor's, numbered from the second use on."""
        counts, named = Counter[str](), {}
        for branch in self.branches:
            counts[stem := branch.descriptor.name] += 1
            named[branch.name or (stem if counts[stem] == 1 else f"{stem}-{counts[stem]}")] = branch
        return named

    @property
    def accepts_matrix(self) -> bool:
        return all(branch.descriptor.accepts_matrix for branch in self.branches)

    def summarize(self) -> dict[str, Any]:
        """As JSON, with the main branch's descriptor and network at the top level."""
        main = self.main_branch.model_dump(
            mode="json", exclude={"name", "weight", "kernel", "width"}
        )
        return main | self.model_dump(mode="json")

    def to_toml(self) -> str:
        return tomli_w.dumps(self.model_dump(mode="json", exclude_none=True))


def read_recipe(path: Path) -> Recipe:
    try:
        return parse_recipe(path.read_bytes(), str(path))
    except OSError as error:
        raise RecipeError(f"The recipe {path} cannot be read: {error.strerror}.") from None


def parse_recipe(content: bytes, name: str) -> Recipe:
    try:
        return Recipe.model_validate(tomllib.loads(content.decode("utf-8-sig")))
    except ValidationError as error:
        causes = (
            f"{'.'.join(map(str, e['loc'])) or 'branches'}: {e['msg']}" for e in error.errors()
        )
        raise RecipeError(f"The recipe {name} is invalid. {'; '.join(causes)}.") from None
    except (ValueError, RecursionError) as error:
        raise RecipeError(f"The recipe {name} cannot be read as TOML: {error}.") from None
