"""Each comparison trains both sides on the same files, and prints their speed and accuracy."""

import io
import json
import time
import wave
from collections.abc import Callable, Mapping
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import joblib
import numpy as np
from PIL import Image
from threadpoolctl import threadpool_limits

import symnet
from benchmarks.data import Dataset, load_dataset, reduce_frames
from benchmarks.speed import probes
from benchmarks.speed.client import Request, fetch_json, make_upload, measure_latencies
from benchmarks.speed.measurement import (
    LATENCY_SECONDS,
    compute_medians,
    format_milliseconds,
    print_durations,
    print_request_table,
)
from benchmarks.speed.systems import Peers, SymNet
from benchmarks.tables import print_header, print_row

# librosa needs an older NumPy than SymNet does. `make .venv-peers` creates this environment.
PEER_PYTHON = Path(__file__).parents[2] / ".venv-peers/bin/python"
BACKBONE = "timm/mobilenetv4_conv_small.e2400_r224_in1k"
RATIO_TITLES = "SymNet (ms)", "Peer (ms)", "Ratio"


class Workspace:
    """The data and the models of one run. What exists is not made again."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory
        self.symnet = SymNet(directory / "symnet")
        self.riemann = Peers(directory / "riemann")

    def write_data(self, name: str) -> Path:
        directory = self.directory / "data" / name
        if not directory.exists():
            train, _ = load_split(name)
            for item, label, set_name in zip(train.sets, train.labels, train.names, strict=True):
                file_name, content = probes.encode_set(set_name, item)
                (directory / label).mkdir(parents=True, exist_ok=True)
                (directory / label / file_name).write_bytes(content)
        return directory

    def train_models(self, *names: str) -> None:
        for name in names:
            if not self.symnet.get_model_path(name).exists():
                self.symnet.train(name, self.write_data(name))
                self.riemann.train(name, self.write_data(name), "Riemann")


@cache
def load_split(name: str) -> tuple[Dataset, Dataset]:
    return load_dataset(name).make_splits()[0]


def make_request(model: str, name: str, content: bytes) -> Request:
    return make_upload(f"/classify?model={model}", name, [content])


def make_matrix_request(model: str, matrix: np.ndarray) -> Request:
    return Request(f"/covariance?model={model}", json.dumps({"matrix": matrix.tolist()}).encode())


def print_accuracies(ports: tuple[int, int], data_by_model: Mapping[str, str]) -> None:
    print_header("Accuracy on the first split's test sets, over HTTP", "SymNet", "Peer")
    for model, name in data_by_model.items():
        _, test = load_split(name)
        files = map(probes.encode_set, test.names, test.sets, strict=True)
        requests = [make_request(model, *file) for file in files]
        if name == "bci-iv-2a":
            requests = [make_matrix_request(model, matrix) for matrix in test.sets]
        labels = ([fetch_json(port, request)["label"] for request in requests] for port in ports)
        print_row(name, *(f"{np.mean(predicted == test.labels):.1%}" for predicted in labels))


def make_jpeg_requests(model: str) -> dict[str, Request]:
    return {
        f"zip of {count} JPEG, {width}×{height}": make_request(
            model, "set.zip", probes.make_frame_zip("jpeg", (width, height), count)
        )
        for count, width, height in ((41, 256, 256), (41, 1280, 720))
    }


def compare_requests(workspace: Workspace) -> None:
    names = "eth80", "japanese-vowels", "bci-iv-2a"
    workspace.train_models(*names)
    speech = load_split("japanese-vowels")[1].sets
    long_speech = np.resize(np.concatenate(speech), (100_000, 12))
    frame_rows = reduce_frames(np.array(probes.make_images((64, 64))))
    files = {
        "zip of 5 JPEG, 640×480": probes.make_frame_zip("jpeg", (640, 480), 5),
        "zip of 500 JPEG, 640×480": probes.make_frame_zip("jpeg", (640, 480), 500),
        "zip of 41 PNG, 256×256": probes.encode_zip(probes.read_published_frames(), "png"),
        "zip of 41 PNG, 64×64": probes.make_frame_zip("png", (64, 64)),
        "video, 41 frames of 320×240": probes.make_video((320, 240), 41),
        "video, 300 frames of 1080p": probes.make_video((1920, 1080), 300),
    }
    requests = make_jpeg_requests("eth80")
    for title, content in files.items():
        requests[title] = make_request("eth80", "a.zip" if "zip" in title else "a.mp4", content)
    for rows in (speech[0], long_speech):
        request = make_request("japanese-vowels", "set.csv", probes.encode_table(rows))
        requests[f"CSV, {len(rows):,} × 12"] = request
    matrices = {"eth80": np.cov(frame_rows.T), "bci-iv-2a": load_split("bci-iv-2a")[1].sets[0]}
    for model, matrix in matrices.items():
        requests[f"{len(matrix)}×{len(matrix)} matrix as JSON"] = make_matrix_request(model, matrix)

    with workspace.symnet.serve() as own_port, workspace.riemann.serve() as peer_port:
        print_request_table((own_port, peer_port), requests)
        empty = replace(requests["22×22 matrix as JSON"], path="/empty")
        (floor,) = compute_medians([partial(measure_latencies, peer_port, empty, LATENCY_SECONDS)])
        print(f"\nAn empty FastAPI route, with the 22×22 body: {format_milliseconds(floor)} ms")
        print_accuracies((own_port, peer_port), {name: name for name in names})


def compare_frame_budgets(workspace: Workspace) -> None:
    """The peer decodes as few frames as SymNet's model does."""
    workspace.train_models("eth80")
    frame_budget = get_recipe_setting(workspace.symnet.get_model_path("eth80"), "frames")
    print(f"\nBoth sides decode {frame_budget} frames.")
    peers = Peers(workspace.directory / "budget")
    peers.train("eth80", workspace.write_data("eth80"), "Riemann", frame_budget=frame_budget)
    with workspace.symnet.serve() as own_port, peers.serve() as peer_port:
        print_request_table((own_port, peer_port), make_jpeg_requests("eth80"))
        print_accuracies((own_port, peer_port), {"eth80": "eth80"})


