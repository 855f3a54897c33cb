"""Fuzz the readers with coverage feedback: python -m benchmarks.fuzz [TARGET...] [--seconds N].

Each target runs in a process of its own, under caps on memory and on the CPU time of one input.
An input that raises anything but a `SymNetError`, crashes or hangs is saved in `--output`.
"""

import argparse
import io
import logging
import os
import random
import resource
import signal
import subprocess
import sys
import traceback
import warnings
import zipfile
from pathlib import Path
from types import CodeType

from tests.io.fuzzing import SEEDS, assert_valid_outcome
from tests.io.samples import encode_zip

MEMORY_BYTES = 4 * 2**30
INPUT_SECONDS = 10
MAX_INPUT_BYTES = 2**16
TOKENS = [
    *(b"\0", b"\1", b"\x7f", b"\x80", b"\xff", b"\xff\xff\xff\x7f", b"\xff" * 4, bytes(4)),
    *b'0 -1 99999999 1e308 nan , ; . " # [ ] { } null time'.split(),
    *(b"\n", b"\t", b" "),
]


def mutate_input(data: bytes, other: bytes, generator: random.Random) -> bytes:
    for _ in range(generator.choice([1, 1, 2, 4])):
        start, source = (generator.randrange(len(text) + 1) for text in (data, other))
        splice = other[source : source + generator.randrange(64)]
        patch = generator.choice([generator.choice(TOKENS), generator.randbytes(1), splice, b""])
        # Most binary formats survive only a change that keeps their offsets.
        removed = generator.choice([len(patch)] * 5 + [0, generator.randrange(32)])
        data = data[:start] + patch + data[start + removed :]
    return data[
        : generator.randrange(len(data) + 1) if generator.random() < 0.05 else MAX_INPUT_BYTES
    ]


def mutate_member(archive: bytes, generator: random.Random) -> bytes:
    """A zip with one member changed under a valid checksum, so that its parser is reached."""
    with zipfile.ZipFile(io.BytesIO(archive)) as original:
        members = {name: original.read(name) for name in original.namelist()}
    name = generator.choice(list(members))
    return encode_zip(members | {name: mutate_input(members[name], members[name], generator)})


def track_coverage() -> set[tuple[str, int]]:
    """The package's lines that have run. Each is reported once, so tracking costs nothing."""
    lines: set[tuple[str, int]] = set()

    def record_line(code: CodeType, line: int) -> object:
        if "/symnet/" in code.co_filename:
            lines.add((code.co_filename, line))
        return sys.monitoring.DISABLE

    tool, event = sys.monitoring.COVERAGE_ID, sys.monitoring.events.LINE
    sys.monitoring.use_tool_id(tool, "fuzz")
    sys.monitoring.register_callback(tool, event, record_line)
    sys.monitoring.set_events(tool, event)
    return lines


def get_cpu_seconds() -> float:
    """Of this process and its children, so that a busy machine does not shorten the run."""
    return sum(os.times()[:4])


def fuzz_target(target: str, seconds: float, seed: int, output: Path) -> int:
    """The number of distinct failures. A crash or a hang leaves its input in TARGET-current."""
    resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_BYTES, MEMORY_BYTES))
    logging.disable()
    warnings.simplefilter("ignore")
    warnings.filterwarnings("error", category=RuntimeWarning, module="symnet")
    generator, corpus, lines = random.Random(seed), list(SEEDS[target]), track_coverage()
    current, failures = output / f"{target}-current", set[str]()
    deadline, input_count = get_cpu_seconds() + seconds, 0
    while get_cpu_seconds() < deadline:
        data = mutate_input(generator.choice(corpus), generator.choice(corpus), generator)
        if (original := generator.choice(SEEDS[target])).startswith(b"PK"):
            data = generator.choice([data, mutate_member(original, generator)])
        current.write_bytes(data)
        line_count, input_count = len(lines), input_count + 1
        signal.setitimer(signal.ITIMER_PROF, INPUT_SECONDS)
        try:
            assert_valid_outcome(data)
        except BaseException as error:  # A panic in a Rust library is not an `Exception`.
            frame = traceback.extract_tb(error.__traceback__)[-1]
            name = f"{target}-{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}"
            if isinstance(error, KeyboardInterrupt):
                raise
            if name not in failures:
                failures.add(name)
                (output / name).write_bytes(data)
                (output / f"{name}.txt").write_text(traceback.format_exc())
        if len(lines) > line_count:
            corpus.append(data)
    current.unlink(missing_ok=True)
    print(f"{target}: {input_count:,} inputs, {len(lines):,} lines, {len(failures)} failures")
    return len(failures)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("targets", nargs="*", choices=list(SEEDS), metavar="TARGET")
    parser.add_argument("--seconds", type=float, default=600, help="of CPU time, for each target")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--output", type=Path, default=Path("build/fuzz"))
    parser.add_argument("--worker", action="store_true", help=argparse.SUPPRESS)
    arguments = parser.parse_args()
    arguments.output.mkdir(parents=True, exist_ok=True)
    if arguments.worker:
        return (
            fuzz_target(*arguments.targets, arguments.seconds, arguments.seed, arguments.output) > 0
        )
    options = [f"--{name}={getattr(arguments, name)}" for name in ("seconds", "seed", "output")]
    has_failed = False
    for target in arguments.targets or SEEDS:
        status = subprocess.call(
            [sys.executable, "-m", "benchmarks.fuzz", target, "--worker", *options]
        )
        if status < 0:
            print(f"{target}: ended by {signal.Signals(-status).name}; see {target}-current")
        has_failed |= status != 0
    return has_failed


if __name__ == "__main__":
    sys.exit(main())
