"""`symnet demo`: scikit-learn's digits (Alpaydin and Kaynak, 1998), and synthetic recordings."""

import json
import zipfile
from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Argument

from symnet.cli.output import print_result
from symnet.data.contents import PLAIN_SIDE
from symnet.data.synthetic import simulate_activities, write_recording
from symnet.errors import ConflictError

DIGITS = ("zero", "one", "two", "three", "four", "five", "six", "seven", "eight", "nine")
SETS_PER_CLASS = {"train": 6, "test": 3}
FRAME_COUNT, FRAME_SIDE = 16, 32


def write_demo(
    root: Annotated[Path, Argument(metavar="DIR", help="A new or empty directory.")],
) -> None:
    """Write example data: train/, test/, sample.zip, sample.json and recordings/."""
    from PIL import Image
    from sklearn.datasets import load_digits

    if root.exists() and any(root.iterdir()):
        raise ConflictError(f"{root} is not empty. Name a new directory.")
    digits, rng = load_digits(), np.random.default_rng(0)
    for digit, label in enumerate(DIGITS):
        images = iter(rng.permutation(digits.images[digits.target == digit]))
        for split, set_count in SETS_PER_CLASS.items():
            for number in range(1, set_count + 1):
                (directory := root / split / label / f"{label}{number}").mkdir(parents=True)
                for frame in range(1, FRAME_COUNT + 1):
                    image = Image.fromarray((255 - next(images) * 255 / 16).astype(np.uint8))
                    image.resize((FRAME_SIDE, FRAME_SIDE)).save(directory / f"{frame}.png")

    rows = []
    with zipfile.ZipFile(root / "sample.zip", "w") as archive:
        for path in sorted((root / "test/seven/seven1").iterdir()):
            archive.write(path, path.name)
            with Image.open(path) as image:
                rows.append(np.asarray(image.resize((PLAIN_SIDE, PLAIN_SIDE))).ravel())
    matrix = np.cov(rows, rowvar=False).round(3)
    (root / "sample.json").write_text(json.dumps({"matrix": matrix.tolist()}))

    (root / "recordings").mkdir()
    write_recording(root / "recordings/labelled.csv", *simulate_activities(seed=0, repeats=5))
    write_recording(root / "recordings/new.csv", simulate_activities(seed=1, repeats=1)[0])
    print_result(
        f"Wrote {root}: train/, test/, and a set of sevens as sample.zip and sample.json.\n"
        "recordings/ has a synthetic accelerometer signal: labelled.csv to train on, and new.csv."
    )
