"""python -m benchmarks.pages: the dashboard on Postgres with a million simulated alerts."""

import time
from datetime import timedelta
from statistics import median

from benchmarks.markdown import heading, line
from benchmarks.serving.rig import periscore, stores
from benchmarks.workloads import bundle_for, wide_table
from periscore.clock import now

# Copies of one real alert: 300,000 merchants over 180 days, a tenth still open.
FILL = """
INSERT INTO alerts (merchant_id, status, score, p_value, hits, model, decision_id, opened_at,
                    first_as_of, last_as_of, assignee, closed_at, version)
SELECT 'm-' || mod(i, 300000), state, 2.33 - ln(1 - random()) / 2, 0.001, 1, model, decision_id, at, at, at,
       CASE WHEN mod(i, 7) = 0 THEN 'analyst' || mod(i, 20) END,
       CASE WHEN state <> 'open' THEN at + interval '1 hour' END, 0
FROM (SELECT model, decision_id FROM alerts LIMIT 1) AS sample, generate_series(1, 1000000) AS i,
     LATERAL (SELECT now() - (1000000 - i) * interval '15.5 seconds' AS at,
                     CASE WHEN i > 900000 THEN 'open' WHEN mod(i, 997) = 0 THEN 'unsure'
                          WHEN mod(i, 11) = 0 THEN 'fraud' ELSE 'legitimate' END AS state) AS drawn;
DELETE FROM alert_counts;
INSERT INTO alert_counts
SELECT opened_at::date, model, status, count(*), 3600 * count(closed_at) FROM alerts GROUP BY 1, 2, 3;
INSERT INTO daily_scores
SELECT merchant_id, opened_at::date, score, true, 0.05 FROM alerts ON CONFLICT DO NOTHING;
INSERT INTO labels
SELECT merchant_id, opened_at, 'fraud', 'late', now(), 'bank' FROM alerts WHERE mod(id, 220) = 0;
ANALYZE
"""


def routes():
    month, old = ((now() - timedelta(days=days)).date() for days in (30, 100))
    return [
        "/",
        "/?status=all",
        "/?status=unsure",
        "/?status=all&cursor=2.4_1",
        "/?status=all&search=m-1234",
        "/?status=all&search=m-1",
        "/?status=all&search=nobody",
        "/?status=all&assignee=analyst3",
        "/?status=all&assignee=-&min_score=4",
        f"/?status=all&since={month}",
        f"/?status=legitimate&since={old}&until={old}",
        f"/?until={old}",
        "/ui/alerts/950000",
        "/ui/audit",
        "/ui/monitoring",
        "/ui/monitoring?days=90",
        "/ui/models",
        "/ui/threshold",
        "/alerts",
        "/metrics",
    ]


def main():
    with stores() as running, periscore(bundle_for(182), *running) as service:
        rows = wide_table(1000, 182).to_dicts()
        items = [{"merchant_id": f"real-{i}", "features": row} for i, row in enumerate(rows)]
        service.http.post("/score/batch", json={"items": items}).raise_for_status()
        with service.database() as connection:
            connection.exec_driver_sql(FILL)
        time.sleep(10)  # Postgres writes out what was just loaded
        heading("Page", "First", "Median of 7")
        for route in routes():
            times = [
                service.http.get(route).raise_for_status().elapsed.total_seconds() * 1000
                for _ in range(8)
            ]
            line(f"`{route}`", f"{times[0]:.0f} ms", f"{median(times[1:]):.0f} ms")


if __name__ == "__main__":
    main()
