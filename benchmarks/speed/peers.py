"""The classifiers to beat. They import nothing of SymNet, so they can run in another environment.

As a command: `train PEER DATA FILE`, or `predict FILE INPUT...`. PEER is JSON: the `name` of a
class below, and its arguments.
"""

import io
import json
import sys
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import joblib
import numpy as np
from PIL import Image
from sklearn.covariance import oas, shrunk_covariance
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import StandardScaler

PCA_DIMENSIONS = 64
FRAME_SIZE = (20, 20)


class Peer:
    """Reads a set as rows, summarizes them, and classifies the summary with `pipeline`."""

    pipeline: Pipeline

    def fit(self, sets: Sequence[np.ndarray], labels: Sequence[str]) -> None:
        self.pipeline.fit(np.stack([self.summarize(rows) for rows in sets]), labels)

    def read(self, name: str, content: bytes) -> np.ndarray:
        raise NotImplementedError

    def summarize(self, rows: np.ndarray) -> np.ndarray:
        raise NotImplementedError

    def classify(self, name: str, content: bytes) -> dict:
        return self.make_result(self.summarize(self.read(name, content)))

    def make_result(self, summary: np.ndarray) -> dict:
        probabilities = self.pipeline.predict_proba(summary[None])[0].tolist()
        scores = dict(zip(self.pipeline.classes_.tolist(), probabilities, strict=True))
        return {"label": max(scores, key=scores.get), "scores": scores}


class Riemann(Peer):
    """JPEG draft mode, box resizing, PCA, OAS covariance, tangent space, logistic regression.

    It decodes every frame of a zip or, with a `frame_budget`, that many evenly spaced ones.
    """

    def __init__(self, frame_budget: int | None = None) -> None:
        from pyriemann.tangentspace import TangentSpace

        self.frame_budget = frame_budget
        self.axes = None
        self.pipeline = make_pipeline(TangentSpace(), LogisticRegression(max_iter=1000))

    def fit(self, sets: Sequence[np.ndarray], labels: Sequence[str]) -> None:
        if sets[0].shape[1] > PCA_DIMENSIONS:
            self.axes = PCA(PCA_DIMENSIONS, random_state=0).fit(np.concatenate(sets)).components_.T
        super().fit(sets, labels)

    def read(self, name: str, content: bytes) -> np.ndarray:
        if name.endswith(".csv"):
            return np.loadtxt(io.BytesIO(content), delimiter=",")
        return self.reduce_images(open_frames(name, content, "gray", self.frame_budget))

    def reduce_images(self, images: Iterable[Image.Image]) -> np.ndarray:
        rows = []
        for image in images:
            image.draft("L", FRAME_SIZE)
            rows.append(np.asarray(image.convert("L").resize(FRAME_SIZE, Image.Resampling.BOX)))
        return np.array(rows, dtype=float).reshape(len(rows), -1)

    def summarize(self, rows: np.ndarray) -> np.ndarray:
        if rows.shape[0] == rows.shape[1] and np.allclose(rows, rows.T):
            return shrunk_covariance(rows)  # A training set that is a covariance already.
        return oas(rows if self.axes is None else rows @ self.axes)[0]

    def classify_matrix(self, matrix: np.ndarray) -> dict:
        reduced = matrix if self.axes is None else self.axes.T @ matrix @ self.axes
        return self.make_result(shrunk_covariance(reduced))


class Backbone(Peer):
    """A timm network in PyTorch on every frame, the mean of its outputs, logistic regression."""

    def __init__(self, weights: str, side: int) -> None:
        self.weights, self.side = weights, side
        self.pipeline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))

    def read(self, name: str, content: bytes) -> np.ndarray:
        import torch

        size, frames = (self.side, self.side), []
        for image in open_frames(name, content, "rgb24"):
            image.draft("RGB", size)
            frames.append(np.asarray(image.convert("RGB").resize(size, Image.Resampling.BILINEAR)))
        network = load_network(self.weights)
        mean, deviation = (torch.tensor(network.pretrained_cfg[key]) for key in ("mean", "std"))
        with torch.inference_mode():
            pixels = (torch.from_numpy(np.stack(frames)) / 255 - mean) / deviation
            return network(pixels.permute(0, 3, 1, 2)).numpy()

    def summarize(self, rows: np.ndarray) -> np.ndarray:
        return rows.mean(axis=0)


class Librosa(Peer):
    """The mean and deviation of librosa's MFCCs and their deltas, and logistic regression."""

    def __init__(self, rate: int) -> None:
        self.rate = rate
        self.pipeline = make_pipeline(StandardScaler(), LogisticRegression(max_iter=1000))

    def read(self, name: str, content: bytes) -> np.ndarray:
        import librosa

        samples, _ = librosa.load(io.BytesIO(content), sr=self.rate)
        coefficients = librosa.feature.mfcc(y=samples, sr=self.rate)
        return np.vstack([coefficients, librosa.feature.delta(coefficients)]).T

    def summarize(self, rows: np.ndarray) -> np.ndarray:
        return np.concatenate([rows.mean(axis=0), rows.std(axis=0)])


@cache
def load_network(weights: str):
    import timm

    return timm.create_model(f"hf-hub:{weights}", pretrained=True, num_classes=0).eval()


def open_frames(
    name: str, content: bytes, video_format: str, frame_budget: int | None = None
) -> Iterator[Image.Image]:
    if name.endswith(".mp4"):
        import av

        with av.open(io.BytesIO(content)) as container:
            for frame in container.decode(video=0):
                yield Image.fromarray(frame.to_ndarray(format=video_format))
        return
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        names = archive.namelist()
        if frame_budget and frame_budget < len(names):
            names = [names[i] for i in np.linspace(0, len(names) - 1, frame_budget, dtype=int)]
        for member in names:
            yield Image.open(io.BytesIO(archive.read(member)))


def train_peer(settings: str, data_directory: str, output: str) -> None:
    from benchmarks.speed import peers  # So that the pickle does not refer to __main__.

    arguments = json.loads(settings)
    peer = getattr(peers, arguments.pop("name"))(**arguments)
    paths = sorted(Path(data_directory).glob("*/*"))
    sets = [peer.read(path.name, path.read_bytes()) for path in paths]
    peer.fit(sets, [path.parent.name for path in paths])
    joblib.dump(peer, output)


def print_predictions(model_path: str, *paths: str) -> None:
    peer = joblib.load(model_path)
    for path in paths:
        print(peer.classify(path, Path(path).read_bytes()))


if __name__ == "__main__":
    {"train": train_peer, "predict": print_predictions}[sys.argv[1]](*sys.argv[2:])
