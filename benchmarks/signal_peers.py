"""Published classifiers of recordings. Each function returns the labels predicted for `test`."""

import json
import pickle
import subprocess
from pathlib import Path

import numpy as np
from pyriemann.classification import MDM
from pyriemann.estimation import ERPCovariances
from sklearn.pipeline import make_pipeline

from benchmarks.data import Dataset
from symnet.io import Source
from symnet.spd import Array

# aeon needs an older NumPy than SymNet does. `make .venv-peers` creates this environment.
PEER_PYTHON = Path(__file__).parents[1] / ".venv-peers/bin/python"


def predict_minirocket(train: Dataset, test: Dataset) -> Array:
    """aeon's MiniRocket with a ridge classifier. It reads sound as 24 log-mel bands."""
    training_sets, test_sets = (
        [item.read() if isinstance(item, Source) else item.tolist() for item in dataset.sets]
        for dataset in (train, test)
    )
    process = subprocess.run(
        [PEER_PYTHON, "-I", Path(__file__).with_name("minirocket.py")],
        input=pickle.dumps((training_sets, train.labels.tolist(), test_sets)),
        stdout=subprocess.PIPE,
        check=True,
    )
    return np.array(json.loads(process.stdout))


def predict_erp_mdm(train: Dataset, test: Dataset) -> Array:
    """pyRiemann's ERP covariances with MDM, for epochs of equal length."""
    training_epochs, test_epochs = (np.array(each.sets, float).mT for each in (train, test))
    pipeline = make_pipeline(ERPCovariances(estimator="oas"), MDM())
    return pipeline.fit(training_epochs, train.labels).predict(test_epochs)
