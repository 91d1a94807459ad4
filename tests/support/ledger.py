"""Transactions, and a model built by hand that the ledger can feed."""

import uuid
from datetime import timedelta
from urllib.parse import quote

from sqlalchemy import func, select, update

from periscore.clock import now
from periscore.database.tables.transactions import pending
from periscore.features.rows import FEATURES
from periscore.inference.recipe import Recipe
from periscore.transactions.pending import Lane
from tests.support.bundles import linear_bundle
from tests.support.servers import eventually

RECIPE = Recipe(live=True, timezone="Europe/Berlin", rates={"EUR": 1.0, "USD": 0.5})
# Ten declines within an hour are flagged, and so is a day's volume of 100,000.
WEIGHTS = {"declined_count_1h": 0.25, "volume_24h": 2.5e-5}


def ledger_bundle(features=FEATURES, weights=WEIGHTS, recipe=RECIPE, **manifest):
    return linear_bundle(features, weights, recipe=recipe, max_missing_share=0.99, **manifest)


def saved(bundle, folder):
    bundle.write(folder)
    return folder


def ago(**span):
    return now() - timedelta(**span)


def payment(merchant_id, time=None, amount=20.0, **fields):
    time = time or now()
    sent = {"id": uuid.uuid4().hex[:12], "merchant_id": merchant_id, "amount": amount}
    return sent | {"time": time if isinstance(time, str) else time.isoformat()} | fields


def card_testing(merchant_id, start, count=20):
    times = (start + timedelta(seconds=i) for i in range(count))
    return [payment(merchant_id, time, 1.0, status="declined") for time in times]


def trading(merchant_id, days, a_day=3):
    """Ordinary sales that end an hour ago."""
    times = (ago(hours=1 + 24 * i / a_day) for i in reversed(range(days * a_day)))
    return [payment(merchant_id, time, payer=f"payer-{i % 7}") for i, time in enumerate(times)]


def send(service, items):
    response = service.http.post("/transactions", json={"items": items})
    assert response.status_code == 200, response.text
    return response.json()


def check(service, merchant_id, **parameters):
    response = service.http.get(f"/merchants/{quote(merchant_id, safe='')}", params=parameters)
    assert response.status_code == 200, response.text
    return response.json()


def rows_in(service, table, merchant_id=None):
    query = select(func.count()).select_from(table)
    with service.database() as connection:
        return connection.scalar(query.filter_by(merchant_id=merchant_id) if merchant_id else query)


def end_leases(service):
    with service.database() as connection:
        connection.execute(update(pending).values(due=0))


def work_off(app):
    """Wait for an empty queue, and help with it, so that no test waits for a pause."""

    def empty():
        for lane in (Lane.LIVE, Lane.BULK):
            app.call(app.parts["ledger"].queue_worker.work, lane)
        return not rows_in(app, pending)

    eventually(empty, 60)
