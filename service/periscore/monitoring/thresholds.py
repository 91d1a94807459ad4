"""What other rates would have meant lately."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection

from periscore.inference.manifest import Manifest
from periscore.inference.scorer import threshold
from periscore.monitoring import store
from periscore.monitoring.alert_rate import PROMISE_DAYS
from periscore.monitoring.period import Period
from periscore.monitoring.recall import labelled_frauds
from periscore.registry.rollout import Rate
from periscore.settings import Settings

# A busy system needs fewer days to show the same, and the page stays quick.
ENOUGH_FLAGS = 20_000
# The last rows of merchants that stopped trading make up days that hardly had traffic.
SMALLEST_DAY = 0.1


@dataclass
class WhatIf:
    """`promised` and `observed` are shares of honest merchants: in 30 days, and in the replay."""

    rate: Rate
    fpr: float
    promised: float | None
    observed: float | None
    score: float
    merchants_a_day: float
    alerts_a_day: float
    frauds_lost: int
    frauds_gained: int


@dataclass
class Replay:
    """`frauds` are the confirmed frauds that were flagged in the `days` of `period` with traffic."""

    period: Period
    days: int
    frauds: int
    rows: list[WhatIf]


def days_to_replay(days: Sequence[store.DayTotals], highest_fpr: float) -> list[store.DayTotals]:
    """The latest days with traffic, oldest first."""
    busiest = max((day.merchants for day in days), default=0)
    chosen: list[store.DayTotals] = []
    flags = 0.0
    for day in reversed(days):
        if day.merchants >= SMALLEST_DAY * busiest and flags < ENOUGH_FLAGS:
            chosen.insert(0, day)
            flags += max(day.flagged, day.merchants * highest_fpr)
    return chosen


def replay(
    connection: Connection, manifest: Manifest, rates: Sequence[Rate], settings: Settings
) -> Replay:
    """A merchant's flags within 30 days are one episode, so each merchant counts as one alert."""
    period = store.latest_days(connection, PROMISE_DAYS)
    fprs = [rate.fpr_of(manifest) for rate in rates]
    scores = [threshold(fpr) for fpr in fprs]
    kept = store.totals(connection, period)
    days = [day.day for day in days_to_replay(kept, max(fprs))]
    period = Period(days[0], days[-1]) if days else period
    scored = sum(day.last_seen for day in kept if day.day >= period.first)
    highs = store.caught_fraud_scores(connection, period)
    _, missed = labelled_frauds(connection, period, settings.label_window)
    rows = []
    for rate, fpr, score, reached in zip(
        rates, fprs, scores, store.reached(connection, days, scores), strict=True
    ):
        honest = scored - reached.frauds
        rows.append(
            WhatIf(
                rate=rate,
                fpr=fpr,
                promised=rate.alert_rate_of(manifest),
                observed=(reached.merchants - reached.frauds) / honest if honest > 0 else None,
                score=score,
                merchants_a_day=reached.merchant_days / max(len(days), 1),
                alerts_a_day=reached.merchants / max(len(days), 1),
                frauds_lost=sum(high < score for high in highs),
                frauds_gained=sum(high >= score for high in missed),
            )
        )
    return Replay(period, len(days), len(highs), rows)
