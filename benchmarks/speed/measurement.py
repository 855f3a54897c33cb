"""Timing SymNet and a peer in alternation, so that a slow period of the machine affects both."""

from collections.abc import Callable, Mapping, Sequence
from functools import partial

import numpy as np

from benchmarks.speed.client import Request, measure_latencies, measure_throughput
from benchmarks.tables import print_header, print_row

type Measure = Callable[[], Sequence[float]]

ROUND_COUNT = 7
LATENCY_SECONDS = 0.25
THROUGHPUT_SECONDS = 1.5


def compute_medians(measures: Sequence[Measure], round_count: int = ROUND_COUNT) -> list[float]:
    rounds = [[measure() for measure in measures] for _ in range(round_count)]
    return [float(np.median(np.concatenate(values))) for values in zip(*rounds, strict=True)]


def format_milliseconds(seconds: float) -> str:
    return f"{1000 * seconds:,.{2 if seconds < 0.01 else 1 if seconds < 0.1 else 0}f}"


def print_durations(title: str, own: Measure, peer: Measure, round_count: int = 3) -> None:
    own_seconds, peer_seconds = compute_medians([own, peer], round_count)
    durations = map(format_milliseconds, (own_seconds, peer_seconds))
    print_row(title, *durations, f"{peer_seconds / own_seconds:.2f}")


def print_request_table(ports: tuple[int, int], requests: Mapping[str, Request]) -> None:
    """Latency with one client, and throughput with eight. `ports` are SymNet's and the peer's."""
    titles = "SymNet (ms)", "Peer (ms)", "Ratio", "SymNet (/s)", "Peer (/s)", "Ratio, saturated"
    print_header("Request", *titles)
    for title, request in requests.items():
        timers = [partial(measure_latencies, port, request, LATENCY_SECONDS) for port in ports]
        own_latency, peer_latency = compute_medians(
            timers, 3 if is_slow(timers[1]) else ROUND_COUNT
        )
        counters = [partial(_measure_rate, port, request) for port in ports]
        own_rate, peer_rate = compute_medians(counters, 1 if peer_latency > 0.2 else 3)
        print_row(
            title,
            *map(format_milliseconds, (own_latency, peer_latency)),
            f"{peer_latency / own_latency:.2f}",
            *(f"{rate:,.{int(rate < 20)}f}" for rate in (own_rate, peer_rate)),
            f"{own_rate / peer_rate:.2f}",
        )


def is_slow(timer: Measure) -> bool:
    return len(timer()) == 1


def _measure_rate(port: int, request: Request) -> list[float]:
    return [measure_throughput(port, request, THROUGHPUT_SECONDS)]
