"""`periscore demo`. It keeps to a temporary folder, whatever the environment points at."""

import json
import os
import shlex
from collections.abc import Callable
from contextlib import AbstractContextManager
from tempfile import TemporaryDirectory
from threading import Thread

import polars as pl

from periscore.access import keys, passwords, users
from periscore.access.principal import Role, Scope
from periscore.cli.demo.history import ANALYST, Habits, History
from periscore.cli.demo.model import Demo, train_demo
from periscore.client.push import PushOptions, Service, push
from periscore.database.migrate import open_database
from periscore.inference.model import Model
from periscore.inference.scorer import Scorer
from periscore.progress import Report, counted
from periscore.registry import rollouts, store
from periscore.settings import Settings
from periscore.tables.reader import Table
from periscore.web.server import check_address, run

HOST = "127.0.0.1"
# Labels come sooner than in life, so that six weeks of history can show recall.
ENVIRONMENT = {"PERISCORE_LABEL_DELAY_DAYS": "14", "PERISCORE_LOG_LEVEL": "warning"}

BANNER = """
Periscore is running on simulated merchants. Ctrl-C stops it and deletes its data.

  Dashboard  {url}
  Login      admin / {password}
  API key    {key}
  API docs   {url}/docs

Score a merchant. What is not sent comes from the cache or the imputer:

  curl -s {url}/score -H 'Authorization: Bearer {key}' -H 'Content-Type: application/json' -d {body}
"""


def fill_database(
    settings: Settings, demo: Demo, past: pl.DataFrame, report: Report
) -> tuple[str, str]:
    """Returns the admin's key and password."""
    password = passwords.generate()
    with open_database(settings) as database, database.transaction() as connection:
        store.add(connection, demo.bundle)
        rollouts.promote(connection, demo.bundle.id, "demo")
        users.add(connection, "admin", Role.ADMIN, passwords.hash_password(password))
        users.add(connection, ANALYST, Role.ANALYST, passwords.hash_password(passwords.generate()))
        history, days = (
            History(Scorer(demo.bundle), settings, Habits()),
            past.sort("date").partition_by("date"),
        )
        for day in counted(days, "Simulating weeks of alerts", len(days), report):
            history.play(connection, day)
        return keys.create(connection, "demo", [Scope.ADMIN]), password


def example_request(model: Model, day: pl.DataFrame) -> dict[str, object]:
    """The day's worst merchant, with the three values that count most against it."""
    row = day.row(model.score(day)["score"].arg_max(), named=True)
    reasons = model.score(row, reasons=True)["reasons"][:3]
    features = {reason["feature"]: reason["value"] for reason in reasons}
    return {"merchant_id": row["merchant_id"], "features": features, "explain": True}


def run_demo(
    port: int, progress: Callable[[], AbstractContextManager[Report]], say: Callable[[str], None]
) -> None:
    check_address(HOST, port)
    with TemporaryDirectory(prefix="periscore-demo-") as folder:
        for name in [name for name in os.environ if name.upper().startswith("PERISCORE_")]:
            del os.environ[name]
        os.environ.update(ENVIRONMENT, PERISCORE_DATA_DIR=folder)
        settings = Settings()
        with progress() as report:
            demo = train_demo(report)
            is_last = pl.col("date") == pl.col("date").max()
            key, password = fill_database(settings, demo, demo.later.filter(~is_last), report)
        url, yesterday = f"http://{HOST}:{port}", demo.later.filter(is_last)

        def greet() -> None:
            with Service(url, key, retries=8) as service:
                push(Table(yesterday), service, PushOptions())
            body = example_request(Model(demo.bundle), yesterday)
            say(
                BANNER.format(
                    url=url, password=password, key=key, body=shlex.quote(json.dumps(body))
                )
            )

        Thread(target=greet, daemon=True).start()
        run(settings, None, HOST, port, workers=1)
