"""Each feature through HTTP, the command and Python, at a usual size and at ten times that.

`python -m benchmarks.features`. The inputs are generated, and nothing was tuned to them.
"""

import shutil
import wave
from collections.abc import Callable
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import NamedTuple

import edfio
import numpy as np
import polars as pl
from PIL import Image

import symnet
from benchmarks.processes import measure_command, measure_seconds
from benchmarks.speed import probes
from benchmarks.speed.client import make_upload, measure_latencies
from benchmarks.speed.measurement import format_milliseconds
from benchmarks.tables import print_header, print_row
from symnet.spd import Array
from tests.api.tools import ADMIN, ADMIN_KEY, wait_for_job
from tests.serving import Server, run_server

RATE = 100
CHANNELS = ["x", "y", "z", "w"]
random = np.random.default_rng(0)


def make_rows(row_count: int, label: int = 0, rate: int = RATE) -> Array:
    times = np.arange(row_count)[:, None] / rate
    waves = np.sin(2 * np.pi * (2 + label) * times + random.uniform(0, 6, len(CHANNELS)))
    return waves + random.normal(0, 0.3, waves.shape)


def make_table(row_count: int, label: int = 0, rate: int = RATE) -> pl.DataFrame:
    table = pl.DataFrame(make_rows(row_count, label, rate), CHANNELS, orient="row")
    return table.insert_column(0, pl.Series("time", np.arange(row_count) / rate))


def write_table(path: Path, row_count: int, label: int = 0) -> None:
    make_table(row_count, label).write_csv(path, float_precision=5)


def write_export(path: Path, row_count: int) -> None:
    """With a preamble, semicolons, decimal commas, gaps and reversed rows, at twice the rate."""
    table = make_table(row_count, rate=2 * RATE).reverse()
    table = table.with_columns(table["y"].scatter(range(20, row_count - 20, 50), None))
    text = table.write_csv(separator=";", float_precision=5).replace(".", ",")
    path.write_text(f"Device;logger\nSerial;1042\n\n{text}")


def write_parquet(path: Path, row_count: int) -> None:
    make_table(row_count).write_parquet(path)


def write_edf(path: Path, row_count: int) -> None:
    columns = zip(CHANNELS, make_rows(row_count).T, strict=True)
    edfio.Edf([edfio.EdfSignal(values, RATE, label=name) for name, values in columns]).write(path)


def write_sound(path: Path, seconds: int, label: int = 0) -> None:
    samples = 8000 * make_rows(16_000 * seconds, 400 * label, 16_000)[:, 0]
    with wave.open(str(path), "wb") as file:
        file.setparams((1, 2, 16_000, 0, "NONE", ""))
        file.writeframes(samples.astype("<i2").tobytes())


