"""A model as a manifest and its tensors, and back."""

import numpy as np

from symnet.classifiers.calibration import Calibration
from symnet.classifiers.kda import Kda
from symnet.classifiers.kernels import KernelTerm
from symnet.classifiers.nysksr import Nysksr
from symnet.classifiers.nystrom import Nystrom
from symnet.classifiers.statistics import RidgeStatistics
from symnet.config import KdaConfig
from symnet.data.contents import InputSpec
from symnet.descriptors.registry import DESCRIPTORS
from symnet.model.encoder import Branch, EncodedSets, Encoder
from symnet.model.head import Head, LeftOutPredictions
from symnet.model.model import GalleryEntry, Model
from symnet.model.novelty import NoveltyThresholds
from symnet.model.pipeline import Pipeline
from symnet.model.storage.schema import (
    ClassifierRecord,
    InputRecord,
    Manifest,
    PipelineRecord,
    ProjectionRecord,
    SetRecord,
)
from symnet.network import Network
from symnet.recipe import Recipe
from symnet.spd import Array


class Tensors:
    """A file's arrays by name. An array that is added twice is stored once."""

    def __init__(self, arrays: dict[str, Array]) -> None:
        self.arrays = arrays
        self._names: dict[int, str] = {}

    def add(self, array: Array) -> str:
        name = self._names.setdefault(id(array), str(len(self._names)))
        self.arrays[name] = array
        return name

    def add_optional(self, array: Array | None) -> str | None:
        return None if array is None else self.add(array)

    def __getitem__(self, name: str | None) -> Array:
        return self.arrays[name or ""]

    def get_optional(self, name: str | None) -> Array | None:
        return None if name is None else self[name]


def serialize_model(model: Model, tensors: Tensors) -> Manifest:
    plain = model.covariance_pipeline
    return {
        "input": InputRecord.model_validate(
            model.input_spec, from_attributes=True, by_alias=False, by_name=True
        ),
        "sets": list(map(_serialize_entry, model.entries)),
        "deleted": list(model.deleted),
        "label_type": model.label_type,
        "pipeline": _serialize_pipeline(model.pipeline, tensors),
        "covariance_pipeline": _serialize_pipeline(plain, tensors) if plain else None,
    }


def deserialize_model(manifest: Manifest, tensors: Tensors) -> Model:
    """Raises `ValueError` or `KeyError` if the manifest and the tensors disagree."""
    spec, plain = InputSpec(**dict(manifest["input"])), manifest["covariance_pipeline"]
    entries = tuple(map(_deserialize_entry, manifest["sets"]))
    _, targets = np.unique(
        np.array([entry.label for entry in entries], object), return_inverse=True
    )
    return Model(
        spec,
        entries,
        _deserialize_pipeline(manifest["pipeline"], spec, targets, tensors),
        _deserialize_pipeline(plain, spec, targets, tensors) if plain else None,
        manifest["label_type"],
        tuple(manifest["deleted"]),
    )


def _serialize_entry(entry: GalleryEntry) -> SetRecord:
    return {
        "name": entry.name,
        "label": entry.label,
        "group": entry.group,
        "enrolled": entry.enrolled,
        "fold": entry.fold_group,
        "boundary": entry.is_boundary,
        "weight": entry.weight,
        "copies": entry.copy_cluster,
        "origin": entry.origin,
    }


def _deserialize_entry(record: SetRecord) -> GalleryEntry:
    return GalleryEntry(
        record["name"],
        record["label"],
        record["group"],
        record["enrolled"],
        record.get("fold"),
        record.get("boundary", False),
        record.get("weight", 1.0),
        record.get("copies"),
        record.get("origin"),
    )


def _serialize_pipeline(pipeline: Pipeline, tensors: Tensors) -> PipelineRecord:
    return {
        "recipe": pipeline.recipe.model_dump(mode="json"),
        "branches": [
            {
                "descriptor": {
                    k: tensors.add(v) for k, v in sorted(branch.descriptor.state.items())
                },
                "reference_trace": branch.network.reference_trace,
                "filters": list(map(tensors.add_optional, branch.network.filters)),
                "size": branch.embedding_size,
                "scale": branch.scale,
            }
            for branch in pipeline.encoder.branches.values()
        ],
        "embeddings": tensors.add(pipeline.gallery.embeddings),
        "diagnostics": tensors.add(pipeline.gallery.diagnostics),
        "classifier": _serialize_head(pipeline.head, tensors),
        "unknown": {
            "rule": pipeline.thresholds.rule,
            "embedding_thresholds": tensors.add(pipeline.thresholds.embedding),
            "signature_thresholds": tensors.add(pipeline.thresholds.signature),
            "signature_branch": pipeline.encoder.signature_branch,
            "signatures": tensors.add(pipeline.gallery.signatures),
        },
        "accuracy": pipeline.head.accuracy,
        "accuracy_interval": pipeline.head.interval,
        "left_out": list(map(tensors.add, pipeline.head.left_out or ())),
        "selection_bias": pipeline.selection_bias,
    }


