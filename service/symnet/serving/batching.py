"""Scoring the windows of concurrent streams in one stacked call."""

import asyncio
from dataclasses import dataclass, field
from functools import partial

from symnet.inference.scoring import Interval, score_windows
from symnet.inference.sliding import Window
from symnet.model import Model
from symnet.serving.admission import Task


@dataclass
class _Queue:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    windows: dict[Task, Window] = field(default_factory=dict)
    results: dict[Task, Interval] = field(default_factory=dict)


class WindowBatcher:
    """Windows that arrive during one call share the next, so that no window waits for a timer.

    A lone window costs several times more than one in a stack, as each call reads the gallery.
    """

    def __init__(self) -> None:
        self._queues: dict[str, _Queue] = {}

    async def score_window(self, task: Task, model: Model, window: Window) -> Interval:
        queue = self._queues.setdefault(model.version, _Queue())
        queue.windows[task] = window
        try:
            async with queue.lock:
                if task not in queue.results:
                    batch = {key: w for key, w in queue.windows.items() if key not in queue.results}
                    scored = await task.run(partial(score_windows, model, list(batch.values())))
                    queue.results.update(zip(batch, scored.intervals, strict=True))
                return queue.results[task]
        finally:
            del queue.windows[task]
            queue.results.pop(task, None)
            if not queue.windows:
                del self._queues[model.version]
