"""Forked workers, each replaced when it dies or freezes.

uvicorn's supervisor spawns its workers, which then cannot inherit anonymous shared memory, and
gunicorn's needs temporary files.
"""

import mmap
import os
import signal
import threading
import time
from collections.abc import Callable
from multiprocessing import get_context
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

POLL_SECONDS = 0.25
HEARTBEAT_TIMEOUT_SECONDS = 60


def supervise_workers(
    run_worker: Callable[[int], None], worker_count: int, on_stop: Callable[[], None]
) -> None:
    """Keep `run_worker(index)` running for each index, until a signal raises `SystemExit`."""
    heartbeats = memoryview(mmap.mmap(-1, 8 * worker_count)).cast("d")
    read_end, write_end = os.pipe()  # It reaches its end when the supervisor dies.

    def send_heartbeats(index: int) -> None:
        while not wait([read_end], 1):
            heartbeats[index] = time.monotonic()
        os.kill(os.getpid(), signal.SIGTERM)  # An orphaned worker would keep the port.

    def run_child(index: int) -> None:
        os.close(write_end)
        threading.Thread(target=send_heartbeats, args=[index], daemon=True).start()
        run_worker(index)

    workers: dict[int, BaseProcess] = {}
    try:
        while True:
            for index in range(worker_count):
                if index not in workers or not workers[index].is_alive():
                    heartbeats[index] = time.monotonic()
                    worker = get_context("fork").Process(target=run_child, args=[index])
                    worker.start()
                    workers[index] = worker
                elif time.monotonic() - heartbeats[index] > HEARTBEAT_TIMEOUT_SECONDS:
                    workers[index].kill()
            time.sleep(POLL_SECONDS)
    finally:
        on_stop()
        for process in workers.values():
            process.terminate()
        for process in workers.values():
            process.join()
