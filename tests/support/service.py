"""The real command line and the real service, as processes."""

import contextlib
import os
import re
import signal
import subprocess
import sys
import uuid
from pathlib import Path

import httpx
from prometheus_client.parser import text_string_to_metric_families

from periscore.database.engine import Database, database_url
from periscore.settings import Settings
from tests.support.servers import eventually, free_port

KEY = "test-admin-key-0123456789"
PERISCORE = [sys.executable, "-m", "periscore"]
PASSWORD = "a long test password"


def environment(**settings):
    inherited = {k: v for k, v in os.environ.items() if not k.startswith("PERISCORE_")}
    return inherited | {
        f"PERISCORE_{k.upper()}": str(v) for k, v in settings.items() if v is not None
    }


def cli(*arguments, ok=True, stdin="", **settings):
    """What a command printed: its output if it should work, and its one message if it should not."""
    done = subprocess.run(
        [*PERISCORE, *map(str, arguments)],
        input=stdin,
        capture_output=True,
        text=True,
        env=environment(**settings),
        timeout=300,
        check=False,
    )
    assert "Traceback" not in done.stderr, done.stderr
    assert (done.returncode == 0) == ok, done.stdout + done.stderr
    return done.stdout if ok else done.stderr


def merchant():
    return f"m-{uuid.uuid4().hex[:12]}"


class Service:
    """Deadlines are long unless a test sets them, so that a slow machine is not an outage."""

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
        patient = {"cache_timeout_seconds": 5, "database_timeout_seconds": 8}
        self.settings = {"api_key": KEY, "data_dir": self.folder / "data", **patient, **settings}
        self.url = f"http://127.0.0.1:{self.port}"
        self.http = self.client(KEY)

    def client(self, key=None):
        headers = {"authorization": f"Bearer {key}"} if key else {}
        return httpx.Client(base_url=self.url, headers=headers, timeout=60, trust_env=False)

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
            eventually(self.ready, 60)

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


def csrf_of(page):
    return re.search(r'name="csrf" value="([^"]+)"', page.text)[1]


def sign_in(client, name, password=PASSWORD, **fields):
    form = {"csrf": csrf_of(client.get("/login")), "username": name, "password": password}
    return client.post("/login", data=form | fields)
