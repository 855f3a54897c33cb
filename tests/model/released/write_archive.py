"""Archive model files and their results: run it once with each release that has a new format.

Usage: python write_archive.py format-N.tar.zst. The `pretrained` model needs that descriptor's
requirements. Frames vary in one corner only, so that the 400×400 matrices compress well.
"""

import subprocess
import sys
import tarfile
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

METHODS = ("auto", "symnet-v1", "symnet-v2", "nysksr", "cdl")
OPTIONS = {
    **{f"{k}-{m}": ("--method", m) for k, m in product(("images", "tables", "matrices"), METHODS)},
    **{f"images-{d}": ("--descriptor", d) for d in ("shape", "colour", "texture", "pretrained")},
    **{f"tables-{d}": ("--descriptor", d) for d in ("motion", "rhythm")},
}


def write_set(path, kind, label, seed):
    random, pattern = np.random.default_rng([label, seed]), np.random.default_rng(label)
    if kind == "images":
        values = np.full((6, 20, 20), 60, np.uint8)
        weights, patterns = random.random((6, 3)), pattern.random((3, 3, 3))
        values[:, :3, :3] = 60 * np.einsum("fi,aib->fab", weights, patterns)
    else:
        values = random.normal(size=(40, 3)) @ pattern.normal(size=(3, 3)) * [1, 1, 100]
    path.parent.mkdir(parents=True, exist_ok=True)
    np.save(path, np.cov(values.T) if kind == "matrices" else values)


def run_symnet(*arguments):
    return subprocess.check_output([sys.executable, "-m", "symnet", *map(str, arguments)])


def write_models(directory):
    for kind, label in product(("images", "tables", "matrices"), range(3)):
        for seed in range(3):
            part = f"train/c{label}" if label < 2 else "enrolled"
            write_set(directory / kind / part / f"{seed}.npy", kind, label, seed)
        write_set(directory / kind / f"probes/{label}.npy", kind, label, 9)
    for name, options in OPTIONS.items():
        data, model = directory / name.split("-")[0], directory / f"{name}.symnet"
        write_set(data / "probes/foreign.npy", data.name, 7, 9)
        run_symnet("train", data / "train", "-o", model, *options)
        run_symnet("enroll", model, "c2", *sorted(data.glob("enrolled/*")))
        results = run_symnet("predict", model, *sorted(data.glob("probes/*")), "--json")
        model.with_suffix(".jsonl").write_bytes(results)


if __name__ == "__main__":
    with TemporaryDirectory() as name, tarfile.open(sys.argv[1], "w:zst", level=19) as archive:
        write_models(Path(name))
        for path in sorted(Path(name).glob("[!.]*")):
            archive.add(path, path.name)
