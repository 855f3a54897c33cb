"""Starting the service: its socket and its workers."""

import os
import signal
import socket
import sys
import tempfile
from collections.abc import Callable
from contextlib import suppress

import uvicorn
from threadpoolctl import threadpool_limits

from symnet.api.app import create_app
from symnet.api.logs import configure_logging
from symnet.api.supervisor import supervise_workers
from symnet.errors import Parameter, SymNetError
from symnet.limits import MIB, Limits
from symnet.serving.service import Service
from symnet.serving.settings import Settings

KEEP_ALIVE_SECONDS = 75
"""Longer than proxies and clients keep an idle connection, so that it is they who close it."""
ACCEPTS_PER_ITERATION = 16
"""The loop accepts one connection an iteration for each copy of the socket. With one, a burst
would wait in the kernel's backlog, and the probes behind it."""
STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT)
MAX_MESSAGE_BYTES = 16 * MIB


def run_server(
    settings: Settings, limits: Limits, announce: Callable[[list[str], str], None]
) -> None:
    """Serve until SIGTERM or SIGINT. `announce` gets the models' names and the URL."""
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    threadpool_limits(1)
    with suppress(OSError):
        tempfile.gettempdir()  # Chosen once. Chosen while it is full, it would be another one.
    configure_logging(settings.log_level)
    service = Service(settings, limits)
    names = service.registry.validate_files()
    config = uvicorn.Config(
        create_app(service),
        loop="uvloop",
        http="httptools",
        ws="websockets-sansio",
        ws_max_size=min(limits.upload_bytes, MAX_MESSAGE_BYTES),
        ws_per_message_deflate=False,
        lifespan="on",
        log_config=None,
        access_log=False,
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_graceful_shutdown=settings.shutdown_seconds,
    )

    def run_worker(index: int) -> None:
        service.attach_worker(index)
        copies = [listener.dup() for _ in range(ACCEPTS_PER_ITERATION - 1)]
        uvicorn.Server(config).run([listener, *copies])

    # Uvicorn raises the signal again once it has stopped, and the exit status must be 0.
    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, _exit_once)
    with _create_listener(settings) as listener:
        listener.setblocking(False)  # `dup` applies this mode to the socket that all workers share.
        host = f"[{settings.host}]" if ":" in settings.host else settings.host
        announce(names, f"http://{host}:{listener.getsockname()[1]}")
        if settings.workers == 1:
            run_worker(0)
        else:
            # While the workers finish, a new connection must be refused, not left waiting.
            supervise_workers(run_worker, settings.workers, on_stop=listener.close)


def _exit_once(*_: object) -> None:
    for stop_signal in STOP_SIGNALS:
        signal.signal(stop_signal, signal.SIG_IGN)
    sys.exit()


def _create_listener(settings: Settings) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.host else socket.AF_INET
    try:
        return socket.create_server((settings.host, settings.port), family=family, backlog=2048)
    except OSError as error:
        raise SymNetError(
            t"{error.strerror}. Choose another {Parameter('host')} or {Parameter('port')}."
        ) from None
