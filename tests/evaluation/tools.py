"""Data directories, and the command run in this process, which saves a second of imports a call."""

import json

import numpy as np
from typer.testing import CliRunner

from symnet.cli import app
from tests import synthetic


def write_tables(directory, sets, directories):
    for number, (table, subdirectory) in enumerate(zip(sets, directories, strict=True)):
        (directory / subdirectory).mkdir(parents=True, exist_ok=True)
        np.savetxt(directory / subdirectory / f"set{number}.csv", table, delimiter=",")
    return directory


def write_recordings(directory, **options):
    return write_tables(directory, *synthetic.make_recordings(**options))


def run_json(*arguments):
    process = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert process.exit_code == 0, process.output
    return json.loads(process.stdout)
