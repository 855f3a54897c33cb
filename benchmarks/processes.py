"""The time and peak memory of SymNet's commands, on Linux."""

import re
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from statistics import median


def get_peak_megabytes(pid: int) -> float:
    """0 once the process is ending. A child's ru_maxrss would start at its parent's size."""
    match = re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())
    return int(match[1]) * 1024 / 1e6 if match else 0


def measure_command(*arguments: object) -> tuple[float, float]:
    """The command's seconds from start to exit, and its peak memory in MB."""
    command, start = [sys.executable, "-m", "symnet", *map(str, arguments)], time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        peak = 0.0
        while process.poll() is None:
            peak = max(peak, get_peak_megabytes(process.pid))
            time.sleep(0.005)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return time.perf_counter() - start, peak


def measure_seconds(work: Callable[[], object], repeat_count: int = 3) -> float:
    """The median duration of a call."""
    durations = []
    for _ in range(repeat_count):
        start = time.perf_counter()
        work()
        durations.append(time.perf_counter() - start)
    return median(durations)
