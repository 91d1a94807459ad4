"""python -m benchmarks.pages: the dashboard on Postgres with simulated alerts and transactions."""

import argparse
import tempfile
import time
from datetime import timedelta
from pathlib import Path
from statistics import median

from sqlalchemy import text

from benchmarks.markdown import heading, line
from benchmarks.serving.rig import periscore, stores
from periscore.clock import now
from periscore.features.catalogue import FEATURES
from periscore.inference.recipe import Recipe
from tests.service.dashboard.shops import burst, send
from tests.support.bundles import linear_bundle
from tests.support.servers import eventually

# Sixty days of trade. The first rows are one busy merchant's; the others have 500 each.
TRANSACTIONS = """
INSERT INTO transactions (merchant_id, id, type, time, timed, declined, amount, currency, payer)
SELECT CASE WHEN i < :busy THEN 'busy' ELSE 'm-' || (i - :busy) / 500 END, i, (mod(i, 50) = 0)::int,
       ((extract(epoch FROM now()) - 7200 - 60 * 86400 * age) * 1e6)::bigint, true, mod(i, 17) = 0,
       round((5 + 100 * random())::numeric, 2), 'EUR', (random() * 20000)::bigint
FROM generate_series(0, :transactions - 1) AS i,
     LATERAL (SELECT 1 - CASE WHEN i < :busy THEN i::float / :busy
                              ELSE mod(i, 500) / 500.0 END AS age) AS drawn
"""
# Copies of one real alert over 180 days. Each merchant has three or four, and a tenth are open.
ALERTS = """
INSERT INTO alerts (merchant_id, status, score, p_value, hits, model, decision_id, opened_at, first_as_of,
                    last_as_of, assignee, closed_at, judged_at, version, money_at_risk, reason, reasons)
SELECT 'm-' || 1 + mod(i, :alerts * 3 / 10), state, 2.33 - ln(1 - random()) / 2, 0.001, 1, model, decision_id,
       at, at, at, CASE WHEN mod(i, 7) = 0 THEN 'analyst' || mod(i, 20) END, closed, closed, 0,
       1e5 * random(), reason, reasons
FROM (SELECT * FROM alerts LIMIT 1) AS sample, generate_series(1, :alerts) AS i,
     LATERAL (SELECT now() - (1 - i::float / :alerts) * interval '180 days' AS at,
                     CASE WHEN i > :alerts * 0.9 THEN 'open' WHEN mod(i, 997) = 0 THEN 'unsure'
                          WHEN mod(i, 11) = 0 THEN 'fraud' ELSE 'legitimate' END AS state) AS drawn,
     LATERAL (SELECT CASE WHEN state <> 'open' THEN at + interval '1 hour' END AS closed) AS judged
"""
DERIVED = """
DELETE FROM alert_counts;
INSERT INTO alert_counts (day, model, source, status, alerts, episodes, judged, seconds_open)
SELECT opened_at::date, model, source, status, count(*), count(*), count(closed_at), 3600 * count(closed_at)
FROM alerts GROUP BY 1, 2, 3, 4;
INSERT INTO merchant_terms SELECT DISTINCT merchant_id, merchant_id FROM alerts ON CONFLICT DO NOTHING;
INSERT INTO daily_scores (merchant_id, day, score, flagged, chance)
SELECT merchant_id, opened_at::date, score, true, 0.05 FROM alerts ON CONFLICT DO NOTHING;
INSERT INTO daily_totals (day, merchants, flagged, promised, last_seen, last_flagged)
SELECT day, count(*), count(*), count(*) / 100.0, count(*), count(*)
FROM daily_scores GROUP BY day ON CONFLICT DO NOTHING;
INSERT INTO labels (merchant_id, as_of, label, source, received_at, actor)
SELECT merchant_id, opened_at, 'fraud', 'late', now(), 'bank' FROM alerts WHERE mod(id, 220) = 0;
INSERT INTO holds (merchant_id, source, actor, alert_id, held_at, released_at)
SELECT merchant_id, 'score', 'periscore', id, opened_at, closed_at FROM alerts WHERE mod(id, 10) = 0;
INSERT INTO changes (at, actor, subject, action, target)
SELECT held_at, actor, 'hold', 'held', merchant_id FROM holds;
ANALYZE
"""


def routes(alerts):
    week, month, old = ((now() - timedelta(days=days)).date() for days in (7, 30, 100))
    return [
        "/",
        "/?order=money",
        "/?status=all",
        "/?status=unsure",
        "/?status=all&cursor=2.4_1",
        "/?status=all&search=m-1234",
        "/?status=all&search=m-1",
        "/?status=all&search=nobody",
        "/?status=all&source=rule",
        "/?status=all&assignee=analyst3&order=money",
        "/?status=all&assignee=-&min_score=4",
        f"/?status=all&since={month}",
        f"/?status=legitimate&since={old}&until={old}",
        f"/?until={old}",
        *(f"/ui/alerts/{alert}" for alert in alerts),
        "/ui/merchants?search=m-1",
        *(f"/ui/merchant?id={id_}{day}" for id_ in ("m-0", "busy") for day in ("", f"&day={week}")),
        *(f"/ui/merchant/transactions?id={id_}" for id_ in ("m-0", "busy")),
        *(f"/ui/{name}" for name in ("holds", "audit", "rules", "rules/new", "changes")),
        *(f"/ui/{name}" for name in ("monitoring", "monitoring?days=90", "models", "threshold")),
        "/alerts",
        "/metrics",
    ]


def fill(service, sizes):
    """Returns the alerts of an ordinary merchant and of the busy one."""
    with service.database() as connection:
        connection.execute(text(TRANSACTIONS), sizes)
    for merchant_id in ("m-0", "busy"):
        service.http.post("/transactions", json={"items": burst(merchant_id)}).raise_for_status()
        eventually(lambda id_=merchant_id: service.alerts(id_), 300)
    with service.database() as connection:
        connection.execute(text(ALERTS), sizes)
        connection.exec_driver_sql(DERIVED)
    time.sleep(10)  # Postgres writes out what was just loaded
    return [send(service, merchant_id, burst)["alert"] for merchant_id in ("m-0", "busy")]


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--alerts", type=int, default=1_000_000)
    parser.add_argument("--transactions", type=int, default=2_000_000)
    parser.add_argument("--busy", type=int, default=1_000_000, help="of them, one merchant's")
    sizes = vars(parser.parse_args())
    with tempfile.TemporaryDirectory() as folder, stores() as running:
        bundle, weights = Path(folder) / "model", {"txn_count_1h": 0.1, "decline_rate_1h": 1}
        recipe = Recipe(live=True, rates={"EUR": 1})
        linear_bundle(FEATURES, weights, recipe=recipe).write(bundle)
        with periscore(bundle, *running) as service:
            alerts = fill(service, sizes)
            heading("Page", "First", "Median of 7")
            for route in routes(alerts):
                times = [
                    service.http.get(route).raise_for_status().elapsed.total_seconds() * 1000
                    for _ in range(8)
                ]
                line(f"`{route}`", f"{times[0]:.0f} ms", f"{median(times[1:]):.0f} ms")


if __name__ == "__main__":
    main()
