"""How time and memory grow with the input: `python -m benchmarks.scale [PART...]`."""

import argparse
import os
from collections.abc import Iterable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image

from benchmarks.data import load_dataset
from benchmarks.processes import get_peak_megabytes, measure_command, measure_seconds
from benchmarks.speed import probes
from benchmarks.speed.client import make_upload, measure_latencies
from benchmarks.speed.measurement import format_milliseconds
from benchmarks.tables import print_header, print_row
from symnet.spd import Array
from tests.api.tools import ADMIN, ADMIN_KEY, encode_npy
from tests.serving import Server, run_server

SETS_PER_CLASS = 20


def write_arrays(directory: Path, labeled_sets: Iterable[tuple[int, Array]]) -> Path:
    for index, (label, array) in enumerate(labeled_sets):
        (directory / f"c{label}").mkdir(parents=True, exist_ok=True)
        np.save(directory / f"c{label}/{index}.npy", array)
    return directory


def measure_probes(directory: Path) -> None:
    data = load_dataset("eth80").make_splits()[0][0].write(directory / "eth80")
    measure_command("train", data, "-o", model := directory / "eth80.symnet")
    cases = {
        "50 JPEG, 640×360": partial(probes.make_frame_zip, "jpeg", (640, 360), 50),
        "5,000 JPEG, 640×360": partial(probes.make_frame_zip, "jpeg", (640, 360), 5000),
        "50 JPEG, 2024×1138": partial(probes.make_frame_zip, "jpeg", (2024, 1138), 50),
        "3 seconds of 720p video": partial(probes.make_video, (1280, 720), 90),
        "30 seconds of 720p video": partial(probes.make_video, (1280, 720), 900),
    }
    print_header("Probe", "Upload (MB)", "Latency (ms)", "Idle (MB)", "Added at the peak (MB)")
    for title, make_content in cases.items():
        request = make_upload("/classify", "set", [make_content()])
        with run_server(model) as server:
            idle = server.get_memory() / 1e6
            latency = format_milliseconds(np.median(measure_latencies(server.port, request, 0.5)))
            added = get_peak_megabytes(server.process.pid) - idle
        print_row(title, f"{len(request.body) / 1e6:.1f}", latency, f"{idle:.0f}", f"{added:.0f}")


def make_views(label: int, random: np.random.Generator) -> Array:
    """Eight noisy, shifted views of a smooth random image that is the class's own."""
    coarse = np.random.default_rng(label).integers(0, 256, (6, 6), np.uint8)
    image = np.asarray(Image.fromarray(coarse).resize((40, 40)))
    views = [image[y : y + 32, x : x + 32] for y, x in random.integers(0, 9, (8, 2))]
    return (views + random.normal(0, 20, (8, 32, 32))).clip(0, 255).astype(np.uint8)


def measure_galleries(directory: Path) -> None:
    titles = "Training (s)", "Peak (MB)", "File (MB)", "Accuracy", "Latency (ms)"
    print_header("Sets", *titles, "Enrolment (ms)", "One durable write (ms)")
    random = np.random.default_rng(0)
    for class_count in (20, 200, 1000):
        labels = np.repeat(range(class_count), SETS_PER_CLASS)
        data = write_arrays(
            directory / str(class_count), ((c, make_views(c, random)) for c in labels)
        )
        model = directory / f"models{class_count}/default.symnet"
        seconds, memory = measure_command("train", data, "-o", model)
        with run_server(model, admin_key=ADMIN_KEY) as server:
            accuracy, latency, enrollment = measure_gallery(server, class_count, random)
        write = measure_seconds(partial(write_durably, directory / "copy", model.read_bytes()))
        sizes = (f"{n:,.0f}" for n in (len(labels), seconds, memory, model.stat().st_size / 1e6))
        print_row(
            *sizes, f"{accuracy:.1%}", *map(format_milliseconds, (latency, enrollment, write))
        )


def measure_gallery(server: Server, class_count: int, random: np.random.Generator) -> list[float]:
    """The accuracy on 200 new sets, and the seconds of a classification and of an enrolment."""

    def post_set(path: str, label: int) -> dict:
        content = encode_npy(make_views(label, random))
        return server.client.post(path, content=content, headers=ADMIN).raise_for_status().json()

    labels = random.integers(0, class_count, 200)
    accuracy = np.mean([post_set("/classify", label)["label"] == f"c{label}" for label in labels])
    request = make_upload("/classify", "set", [encode_npy(make_views(0, random))])
    latency = np.median(measure_latencies(server.port, request, 0.5))
    return [
        accuracy,
        latency,
        measure_seconds(partial(post_set, "/models/default/classes/c0/sets", 0)),
    ]


def write_durably(path: Path, content: bytes) -> None:
    with path.open("wb") as file:
        file.write(content)
        os.fsync(file.fileno())


def make_recordings(set_count: int, row_count: int, channel_count: int) -> list[tuple[int, Array]]:
    """Noise of four classes, each with its own gain for each channel."""
    random = np.random.default_rng(0)
    gains = random.uniform(0.8, 1.2, (4, channel_count))
    shape = row_count, channel_count
    return [(i % 4, random.normal(size=shape) * gains[i % 4]) for i in range(set_count)]


def measure_channels(directory: Path) -> None:
    print_header("Channels, in 40 tables of 200 rows", "Training (s)", "Peak (MB)")
    for count in (50, 500, 2048):
        data = write_arrays(directory / f"channels{count}", make_recordings(40, 200, count))
        options = "--layout", "time-first", "-o", directory / f"channels{count}.symnet"
        seconds, memory = measure_command("train", data, *options)
        print_row(f"{count:,}", f"{seconds:.1f}", f"{memory:,.0f}")


def measure_evaluation(directory: Path) -> None:
    matrices = ((label, np.cov(rows.T)) for label, rows in make_recordings(4000, 100, 8))
    data = write_arrays(directory / "matrices", matrices)
    print_header("On 4,000 matrices of 8×8", "Seconds", "Peak (MB)")
    for command, *options in (["train", "-o", directory / "matrices.symnet"], ["evaluate"]):
        seconds, memory = measure_command(command, data, *options)
        print_row(f"`{command}`", f"{seconds:.1f}", f"{memory:,.0f}")


def main() -> None:
    parts = {
        "probes": measure_probes,
        "galleries": measure_galleries,
        "channels": measure_channels,
        "evaluation": measure_evaluation,
    }
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", choices=parts, help="default: all")
    for name in parser.parse_args().parts or parts:
        with TemporaryDirectory() as directory:
            parts[name](Path(directory))


if __name__ == "__main__":
    main()
