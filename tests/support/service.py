"""The command line and the service: in this process, or as `periscore serve`."""

import contextlib
import os
import re
import signal
import socket
import subprocess
import sys
import uuid
from pathlib import Path
from unittest.mock import patch

import httpx
import uvicorn
from prometheus_client.parser import text_string_to_metric_families
from starlette.testclient import TestClient
from typer.testing import CliRunner

from periscore.cli import app as commands
from periscore.cli import complaint
from periscore.database.engine import Database, database_url
from periscore.settings import Settings
from periscore.startup import prepare
from periscore.web.app import create_app
from tests.support.servers import eventually, free_port

KEY = "test-admin-key-0123456789"
PERISCORE = [sys.executable, "-m", "periscore"]
# Deadlines are long unless a test sets them, so that a slow machine is not an outage.
PATIENT = {"cache_timeout_seconds": 5, "database_timeout_seconds": 8}
PASSWORD = "a long test password"


def environment(**settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PERISCORE_")}
    return inherited | {
        f"PERISCORE_{k.upper()}": str(v) for k, v in settings.items() if v is not None
    }


def bearer(key):
    return {"authorization": f"Bearer {key}"} if key else {}


def cli(*arguments, ok=True, stdin="", **settings):
    """What a command printed: its output if it should work, and its one message if it should not.

    It runs in this process.
    """
    own = {k: v for k, v in environment(**settings).items() if k.startswith("PERISCORE_")}
    with patch("periscore.logs.configure_logs"):  # it would outlive the command
        done = CliRunner().invoke(commands, list(map(str, arguments)), input=stdin, env=own)
    if done.exception and not isinstance(done.exception, SystemExit):
        if (message := complaint(done.exception)) is None:
            raise done.exception
        assert not ok, message
        return done.stderr + message + "\n"
    assert (done.exit_code == 0) == ok, done.output
    return done.stdout if ok else done.stderr


def merchant():
    return f"m-{uuid.uuid4().hex[:12]}"


class Running:
    """What tests ask of a service, wherever it runs."""

    def cli(self, *arguments, **options):
        return cli(*arguments, **options, **self.settings).strip()

    @contextlib.contextmanager
    def database(self):
        settings = Settings(
            data_dir=self.settings["data_dir"], database_url=self.settings.get("database_url")
        )
        with Database(database_url(settings)) as database, database.transaction() as connection:
            yield connection

    def score(self, features, merchant_id=None, **fields):
        body = {"merchant_id": merchant_id or merchant(), "features": features, **fields}
        response = self.http.post("/score", json=body)
        assert response.status_code == 200, response.text
        return response.json()

    def alerts(self, merchant_id, **filters):
        return self.http.get("/alerts", params={"merchant_id": merchant_id, **filters}).json()[
            "items"
        ]

    def metric(self, name, **labels):
        for family in text_string_to_metric_families(self.http.get("/metrics").text):
            for sample in family.samples:
                if sample.name == f"periscore_{name}" and sample.labels == labels:
                    return sample.value
        return None

    def add_user(self, name, role="analyst"):
        self.cli("users", "add", name, "--role", role, "--password-stdin", stdin=PASSWORD)


class App(Running):
    """The ASGI app in this process. `parts` has what `periscore.worker` made."""

    url = "http://testserver"

    def __init__(self, folder, model=None, **settings):
        self.folder, self.model = Path(folder), model
        self.settings = {"api_key": KEY, "data_dir": self.folder / "data", **PATIENT, **settings}

    def __enter__(self):
        settings = Settings(**self.settings)
        self.prepared = prepare(settings, self.model)
        self.app = create_app(settings, self.prepared.deferred_model)
        self.http = TestClient(self.app, headers=bearer(KEY), follow_redirects=False).__enter__()
        self.parts = self.http.app_state
        return self

    def __exit__(self, *error):
        self.http.__exit__(*error)

    @contextlib.contextmanager
    def client(self, key=None):
        """Another caller, with cookies of its own, on the same running app."""
        other = TestClient(self.app, headers=bearer(key), follow_redirects=False)
        other.portal = self.http.portal
        other.app_state.update(self.parts)
        yield other

    @contextlib.contextmanager
    def listening(self):
        """The URL of a port on which this app answers, for commands that need one."""

        async def with_parts(scope, receive, send):
            await self.app(scope | {"state": dict(self.parts)}, receive, send)

        config = uvicorn.Config(with_parts, lifespan="off", ws="none", log_config=None)
        server = uvicorn.Server(config)
        with socket.create_server(("127.0.0.1", 0)) as listener:
            serving = self.http.portal.start_task_soon(server.serve, [listener])
            try:
                yield f"http://127.0.0.1:{listener.getsockname()[1]}"
            finally:
                server.should_exit = True
                serving.result()

    def call(self, function, *arguments):
        """Run an async function on the app's event loop."""
        return self.http.portal.call(function, *arguments)

    def settle(self):
        """Do now what the background jobs would: follow the database, and write the figures."""
        self.call(self.parts["follower"].refresh)
        self.call(self.parts["flush"])


class Service(Running):
    """`periscore serve` as a process, for slow tests."""

    def __init__(self, folder, model=None, workers=1, launcher=(), **settings):
        self.folder, self.port, self.launcher = Path(folder), free_port(), launcher
        self.folder.mkdir(parents=True, exist_ok=True)
        self.arguments = [
            "serve",
            *([model] if model else []),
            "--port",
            self.port,
            "--workers",
            workers,
        ]
        self.settings = {"api_key": KEY, "data_dir": self.folder / "data", **PATIENT, **settings}
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = self.client(KEY)

    def client(self, key=None):
        return httpx.Client(base_url=self.url, headers=bearer(key), timeout=60, trust_env=False)

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.http.close()
        self.stop()

    def start(self, wait=True):
        with (self.folder / "log").open("ab") as log:
            self.process = subprocess.Popen(
                [*self.launcher, *PERISCORE, *map(str, self.arguments)],
                env=environment(**self.settings),
                stdout=log,
                stderr=log,
                start_new_session=True,
            )
        if wait:
            eventually(self.ready, 120)

    def ready(self):
        assert self.process.poll() is None, self.log
        with contextlib.suppress(httpx.TransportError):
            return self.http.get("/readyz").is_success

    def stop(self):
        self.process.terminate()
        try:
            return self.process.wait(40)
        finally:
            self.kill()

    def kill(self):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()

    @property
    def log(self):
        return (self.folder / "log").read_text()


def csrf_of(page):
    return re.search(r'name="csrf" value="([^"]+)"', page.text)[1]


def sign_in(client, name, password=PASSWORD, **fields):
    form = {"csrf": csrf_of(client.get("/login")), "username": name, "password": password}
    return client.post("/login", data=form | fields)
