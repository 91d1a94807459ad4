"""The figures that the monitoring page and `/metrics` share. All come from the database."""

from collections import defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from typing import TypeVar

from sqlalchemy import Connection

from periscore.alerts.search import oldest_open
from periscore.clock import now
from periscore.inference.manifest import Estimate
from periscore.inference.scorer import Scorer
from periscore.intervals import wilson
from periscore.monitoring import recall, store
from periscore.monitoring.drift import Drift, drifts
from periscore.monitoring.store import DayOfTraffic, Outcome
from periscore.settings import Settings

K = TypeVar("K")

# Today and yesterday, so that the window is never empty just after midnight.
DRIFT_DAYS = 2
RECENT_DAYS = 7


@dataclass
class Outcomes:
    open: int = 0
    fraud: int = 0
    legitimate: int = 0
    unsure: int = 0
    seconds_open: float = 0.0

    @property
    def closed(self) -> int:
        return self.fraud + self.legitimate + self.unsure

    @property
    def precision(self) -> Estimate | None:
        decided = self.fraud + self.legitimate
        return wilson(self.fraud / decided, decided) if decided else None

    @property
    def seconds_to_verdict(self) -> float | None:
        return self.seconds_open / self.closed if self.closed else None


def grouped(rows: Iterable[Outcome], key: Callable[[Outcome], K]) -> dict[K, Outcomes]:
    groups: dict[K, Outcomes] = defaultdict(Outcomes)
    for row in rows:
        group = groups[key(row)]
        setattr(group, row.status, getattr(group, row.status) + row.alerts)
        group.seconds_open += row.seconds_open
    return groups


@dataclass
class Overview:
    """Alerts count toward the day on which they opened. `period` covers the days asked for."""

    days: list[date]
    total: Outcomes
    period: Outcomes
    by_day: dict[date, Outcomes]
    by_model: dict[str, Outcomes]
    oldest_open: datetime | None
    traffic: list[DayOfTraffic]
    feature_drift: list[Drift]
    score_drift: Drift | None
    recall: recall.Recall

    @property
    def flag_rates(self) -> tuple[float, float] | None:
        """The share of assessed decisions that were flagged, and the share promised."""
        assessed = sum(day.scored - day.unassessed for day in self.traffic)
        if not assessed:
            return None
        flagged = sum(day.flagged for day in self.traffic)
        return flagged / assessed, sum(day.promised for day in self.traffic) / assessed


def overview(connection: Connection, settings: Settings, live: Scorer, days: int) -> Overview:
    today = now().date()
    since = today - timedelta(days=days - 1)
    rows = store.outcomes(connection)
    counts = store.bins(connection, live.id, today - timedelta(days=DRIFT_DAYS - 1))
    drift = [] if counts is None else drifts(live.manifest, counts)
    return Overview(
        days=[since + timedelta(days=i) for i in range(days)],
        total=grouped(rows, lambda _: True)[True],
        period=grouped(rows, lambda row: row.day >= since)[True],
        by_day=grouped(rows, lambda row: row.day),
        by_model=grouped(rows, lambda row: row.model),
        oldest_open=oldest_open(connection),
        traffic=store.traffic_by_day(connection, since),
        feature_drift=drift[:-1],
        score_drift=drift[-1] if drift else None,
        recall=recall.estimate(connection, settings),
    )
