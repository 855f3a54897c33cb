"""The research data sets and their protocols. docs/accuracy.md describes the files."""

import os
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

import numpy as np
from PIL import Image

from symnet.io import Source
from symnet.io.sources import make_upload_source
from symnet.spd import Array

DATA_DIRECTORY = Path(
    os.environ.get("SYMNET_BENCHMARK_DATA") or Path(__file__).parents[2] / "shared/data"
)
TRAINING_SETS_PER_CLASS = {"eth80": 5, "virus": 3, "gtsrb-tracks": 2, "ucf-sports": 4}
SEEDS = range(10)
WEIZMANN_FOLD_COUNT = 3


@dataclass(frozen=True)
class Dataset:
    """`sets` are arrays or in-memory files. `masks` are true at each split's training sets.

    `rate` is in hertz. Exported tables do not state it, so the default model is not given it.
    """

    sets: list[Any]
    labels: Array
    names: Array
    masks: list[Array] = field(default_factory=list)
    groups: Array | None = None
    columns: tuple[str, ...] = ()
    rate: float | None = None

    def __getitem__(self, mask: Array) -> Self:
        return replace(
            self,
            sets=[self.sets[index] for index in np.flatnonzero(mask)],
            labels=self.labels[mask],
            names=self.names[mask],
            masks=[],
            groups=None if self.groups is None else self.groups[mask],
        )

    def make_splits(self) -> list[tuple[Self, Self]]:
        return [(self[mask], self[~mask]) for mask in self.masks]

    def write(self, directory: Path, grouped: bool = True) -> Path:
        """Write CLASS[/GROUP]/SET, where a set is a directory of PNG files, a CSV or its file."""
        groups = self.groups if grouped and self.groups is not None else [""] * len(self.sets)
        for item, label, group, name in zip(
            self.sets, self.labels, groups, self.names, strict=True
        ):
            (parent := directory / label / group).mkdir(parents=True, exist_ok=True)
            if isinstance(item, Source):
                (parent / item.name).write_bytes(item.read())
            elif item.ndim == 2:
                header = ",".join(self.columns)
                np.savetxt(parent / f"{name}.csv", item, "%.9g", ",", header=header, comments="")
            else:
                (parent / name).mkdir()
                for number, frame in enumerate(item, 1):
                    Image.fromarray(frame).save(parent / name / f"{number}.png")
        return directory


def load_dataset(name: str) -> Dataset:
    with np.load(DATA_DIRECTORY / f"{name}.npz") as file:
        arrays = dict(file)
    return Dataset(
        _unpack_sets(arrays),
        arrays["labels"],
        arrays["names"],
        _make_masks(name, arrays),
        arrays.get("groups"),
        tuple(map(str, arrays.get("columns", ()))),
        float(arrays["rate"]) if "rate" in arrays else None,
    )


def list_recordings(name: str, part: str) -> list[Path]:
    """The gzipped CSV files of `hapt` or `muse-ssvep`. `part` is `train` or `test`."""
    return sorted((DATA_DIRECTORY / "continuous" / name / part).glob("*.csv.gz"))


def reduce_frames(frames: Array) -> Array:
    """Frames as a client would reduce them with Pillow: grey, 20×20, one row each."""
    small = (Image.fromarray(frame).convert("L").resize((20, 20)) for frame in frames)
    return np.array([np.asarray(image).ravel() for image in small], dtype=float)


def _unpack_sets(arrays: dict[str, Array]) -> list[Any]:
    if "covariances" in arrays:
        return list(arrays["covariances"])
    boundaries = arrays["lengths"].cumsum()[:-1]
    if "frames" in arrays:
        return np.split(arrays["frames"], boundaries)
    files = zip(arrays["names"], np.split(arrays["contents"], boundaries), strict=True)
    return [make_upload_source(f"{name}{arrays['suffix']}", data.tobytes()) for name, data in files]


def _make_masks(name: str, arrays: dict[str, Array]) -> list[Array]:
    if "is_train" in arrays:
        return [arrays["is_train"]]
    labels, groups = arrays["labels"], arrays.get("groups")
    if name == "weizmann":
        folds = np.split(np.unique(groups), WEIZMANN_FOLD_COUNT)
        return [np.isin(groups, people, invert=True) for people in folds]
    count = TRAINING_SETS_PER_CLASS[name]
    if groups is None:
        return [_draw_sets(labels, count, seed) for seed in SEEDS]
    return [_draw_groups(labels, groups, count, seed) for seed in SEEDS]


def _draw_sets(labels: Array, count: int, seed: int) -> Array:
    random = np.random.default_rng(seed)
    indices = np.arange(len(labels))
    drawn = [random.permutation(indices[labels == label])[:count] for label in np.unique(labels)]
    return np.isin(indices, np.concatenate(drawn))


def _draw_groups(labels: Array, groups: Array, count: int, seed: int) -> Array:
    """In random order, take each group that brings the class sizes nearer to `count`."""
    classes, targets = np.unique(labels, return_inverse=True)
    deficits, drawn = np.full(len(classes), count), []
    for group in np.random.default_rng(seed).permutation(np.unique(groups)):
        remaining = deficits - np.bincount(targets[groups == group], minlength=len(classes))
        if abs(remaining).sum() < abs(deficits).sum():
            deficits = remaining
            drawn.append(group)
    return np.isin(groups, drawn)
