"""What other false-positive rates would have meant lately."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date, timedelta

from sqlalchemy import Connection

from periscore.clock import now, start_of
from periscore.inference.scorer import threshold
from periscore.monitoring import store
from periscore.monitoring.recall import labelled_frauds
from periscore.settings import Settings

MIN_DAYS, MAX_DAYS = 3, 30
# A busy system needs fewer days to show the same, and the page stays quick.
ENOUGH_ALERTS = 20_000


@dataclass
class WhatIf:
    fpr: float
    score: float
    merchants_a_day: float
    alerts_a_day: float
    frauds_lost: int
    frauds_gained: int


def days_to_replay(outcomes: Sequence[store.Outcome], today: date) -> int:
    opened = 0
    for row in reversed(outcomes):
        if (opened := opened + row.alerts) > ENOUGH_ALERTS:
            return min(max((today - row.day).days + 1, MIN_DAYS), MAX_DAYS)
    return MAX_DAYS


def what_if(
    connection: Connection, rates: Sequence[float], settings: Settings
) -> tuple[list[WhatIf], int, int]:
    """One row a rate, the number of days replayed, and the number of confirmed frauds in them.

    How many alerts a flagged merchant raises depends on when analysts close them, so the real
    number of alerts is scaled by the number of merchants that would have been flagged.
    """
    today, outcomes = now().date(), store.outcomes(connection)
    span = days_to_replay(outcomes, today)
    since = today - timedelta(days=span - 1)
    scores = [threshold(rate) for rate in rates]
    days = max(len(store.traffic_by_day(connection, since)), 1)
    opened = sum(row.alerts for row in outcomes if row.day >= since)
    flagged, merchants, merchant_days = store.merchant_days_above(connection, since, scores)
    alerts_each = opened / flagged if flagged else 1.0
    caught = store.confirmed_fraud_scores(connection, start_of(since))
    _, missed = labelled_frauds(connection, since, today, settings.label_window)
    rows = [
        WhatIf(
            fpr=rate,
            score=score,
            merchants_a_day=merchant_days[i] / days,
            alerts_a_day=merchants[i] * alerts_each / days,
            frauds_lost=sum(high < score for high in caught),
            frauds_gained=sum(high >= score for high in missed),
        )
        for i, (rate, score) in enumerate(zip(rates, scores, strict=True))
    ]
    return rows, span, len(caught)
