"""Training and querying a method on every split, as `train` and `predict` would."""

from collections.abc import Sequence
from time import perf_counter
from typing import NamedTuple

from symnet.errors import Message, SymNetError
from symnet.evaluation.protocols import Protocol
from symnet.inference.batch import classify_all
from symnet.model import Model, Result
from symnet.recipe import Recipe
from symnet.spd import Array
from symnet.training.options import TrainingOptions
from symnet.training.train import fit_model


class SplitResult(NamedTuple):
    """One split's recipe and search notes, its probes' results by index, and its elapsed times."""

    recipe: Recipe
    notes: Sequence[Message]
    results: dict[int, Result]
    training_seconds: float
    query_seconds: float


class Run(NamedTuple):
    name: str
    options: TrainingOptions
    protocol: Protocol
    splits: list[SplitResult]


def run_protocol(name: str, options: TrainingOptions, protocol: Protocol) -> Run:
    splits = []
    for gallery, probes in protocol.corpus.progress(protocol.splits, len(protocol.splits), name):
        started = perf_counter()
        training = fit_model(protocol.select_sets(gallery), options)
        trained = perf_counter()
        results = _classify_probes(training.model, protocol, probes)
        seconds = trained - started, (perf_counter() - trained) / len(probes)
        splits.append(
            SplitResult(training.model.pipeline.recipe, training.search_notes, results, *seconds)
        )
    return Run(name, options, protocol, splits)


def _classify_probes(model: Model, protocol: Protocol, probes: Array) -> dict[int, Result]:
    corpus, results = protocol.corpus, {}
    sources = [protocol.entries[index].source for index in probes]
    outcomes = classify_all(model, sources, read_context=corpus.read_context)
    for outcome, index in zip(outcomes, probes.tolist(), strict=True):
        if isinstance(outcome, SymNetError):
            corpus.record_error(corpus.selection[index], outcome)
        else:
            results[index] = outcome
    if len(results) < len(probes) and not (corpus.skip_damaged and results):
        raise corpus.make_error()
    return results
