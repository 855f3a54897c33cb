"""Short work runs on the event loop, and work that is not short never stays there."""

import asyncio
import shutil
import threading
import time

import pytest

from symnet.limits import MIB, Limits
from symnet.serving import admission
from symnet.serving.admission import Task
from symnet.serving.counters import Resource
from symnet.serving.errors import DeadlineError
from symnet.serving.service import Service
from symnet.serving.settings import Settings
from symnet.serving.trace import Trace


@pytest.fixture
def service(tmp_path, monkeypatch):
    monkeypatch.setattr(admission, "INLINE_SECONDS", 60)  # So that the machine's load is no factor.
    return Service(Settings(models=tmp_path, workers=1), Limits())


def is_finished_inline(service, work=lambda task: None, inline_key="key"):
    async def run_task():
        with Task(service, Trace()) as task:
            return await task.run(lambda: (work(task), threading.current_thread())[1], inline_key)

    return asyncio.run(run_task()) is threading.current_thread()


def test_only_work_that_was_short_before_runs_inline(service):
    assert [is_finished_inline(service) for _ in range(3)] == [False, True, True]
    assert [is_finished_inline(service, inline_key=None) for _ in range(2)] == [False, False]


def test_work_moves_to_a_thread_for_memory_a_model_load_or_time(service, table_model, monkeypatch):
    def decode_large_input(task):
        with task.reserve(100 * MIB):
            pass

    def work_slowly(task):
        end_time = time.thread_time() + 0.01
        while time.thread_time() < end_time:
            task.check()

    is_finished_inline(service)
    assert not is_finished_inline(service, decode_large_input)
    shutil.copy(table_model, service.registry.directory)
    inline = [is_finished_inline(service, lambda task: task.get_model("")) for _ in range(2)]
    assert inline == [False, True]
    monkeypatch.setattr(admission, "INLINE_SECONDS", 0.001)
    assert not is_finished_inline(service, work_slowly)
    assert not is_finished_inline(service)
    assert {service.usage.get_total(resource) for resource in Resource} == {0}


def test_work_that_never_checks_its_deadline_does_not_delay_the_response(tmp_path):
    service = Service(Settings(models=tmp_path, request_seconds=0.1), Limits())
    released = threading.Event()
    with pytest.raises(DeadlineError):
        is_finished_inline(service, lambda _: released.wait(60))
    released.set()
