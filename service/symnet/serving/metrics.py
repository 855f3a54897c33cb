"""Prometheus metrics, summed over the workers.

They are counted in `SharedCounters`. The multiprocess mode of prometheus_client maps sparse
temporary files, which ends a worker with SIGBUS when the disk is full.
"""

from bisect import bisect_left
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate
from math import inf

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily
from prometheus_client.metrics_core import Metric
from prometheus_client.utils import floatToGoString

from symnet.messages import format_name
from symnet.serving.counters import Resource, SeriesKey, SharedCounters, Usage
from symnet.serving.registry import Registry
from symnet.serving.trace import Trace

BUCKETS = (0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10, 30, 120, inf)
COUNTERS = {
    "requests": ("Requests answered.", ["method", "route", "status"]),
    "predictions": ("Sets classified, by best class.", ["model", "label"]),
    "unknown": ("Sets that resembled no class.", ["model"]),
}
HISTOGRAMS = {
    "request_seconds": ("Time to the response.", ["route"]),
    "stage_seconds": ("A request's time by stage.", ["stage"]),
}
GAUGES = {
    Resource.REQUESTS: ("queue_requests", "Requests admitted and not yet answered."),
    Resource.ACTIVE_REQUESTS: ("queue_jobs", "Requests that run, or wait for a thread."),
    Resource.UPLOAD_BYTES: ("upload_bytes", "The part of the upload budget that is in use."),
    Resource.DECODE_BYTES: ("decode_bytes", "The part of the decode budget that is in use."),
    Resource.STREAMS: ("streams", "Open streams."),
    Resource.TRAINING_JOBS: ("training_jobs", "Training jobs that are queued or running."),
}


@dataclass
class Metrics:
    counters: SharedCounters
    usage: Usage
    registry: Registry

    def count_request(self, method: str, route: str, trace: Trace) -> None:
        increments: list[tuple[SeriesKey, float]] = [(("requests", method, route, trace.status), 1)]
        increments += _observe_seconds("request_seconds", route, trace.elapsed_seconds)
        for stage, seconds in trace.stages.copy().items():
            increments += _observe_seconds("stage_seconds", stage, seconds)
        self.counters.increment(increments)

    def count_prediction(self, model_name: str, label: str, unknown: bool) -> None:
        self.counters.increment(
            [(("predictions", model_name, label), 1), (("unknown", model_name), unknown)]
        )

    def collect(self) -> Iterator[Metric]:
        """The collector interface of prometheus_client."""
        totals = self.counters.get_totals()
        # A label may be a person's name, which must disappear with its class.
        served_labels: set[SeriesKey] = set()
        for name, model in self.registry.models.items():
            served_labels |= {(name,), *((name, label) for label in model.classes)}
        for name, (description, label_names) in COUNTERS.items():
            counter = CounterMetricFamily(f"symnet_{name}", description, labels=label_names)
            for (metric, *labels), value in totals.items():
                if metric == name and (name == "requests" or tuple(labels) in served_labels):
                    counter.add_metric(list(map(str, labels)), value)
            yield counter
        for name, (description, label_names) in HISTOGRAMS.items():
            histogram = HistogramMetricFamily(f"symnet_{name}", description, labels=label_names)
            for label in sorted({key[1] for key in totals if key[0] == name}):
                counts = accumulate(totals.get((name, label, i), 0) for i in range(len(BUCKETS)))
                buckets = list(zip(map(floatToGoString, BUCKETS), counts, strict=True))
                histogram.add_metric([str(label)], buckets, totals.get((name, label), 0))
            yield histogram
        for resource, (name, description) in GAUGES.items():
            yield GaugeMetricFamily(f"symnet_{name}", description, self.usage.get_total(resource))
        yield from self._collect_models()

    def _collect_models(self) -> Iterator[Metric]:
        loaded = GaugeMetricFamily("symnet_model_info", "Models.", labels=["model", "version"])
        failed = GaugeMetricFamily(
            "symnet_model_file_error", "1 while a model's file does not load.", labels=["model"]
        )
        for name, entry in self.registry.entries.items():
            failed.add_metric([format_name(name)], entry.error is not None)
            if entry.model:
                loaded.add_metric([name, entry.model.version], 1)
        yield from (loaded, failed)


def _observe_seconds(name: str, label: str, seconds: float) -> list[tuple[SeriesKey, float]]:
    return [((name, label, bisect_left(BUCKETS, seconds)), 1), ((name, label), seconds)]