def make_image(width: int, label: int) -> Image.Image:
    pattern = np.random.default_rng(label).uniform(0, 200, (9, 12, 3))
    pixels = pattern + random.uniform(0, 55, pattern.shape)
    return Image.fromarray(pixels.astype(np.uint8)).resize((width, width * 3 // 4))


def write_photo(path: Path, kilopixels: int, label: int = 0) -> None:
    make_image(round((kilopixels * 4000 / 3) ** 0.5), label).save(path, "jpeg")


def write_clip(path: Path, frame_count: int, label: int = 0) -> None:
    frames = (probes.encode_image(make_image(320, label), "jpeg") for _ in range(frame_count))
    path.write_bytes(probes.encode_zip(frames, "jpg"))


class Feature(NamedTuple):
    """`write_probe` takes a path and a size, in the unit that `title` names."""

    title: str
    model: str
    write_probe: Callable[[Path, int], None]
    size: int
    is_timeline: bool = False


# Each model's writer of training sets, their size, and the options of `train`.
MODELS = {
    "tables": (write_table, 500, []),
    "sounds": (write_sound, 2, []),
    "photos": (write_photo, 50, []),
    "cnn": (write_clip, 16, ["--descriptor", "cnn"]),
    "flow": (write_clip, 16, ["--descriptor", "flow"]),
}
FEATURES = [
    Feature("Device export, {:,} rows", "tables", write_export, 1000),
    Feature("Parquet, {:,} rows", "tables", write_parquet, 1000),
    Feature("EDF, {:,} rows", "tables", write_edf, 1000),
    Feature("WAV, {} s", "sounds", write_sound, 2),
    Feature("Photo of {:,} kilopixels, DINOv2", "photos", write_photo, 1200),
    Feature("`cnn`, {} frames", "cnn", write_clip, 30),
    Feature("`flow`, {} frames", "flow", write_clip, 30),
    Feature("Timeline of {:,} rows", "tables", write_table, 30_000, is_timeline=True),
    Feature("Timeline of {} s of sound", "sounds", write_sound, 30, is_timeline=True),
    Feature("Timeline of {:,} frames, `cnn`", "cnn", write_clip, 100, is_timeline=True),
]


def write_sets(directory: Path, model: str, set_count: int = 15) -> Path:
    write_set, size, _ = MODELS[model]
    for index in range(set_count):
        (parent := directory / f"class{index % 3}").mkdir(parents=True, exist_ok=True)
        write_set(parent / f"set{index}", size, index % 3)
    return directory


def time_feature(feature: Feature, size: int, server: Server, directory: Path) -> list[float]:
    feature.write_probe(path := directory / "probe", size)
    model_path = directory / f"models/{feature.model}.symnet"
    route = f"/classify{'/timeline' * feature.is_timeline}?model={feature.model}"
    request = make_upload(route, path.name, [path.read_bytes()])
    estimator = symnet.load(model_path)
    classify = partial(estimator.classify, [path])
    return [
        np.median(measure_latencies(server.port, request, 0.3)),
        measure_command("predict", model_path, path, *["--timeline"] * feature.is_timeline)[0],
        measure_seconds(
            partial(estimator.predict_timeline, path) if feature.is_timeline else classify
        ),
    ]


def time_training(set_count: int, server: Server, directory: Path) -> list[float]:
    data = write_sets(directory / f"training{set_count}", "tables", set_count)
    archive = Path(shutil.make_archive(data, "zip", data)).read_bytes()
    paths = sorted(data.glob("*/*"))

    def run_job() -> None:
        response = server.client.post("/models/job/train", content=archive, headers=ADMIN)
        assert wait_for_job(server, response)["status"] == "succeeded"

    fit = partial(symnet.SymNetClassifier().fit, paths, [path.parent.name for path in paths])
    command_seconds, _ = measure_command("train", data, "-o", data.with_suffix(".symnet"))
    return [measure_seconds(run_job, 1), command_seconds, measure_seconds(fit, 1)]


def print_latency_during_job(server: Server, directory: Path) -> None:
    """The job trains on the archive that `time_training` wrote."""
    write_table(path := directory / "probe", 500)
    request = make_upload("/classify?model=tables", path.name, [path.read_bytes()])
    idle = np.median(measure_latencies(server.port, request, 1))
    archive = (directory / "training300.zip").read_bytes()
    response = server.client.post("/models/job/train", content=archive, headers=ADMIN)
    busy = np.median(measure_latencies(server.port, request, 3))
    assert server.client.get(response.headers["Location"]).json()["status"] == "running"
    print(
        "\n/classify takes {} ms idle, and {} ms during a job.".format(
            *map(format_milliseconds, (idle, busy))
        )
    )


def main() -> None:
    with TemporaryDirectory() as name:
        directory = Path(name)
        for model, (_, _, options) in MODELS.items():
            data = write_sets(directory / model, model)
            output = directory / f"models/{model}.symnet"
            measure_command("train", data, "-o", output, *options)
        print_header("Milliseconds", "HTTP", "Command", "Python")
        with run_server(directory / "models", admin_key=ADMIN_KEY) as server:
            for feature in FEATURES:
                for size in (feature.size, 10 * feature.size):
                    durations = time_feature(feature, size, server, directory)
                    print_row(feature.title.format(size), *map(format_milliseconds, durations))
            for set_count in (30, 300):
                durations = time_training(set_count, server, directory)
                print_row(f"Training on {set_count} tables", *map(format_milliseconds, durations))
            print_latency_during_job(server, directory)


if __name__ == "__main__":
    main()
