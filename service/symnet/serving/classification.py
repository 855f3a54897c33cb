"""Classification within a task, with its timing and its metrics."""

from collections.abc import Iterator, Sequence

from symnet.data.contents import Role
from symnet.errors import SymNetError
from symnet.inference.batch import classify_stack, read_stacks
from symnet.inference.scoring import Interval
from symnet.io import Source
from symnet.model import Model, Result
from symnet.serving.admission import Task


def classify_source(
    task: Task, model: Model, source: Source, role: Role | None, embedding: bool = False
) -> Result:
    task.check()
    content = model.read(source, role, task)
    task.trace.end_stage("read")
    result = model.classify(content, embedding)
    task.trace.end_stage("classify")
    task.service.metrics.count_prediction(model.name, result["label"], result["unknown"])
    return result


def classify_sources(
    task: Task, model: Model, sources: Sequence[Source], role: Role | None, embedding: bool = False
) -> Iterator[Result | SymNetError]:
    """A result or an error for each source, in order. Small sets share one stacked call."""
    for stack in read_stacks(model, sources, role, task):
        task.trace.end_stage("read")
        results = classify_stack(model, stack, embedding)
        task.trace.end_stage("classify")
        for result in results:
            if not isinstance(result, SymNetError):
                task.service.metrics.count_prediction(
                    model.name, result["label"], result["unknown"]
                )
            yield result


def count_windows(task: Task, model: Model, windows: Sequence[Interval]) -> None:
    for window in windows:
        if window["label"] is not None:
            task.service.metrics.count_prediction(model.name, window["label"], window["unknown"])
