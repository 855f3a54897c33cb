"""Time SymNet and its peers in one run: `python -m benchmarks.speed [PART...]`."""

import argparse
from importlib.util import find_spec
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.speed import comparisons

PARTS = {
    "requests": comparisons.compare_requests,
    "budget": comparisons.compare_frame_budgets,
    "commands": comparisons.compare_commands,
    "python": comparisons.compare_estimators,
    "backbone": comparisons.compare_backbones,
    "audio": comparisons.compare_audio,
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=PARTS, help="default: all")
    names = parser.parse_args().parts or PARTS
    if find_spec("torch"):
        parser.error("pyRiemann imports PyTorch, which slows the peer. Uninstall torch from .venv.")
    with TemporaryDirectory() as directory:
        for name in names:
            PARTS[name](comparisons.Workspace(Path(directory)))


if __name__ == "__main__":
    main()
