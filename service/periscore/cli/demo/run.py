"""`periscore demo`. It keeps to a temporary folder, whatever the environment points at."""

import asyncio
import os
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from datetime import timedelta
from pathlib import Path
from tempfile import TemporaryDirectory
from threading import Thread

import polars as pl

from periscore.access import keys, passwords, users
from periscore.access.principal import Role, Scope
from periscore.cli.demo import history
from periscore.cli.demo.feed import SimulatedFeed
from periscore.cli.demo.model import SERVED_MERCHANTS, simulate, train_demo
from periscore.client.connection import PassingError, Service
from periscore.client.ingest import ingest
from periscore.clock import now, start_of
from periscore.database.migrate import open_database
from periscore.inference.bundle import Bundle
from periscore.progress import Report
from periscore.registry import rollouts, store
from periscore.settings import Settings
from periscore.web.server import check_address, run

HOST = "127.0.0.1"
# Labels come sooner than in life, so that a few weeks of history can show recall.
ENVIRONMENT = {"PERISCORE_LABEL_DELAY_DAYS": "14", "PERISCORE_LOG_LEVEL": "warning"}
# The service itself scores the transactions of the last two days.
PLAYED_UNTIL_DAYS_AGO = 2

BANNER = """
Periscore is running on simulated merchants. Ctrl-C stops it and deletes its data.

  Dashboard  {url}
  Login      admin / {password}
  API key    {key}
  API docs   {url}/docs

Transactions keep arriving, and every two minutes an attack begins. Watch it reach the queue, and
check the merchant as you would before its payout:

  curl -s {url}/merchants/{merchant_id} -H 'Authorization: Bearer {key}'
"""


def set_up(settings: Settings, bundle: Bundle) -> tuple[str, str]:
    """Returns the admin's key and password."""
    password = passwords.generate()
    with open_database(settings) as database, database.transaction() as connection:
        store.add(connection, bundle)
        rollouts.promote(connection, bundle.id, "demo")
        users.add(connection, "admin", Role.ADMIN, passwords.hash_password(password))
        unknown = passwords.hash_password(passwords.generate())
        users.add(connection, history.ANALYST, Role.ANALYST, unknown)
        return keys.create(connection, "demo", [Scope.ADMIN]), password


def start_feed(service: Service, transactions: pl.DataFrame) -> SimulatedFeed:
    """Send the past, merchant by merchant."""
    timed = transactions.with_columns(pl.col("time").dt.replace_time_zone("UTC"))
    is_past = pl.col("time") <= now()
    past = timed.filter(is_past).sort("merchant_id", "time")
    ingest([past.with_columns(timed=True)], "UTC", service)
    settled = past.group_by("merchant_id").agg(pl.len(), pl.col("label").max())
    honest = settled.filter(pl.col("label") == 0, pl.col("len") > pl.col("len").median())
    coming = timed.filter(~is_past).drop("label").sort("time")
    return SimulatedFeed(service, coming, sorted(honest["merchant_id"]))


def run_demo(
    port: int, progress: Callable[[], AbstractContextManager[Report]], say: Callable[[str], None]
) -> None:
    check_address(HOST, port)
    with TemporaryDirectory(prefix="periscore-demo-") as folder:
        for name in [name for name in os.environ if name.upper().startswith("PERISCORE_")]:
            del os.environ[name]
        os.environ.update(ENVIRONMENT, PERISCORE_DATA_DIR=folder)
        settings, url = Settings(), f"http://{HOST}:{port}"
        with progress() as report:
            key, password = set_up(settings, train_demo(report))
            served = simulate(SERVED_MERCHANTS, 1, Path(folder), report)
            until = start_of(now().date() - timedelta(days=PLAYED_UNTIL_DAYS_AGO))
            played = pl.read_parquet(served.rows, glob=False).filter(pl.col("time") < until)
            asyncio.run(history.play(settings, played, report))

        def send_transactions() -> None:
            # The service may stop at any moment.
            with Service(url, key, retries=10) as service, suppress(PassingError):
                say("Loading their transactions...")
                feed = start_feed(service, served.transactions)
                say(BANNER.format(url=url, password=password, key=key, merchant_id=feed.targets[0]))
                feed.run(say)

        Thread(target=send_transactions, daemon=True).start()
        run(settings, None, HOST, port, workers=1)