def _deserialize_pipeline(
    record: PipelineRecord, spec: InputSpec, targets: Array, tensors: Tensors
) -> Pipeline:
    recipe, branches = Recipe.model_validate(record["recipe"]), {}
    for (name, config), stored in zip(
        recipe.named_branches.items(), record["branches"], strict=True
    ):
        state = {key: tensors[tensor] for key, tensor in stored["descriptor"].items()}
        descriptor = DESCRIPTORS[type(config.descriptor)](config.descriptor, spec, state)
        filters = tuple(map(tensors.get_optional, stored["filters"]))
        network = Network(config, stored["reference_trace"], filters)
        branches[name] = Branch(descriptor, network, stored["size"], stored["scale"])
    unknown = record["unknown"]
    gallery = EncodedSets(
        tensors[record["embeddings"]],
        tensors[record["diagnostics"]],
        tensors[unknown["signatures"]],
    )
    if gallery.embeddings.shape != (len(targets), sum(b.embedding_size for b in branches.values())):
        raise ValueError("The embeddings do not match the sets and the branches.")
    head = _deserialize_head(record, recipe, tensors)
    thresholds = NoveltyThresholds(
        unknown["rule"],
        tensors[unknown["embedding_thresholds"]],
        tensors[unknown["signature_thresholds"]],
    )
    encoder = Encoder(recipe, branches, unknown["signature_branch"])
    return Pipeline(encoder, gallery, targets, head, thresholds, record["selection_bias"])


def _serialize_head(head: Head, tensors: Tensors) -> ClassifierRecord:
    classifier, statistics = head.classifier, head.statistics
    return {
        "projection": _serialize_projection(classifier.projection, tensors),
        "readout": tensors.add(classifier.readout) if isinstance(classifier, Kda) else None,
        "prototypes": tensors.add_optional(classifier.prototypes),
        "targets": tensors.add(classifier.targets),
        "calibration_weights": tensors.add(head.calibration.weights),
        "calibration_offsets": tensors.add(head.calibration.offsets),
        "calibration_margin": head.calibration.margin,
        "statistics": None
        if statistics is None
        else {
            "projection": _serialize_projection(statistics.feature_map, tensors),
            "scatter": tensors.add(statistics.scatter),
            "sums": tensors.add(statistics.sums),
            "factors": tensors.add(statistics.factors),
            "set_count": statistics.set_count,
        },
    }


def _deserialize_head(pipeline: PipelineRecord, recipe: Recipe, tensors: Tensors) -> Head:
    record, config = pipeline["classifier"], recipe.classifier
    projection = _deserialize_projection(record["projection"], tensors)
    targets, offsets = tensors[record["targets"]], tensors[record["calibration_offsets"]]
    classifier: Kda | Nysksr
    if isinstance(config, KdaConfig):
        readout, prototypes = tensors[record["readout"]], tensors.get_optional(record["prototypes"])
        classifier = Kda(projection, readout, prototypes, targets, config.decision)
    else:
        atoms = tensors[record["prototypes"]]
        classifier = Nysksr(projection, atoms, targets, len(offsets), config.sparsity)
    weights, margin = tensors[record["calibration_weights"]], record.get("calibration_margin", 0)
    left_out, statistics = [tensors[name] for name in pipeline["left_out"]], None
    if stored := record.get("statistics"):
        feature_map = _deserialize_projection(stored["projection"], tensors)
        scatter, sums, factors = (tensors[stored[key]] for key in ("scatter", "sums", "factors"))
        statistics = RidgeStatistics(feature_map, scatter, sums, factors, stored["set_count"])
    return Head(
        classifier,
        Calibration(weights, offsets, margin),
        pipeline["accuracy"],
        pipeline["accuracy_interval"],
        LeftOutPredictions(*left_out) if left_out else None,
        statistics,
    )


def _serialize_projection(projection: Nystrom, tensors: Tensors) -> ProjectionRecord:
    return {
        "centre": tensors.add(projection.center),
        "landmarks": tensors.add_optional(projection.landmarks),
        "kernel": [(c.start, c.stop, scale, gamma) for c, scale, gamma in projection.kernel],
        "weights": tensors.add(projection.weights),
        "offset": tensors.add(projection.offset),
    }


def _deserialize_projection(record: ProjectionRecord, tensors: Tensors) -> Nystrom:
    return Nystrom(
        tensors[record["centre"]],
        tensors.get_optional(record["landmarks"]),
        tuple(KernelTerm(slice(a, b), scale, gamma) for a, b, scale, gamma in record["kernel"]),
        tensors[record["weights"]],
        tensors[record["offset"]],
    )
