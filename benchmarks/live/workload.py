"""Simulated traffic and history for timing, and a model that the ledger can feed."""

import random
import subprocess
import time
import uuid

import orjson

from benchmarks.workloads import CACHE
from periscore.clock import from_seconds
from periscore.transactions.times import present
from periscore.zones import DAY, HOUR
from tests.support.service import PERISCORE

DAYS = 60
LARGE = "large"
# In order of time, so that a merchant's rows lie all over the table, as they would.
HISTORY = """INSERT INTO transactions
    (merchant_id, id, type, time, timed, amount, declined, payer, currency, channel, country, mcc)
    SELECT %(prefix)s || CASE WHEN %(merchants)s > 1 THEN (i %% %(merchants)s)::text ELSE '' END,
    'h' || i, (random() < 0.03)::int, %(start)s + (i * %(step)s)::bigint, true,
    round((exp(random() * 5))::numeric, 2), random() < 0.05, (random() * %(payers)s)::bigint, 'EUR',
    CASE WHEN random() < 0.8 THEN 'online' ELSE 'shop' END,
    CASE WHEN random() < 0.9 THEN 'de' ELSE 'fr' END, '5812'
    FROM generate_series(0, %(rows)s - 1) AS i"""


def trained_model():
    """The default model, trained once on the simulator's live rows."""
    model = CACHE / "model-live"
    sales, table = CACHE / "live-sales.parquet", CACHE / "live-table.parquet"
    if not model.exists():
        CACHE.mkdir(exist_ok=True)
        for command in (
            [
                "simulate",
                "--merchants",
                "400",
                "--days",
                "80",
                "--fraud-share",
                "0.2",
                "--out",
                sales,
            ],
            ["features", sales, "--live", "--out", table],
            ["train", table, "--out", model],
        ):
            subprocess.run([*PERISCORE, *command], check=True, stdout=subprocess.DEVNULL)
    return model.resolve()


def add_history(connection, prefix, merchants, rows, days, payers):
    """Written straight to the table, and queued as the service would have."""
    start = present() - days * DAY - HOUR
    shape = {"start": start, "step": days * DAY / rows, "rows": rows, "payers": payers}
    connection.execute(HISTORY, {"prefix": prefix, "merchants": merchants, **shape})
    connection.execute(
        "INSERT INTO ledger_days SELECT generate_series(%s::int, %s::int) ON CONFLICT DO NOTHING",
        [start // DAY, present() // DAY],
    )
    connection.execute("UPDATE ledger SET first_day = least(first_day, %s)", [start // DAY])
    connection.execute("VACUUM ANALYZE transactions")
    names = [f"{prefix}{i}" for i in range(merchants)] if merchants > 1 else [prefix]
    connection.execute(
        """INSERT INTO ledger_pending (merchant_id, since, lane, queued, due)
        SELECT unnest(%s::text[]), 0, 1, %s, 0""",
        [names, present()],
    )
    return names


def sale(merchant_id, seconds=None, **fields):
    return {
        "id": uuid.uuid4().hex[:24],
        "merchant_id": merchant_id,
        "time": from_seconds(seconds or time.time()).isoformat(),
        "amount": round(random.lognormvariate(2.5, 1), 2),
        "status": "declined" if random.random() < 0.05 else "approved",
        "currency": "EUR",
        "payer": f"card-{random.randrange(300)}",
        "channel": "online",
        "country": "DE",
        "mcc": "5812",
    } | fields


def post(client, items):
    body = items if isinstance(items, bytes) else orjson.dumps({"items": items})
    assert not client.post("/transactions", content=body).raise_for_status().json()["rejected"]