def compare_commands(workspace: Workspace) -> None:
    print_header("Command, from start to exit", *RATIO_TITLES)
    own, peers = workspace.symnet, workspace.riemann
    for name in ("eth80", "japanese-vowels"):
        directory = workspace.write_data(name)
        print_durations(
            f"`train` on {name}",
            lambda name=name, directory=directory: [own.train(name, directory)],
            lambda name=name, directory=directory: [peers.train(name, directory, "Riemann")],
            round_count=1,
        )
    (path := workspace.directory / "set.zip").write_bytes(probes.make_frame_zip("jpeg", (256, 256)))
    for paths in ([path], [path] * 200):
        print_durations(
            f"`predict`, {len(paths)} × zip of 41 JPEG, 256×256",
            lambda paths=paths: [own.predict("eth80", *paths)],
            lambda paths=paths: [peers.predict("eth80", *paths)],
        )


def compare_estimators(workspace: Workspace) -> None:
    workspace.train_models("eth80", "japanese-vowels")
    print_header("`predict_proba` in Python", *RATIO_TITLES)
    for name, counts in (("eth80", (1, 40)), ("japanese-vowels", (1, 370))):
        estimator = symnet.load(workspace.symnet.get_model_path(name))
        peer = joblib.load(workspace.riemann.get_model_path(name))
        for count in counts:
            sets = load_split(name)[1].sets[:count]
            print_durations(
                f"{count} × a set of {name}",
                partial(time_calls, estimator.predict_proba, sets),
                partial(time_peer_calls, peer, sets),
                round_count=7,
            )


def compare_backbones(workspace: Workspace) -> None:
    own = SymNet(workspace.directory / "cnn")
    peers = Peers(workspace.directory / "pytorch", PEER_PYTHON)
    own.train("cnn", workspace.write_data("ucf-sports"), "--descriptor", "cnn")
    side = get_recipe_setting(own.get_model_path("cnn"), "side")
    peers.train("cnn", workspace.write_data("ucf-sports"), "Backbone", weights=BACKBONE, side=side)
    requests = make_jpeg_requests("cnn")
    requests["video, 41 frames of 320×240"] = make_request(
        "cnn", "set.mp4", probes.make_video((320, 240), 41)
    )
    with own.serve() as own_port, peers.serve() as peer_port:
        print_request_table((own_port, peer_port), requests)
        print_accuracies((own_port, peer_port), {"cnn": "ucf-sports"})


def compare_audio(workspace: Workspace) -> None:
    own = SymNet(workspace.directory / "audio")
    peers = Peers(workspace.directory / "librosa", PEER_PYTHON)
    own.train("esc10", workspace.write_data("esc10"))
    peers.train("esc10", workspace.write_data("esc10"), "Librosa", rate=8000)
    requests = {
        "Ogg, 5 s at 8 kHz": make_request("esc10", "a.ogg", load_split("esc10")[1].sets[0].read())
    }
    for seconds in (5, 50):
        noise = np.random.default_rng(0).integers(-3000, 3000, (seconds * 44100, 2), np.int16)
        with wave.open(buffer := io.BytesIO(), "wb") as file:
            file.setparams((2, 2, 44100, 0, "NONE", ""))
            file.writeframes(noise.tobytes())
        title = f"WAV, {seconds} s at 44.1 kHz, stereo"
        requests[title] = make_request("esc10", "a.wav", buffer.getvalue())
    with own.serve() as own_port, peers.serve() as peer_port:
        print_request_table((own_port, peer_port), requests)
        print_accuracies((own_port, peer_port), {"esc10": "esc10"})


def get_recipe_setting(model_path: Path, name: str) -> int | None:
    return getattr(symnet.load(model_path).recipe_.descriptor, name)


def time_calls(function: Callable[[list], object], sets: list) -> list[float]:
    durations = []
    for _ in range(3):
        start = time.perf_counter()
        function(sets)
        durations.append(time.perf_counter() - start)
    return durations


def time_peer_calls(peer, sets: list) -> list[float]:
    def predict_scores(sets: list) -> None:
        rows = (s if s.ndim == 2 else peer.reduce_images(map(Image.fromarray, s)) for s in sets)
        peer.pipeline.predict_proba(np.stack(list(map(peer.summarize, rows))))

    with threadpool_limits(1):
        return time_calls(predict_scores, sets)
