"""Running workers under uvicorn."""

import gc
import multiprocessing
import os
import signal
import socket
import sys
import threading
from contextlib import suppress
from tempfile import TemporaryDirectory
from types import FrameType
from typing import Any

import numpy as np
import uvicorn
from fastapi import FastAPI
from uvicorn.supervisors import Multiprocess

from periscore.errors import PeriscoreError
from periscore.logs import configure_logs
from periscore.settings import Settings, read_settings
from periscore.web.app import create_app
from periscore.web.protocol import GuardedProtocol

# Longer than the usual 60 seconds of a load balancer, so that the balancer hangs up first.
KEEP_ALIVE_SECONDS = 75
GRACE_SECONDS = 20
# A worker on a busy machine may take this long over its imports before it counts as hung.
STARTUP_SECONDS = 120
# Workers are new processes, which learn everything from the environment.
DEFERRED_MODEL = "_PERISCORE_DEFERRED_MODEL_MODEL"
# A database thread takes the interpreter lock after every round trip. At the default of 5 ms
# a busy event loop would make one commit last a tenth of a second.
SWITCH_SECONDS = 0.0005


class Supervisor(Multiprocess):
    """uvicorn keeps the worker's end of the health check's pipe open too. A worker that died during
    a check would then pass for a slow one, and not be replaced for `STARTUP_SECONDS`."""

    def keep_subprocess_alive(self) -> None:
        for worker in self.processes:
            worker.child_conn.close()
        super().keep_subprocess_alive()


def announce_draining(app: FastAPI) -> None:
    """Tell `/readyz` of a signal to stop, before the handler that uvicorn has set takes it."""

    def announce(number: int, frame: FrameType | None) -> None:
        app.state.draining = True
        if callable(handler := handlers[number]):
            handler(number, frame)

    numbers = (signal.SIGTERM, signal.SIGINT)
    handlers = {number.value: signal.signal(number, announce) for number in numbers}


def stop_with_supervisor() -> None:
    """A worker whose supervisor was killed would hold the port for ever."""

    def watch() -> None:
        if supervisor := multiprocessing.parent_process():
            supervisor.join()
            os.kill(os.getpid(), signal.SIGTERM)

    threading.Thread(target=watch, daemon=True).start()


def start_worker() -> Any:
    settings = read_settings()
    configure_logs(settings.log_level)
    sys.setswitchinterval(SWITCH_SECONDS)
    app = create_app(settings, os.environ[DEFERRED_MODEL] or None)
    announce_draining(app)
    stop_with_supervisor()
    # Having freed a block this large, glibc keeps smaller ones, so arrays cost no page faults.
    np.empty(30 * 2**20, np.uint8)
    gc.freeze()  # a full collection would otherwise pause to walk every imported module
    gc.set_threshold(20_000)  # requests in flight are freed by reference counts
    return app


def check_address(host: str, port: int) -> None:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        socket.create_server((host, port), family=family).close()
    except OSError as error:
        raise PeriscoreError(f"Cannot listen on {host}:{port}: {error.strerror}") from None


def run(settings: Settings, deferred_model: str | None, host: str, port: int, workers: int) -> None:
    os.environ[DEFERRED_MODEL] = deferred_model or ""
    # uvicorn raises the signal again once it has drained. Exiting by exception lets callers tidy up.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    config = uvicorn.Config(
        f"{__name__}:{start_worker.__name__}",
        factory=True,
        host=host,
        port=port,
        workers=workers,
        http=GuardedProtocol,
        ws="none",
        lifespan="on",
        log_config=None,
        access_log=False,
        proxy_headers=False,  # the app does this, where it matters
        server_header=False,
        timeout_worker_healthcheck=STARTUP_SECONDS,
        timeout_keep_alive=KEEP_ALIVE_SECONDS,
        timeout_lame_duck=settings.drain_seconds,
        timeout_graceful_shutdown=GRACE_SECONDS,
    )
    if workers == 1:
        with suppress(KeyboardInterrupt):
            uvicorn.Server(config).run()
        return
    with TemporaryDirectory(prefix="periscore-metrics-") as folder:
        os.environ["PROMETHEUS_MULTIPROC_DIR"] = folder
        Supervisor(config, [config.bind_socket()]).run()
