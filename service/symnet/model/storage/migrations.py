"""One function for each format step, from a manifest and its arrays to those of the next format."""

from collections.abc import Callable
from typing import Any

import numpy as np

from symnet.spd import Array

type Json = dict[str, Any]


def migrate_format_1(old: Json, arrays: dict[str, Array]) -> Json:
    """Format 1 had one branch a pipeline, and named each array as {"array": name}."""
    main, *plain = (_migrate_pipeline(pipeline, arrays) for pipeline in old["pipelines"])
    input_spec = old["intake"]
    return {
        "input": {
            key: input_spec[key] for key in ("kind", "columns", "aspect", "resolution", "layout")
        }
        | {
            "matrix_size": input_spec["width"],
            "column_indices": input_spec["picks"],
            "column_count": input_spec["span"],
        },
        "sets": old["members"],
        "deleted": [],
        "label_type": old["label_type"],
        "pipeline": main,
        "covariance_pipeline": plain[0] if plain else None,
    }


MIGRATIONS: dict[int, Callable[[Json, dict[str, Array]], Json]] = {1: migrate_format_1}
"""By the format that each one reads. A migration may change `arrays`."""


def _migrate_pipeline(old: Json, arrays: dict[str, Array]) -> Json:
    encoder, head = old["encoder"], old["head"]
    classifier, projection = head["classifier"], head["classifier"]["projection"]
    embeddings, diagnostics = (old["gallery"][key]["array"] for key in ("embeddings", "vitals"))
    arrays[diagnostics] = arrays[diagnostics][:, None]
    recipe = encoder["recipe"]["recipe"]
    if recipe["descriptor"]["name"] == "pretrained":
        recipe["descriptor"]["brightness"] = "set"
    set_count, size = arrays[embeddings].shape
    class_count = len(arrays[head["calibration"]["offsets"]["array"]])
    branch = {
        "descriptor": _migrate_descriptor(encoder["descriptor"], arrays),
        "reference_trace": encoder["network"]["reference"],
        "filters": [
            _get_tensor(layer, "filters", "projection") for layer in encoder["network"]["layers"]
        ],
        "size": size,
        "scale": 1,
    }
    return {
        "recipe": recipe,
        "branches": [branch],
        "embeddings": embeddings,
        "diagnostics": diagnostics,
        "classifier": {
            "projection": {
                key: _get_tensor(projection, key)
                for key in ("centre", "landmarks", "weights", "offset")
            }
            | {"kernel": [(0, size, 1, projection["gamma"])] if projection["landmarks"] else []},
            "readout": _get_tensor(classifier, "readout"),
            "prototypes": _get_tensor(classifier, "gallery", "atoms"),
            "targets": _get_tensor(classifier, "targets"),
            "calibration_weights": _get_tensor(head["calibration"], "weights"),
            "calibration_offsets": _get_tensor(head["calibration"], "offsets"),
        },
        "unknown": {
            "rule": "widened",
            "embedding_thresholds": _add_tensor(arrays, np.full(class_count, old["reach"])),
            "signature_thresholds": _add_tensor(arrays, np.full(class_count, np.inf)),
            "signature_branch": None,
            "signatures": _add_tensor(arrays, np.empty((set_count, 0, 0), np.float32)),
        },
        "accuracy": head["accuracy"],
        "accuracy_interval": None,
        "left_out": [],
        "selection_bias": old["optimism"],
    }


def _migrate_descriptor(old: Json, arrays: dict[str, Array]) -> Json:
    fields = old | old.get("course", {})
    state = {key: _get_tensor(fields, key) for key in ("units", "mean", "deviation", "fingerprint")}
    state["band_rms"] = _get_tensor(fields, "sizes")
    if "fingerprint" in fields:  # Every network was given ImageNet's mean and deviation.
        normalization = np.array([[0.485, 0.456, 0.406], [0.229, 0.224, 0.225]])
        state["normalization"] = _add_tensor(arrays, normalization)
    if "pace" in fields:
        state["velocity_rms"] = _add_tensor(arrays, np.array(fields["pace"]))
    return {key: tensor for key, tensor in state.items() if tensor}


def _add_tensor(arrays: dict[str, Array], array: Array) -> str:
    arrays[name := f"added.{len(arrays)}"] = array
    return name


def _get_tensor(part: Json, *keys: str) -> str | None:
    """The array name under the first of `keys` that `part` has."""
    return next((part[key]["array"] for key in keys if part.get(key)), None)
