"""aeon's MiniRocket, run in the peers' environment by `signal_peers.predict_minirocket`.

It reads a pickle of (training sets, their labels, test sets) from stdin, and prints the predicted
labels as JSON. A set is a table as nested lists, or the bytes of an audio file.
"""

import io
import json
import pickle
import sys

import librosa
import numpy as np
from aeon.classification.convolution_based import MiniRocketClassifier

MIN_STEPS = 16  # MiniRocket's kernels have 9 taps.
MEL_BANDS, WINDOW = 24, 256


def make_series(item: bytes | list[list[float]]) -> np.ndarray:
    """(channels, steps): a table's channels, or the log-mel bands of a sound."""
    if not isinstance(item, bytes):
        return np.transpose(item)
    samples, rate = librosa.load(io.BytesIO(item), sr=None)
    powers = librosa.feature.melspectrogram(
        y=samples, sr=rate, n_fft=WINDOW, hop_length=WINDOW // 2, n_mels=MEL_BANDS
    )
    return librosa.power_to_db(powers, ref=np.max, top_db=60)


def stretch_series(series: np.ndarray, step_count: int) -> np.ndarray:
    steps = np.arange(series.shape[1])
    positions = np.linspace(0, steps[-1], step_count)
    return np.array([np.interp(positions, steps, channel) for channel in series])


def main() -> None:
    training_sets, labels, test_sets = pickle.load(sys.stdin.buffer)
    series = list(map(make_series, training_sets + test_sets))
    step_count = max(int(np.median([each.shape[1] for each in series[: len(labels)]])), MIN_STEPS)
    stack = np.stack([stretch_series(each, step_count) for each in series])
    classifier = MiniRocketClassifier(class_weight="balanced", random_state=0)
    classifier.fit(stack[: len(labels)], np.array(labels))
    print(json.dumps(classifier.predict(stack[len(labels) :]).tolist()))


if __name__ == "__main__":
    main()
