"""The delay from a window's last row to its answer, with one live stream and with 200."""

import asyncio
import json
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import uvloop
from websockets.asyncio.client import connect

from benchmarks.tables import print_header, print_row
from benchmarks.timelines.accuracy import HAPT_WINDOWS, train_hapt
from benchmarks.timelines.speed import RATE, STEP, WINDOW, make_rows
from tests.serving import run_server

MESSAGE_ROWS = 8
ROW_COUNT = 16 * STEP
WINDOW_COUNT = (ROW_COUNT - WINDOW) // STEP + 1


async def measure_stream(port: int, messages: list[str], delay: float) -> list[float]:
    """Send in real time without waiting for answers, so that a backlog shows in the delays."""
    async with connect(f"ws://127.0.0.1:{port}/classify/stream", proxy=None) as websocket:
        start, sent_times = time.perf_counter() + delay, {}

        async def send_messages() -> None:
            for number, message in enumerate(messages, 1):
                await asyncio.sleep(start + number * MESSAGE_ROWS / RATE - time.perf_counter())
                sent_times[number * MESSAGE_ROWS] = time.perf_counter()
                await websocket.send(message)

        sender, latencies = asyncio.create_task(send_messages()), []
        for _ in range(WINDOW_COUNT):
            window = json.loads(await websocket.recv())
            if "code" in window:
                raise RuntimeError(f"The stream ended: {window}")
            latencies.append(time.perf_counter() - sent_times[window["end"]])
        await sender
        return latencies


async def measure_streams(port: int, count: int) -> list[list[float]]:
    chunks = np.split(make_rows(ROW_COUNT), ROW_COUNT // MESSAGE_ROWS)
    messages = [json.dumps({"rows": chunk.tolist()}) for chunk in chunks]
    delays = 1 + np.random.default_rng(0).uniform(0, STEP / RATE, count)
    async with asyncio.timeout(3 * ROW_COUNT / RATE):
        return await asyncio.gather(*(measure_stream(port, messages, delay) for delay in delays))


def print_streams() -> None:
    with TemporaryDirectory() as name:
        train_hapt(**HAPT_WINDOWS).save(path := Path(name, "hapt.symnet"))
        with run_server(path, workers=2, log_level="warning") as server:
            print_header("Streams", "Median (ms)", "99th percentile (ms)", "Server's cores in use")
            for count in (1, 200):
                processes, start = server.list_processes(), time.perf_counter()
                cpu_start = sum(sum(process.cpu_times()[:2]) for process in processes)
                latencies = 1000 * np.array(uvloop.run(measure_streams(server.port, count)))
                cpu_seconds = sum(sum(p.cpu_times()[:2]) for p in processes) - cpu_start
                cores = cpu_seconds / (time.perf_counter() - start)
                quantiles = (f"{value:.1f}" for value in np.quantile(latencies, [0.5, 0.99]))
                print_row(count, *quantiles, f"{cores:.2f}")
