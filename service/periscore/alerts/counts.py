"""Counts of alerts, kept in step with them in the same transaction."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from datetime import date

from sqlalchemy import Connection, func, select

from periscore.alerts.alert import Alert
from periscore.database.tables.alerts import alert_counts
from periscore.database.tables.rules import rule_counts
from periscore.database.upserts import add_to

SUMS = ("alerts", "episodes", "judged", "seconds_open")


def update(connection: Connection, added: Sequence[Alert], removed: Sequence[Alert]) -> None:
    """A changed alert is removed as it was and added as it is."""
    totals: dict[tuple[date, str, str, str], dict[str, float]]
    totals = defaultdict(lambda: dict.fromkeys(SUMS, 0))
    by_rule = Counter[tuple[int, str]]()
    for sign, group in ((1, added), (-1, removed)):
        for alert in group:
            total = totals[alert.opened_at.date(), alert.model or "", alert.source, alert.status]
            total["alerts"] += sign
            if alert.judged_at:
                total["judged"] += sign
                total["seconds_open"] += sign * (alert.judged_at - alert.opened_at).total_seconds()
            if alert.repeat_of is None:
                total["episodes"] += sign
                by_rule.update({(rule, alert.status): sign for rule in alert.rules})
    rows = [
        {"day": day, "model": model, "source": source, "status": status, **total}
        for (day, model, source, status), total in totals.items()
        if any(total.values())
    ]
    add_to(connection, alert_counts, rows)
    rows = [{"rule_id": r, "status": s, "episodes": n} for (r, s), n in by_rule.items() if n]
    add_to(connection, rule_counts, rows)


def by_status(
    connection: Connection, source: str | None, since: date | None, until: date | None
) -> dict[str, int]:
    """Alerts as the queue lists them, repeats included."""
    query = select(alert_counts.c.status, func.sum(alert_counts.c.alerts))
    if source:
        query = query.where(alert_counts.c.source == source)
    query = query.where(alert_counts.c.day.between(since or date.min, until or date.max))
    return {s: int(n) for s, n in connection.execute(query.group_by(alert_counts.c.status)) if n}
