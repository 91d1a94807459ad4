"""The figures that the monitoring page and `/metrics` share. All come from the database."""

from dataclasses import dataclass
from datetime import date, datetime

from sqlalchemy import Connection

from periscore.alerts.search import oldest_open
from periscore.clock import now
from periscore.inference.scorer import Scorer
from periscore.monitoring import alert_rate, drift_rows, recall, store
from periscore.monitoring.drift import Drift, drifts
from periscore.monitoring.outcomes import Outcomes, grouped, summed
from periscore.monitoring.period import Period
from periscore.settings import Settings

# Today and yesterday, so that the window is never empty just after midnight.
DRIFT_DAYS = 2
RECENT_DAYS = 7


@dataclass
class Traffic:
    """Merchant-days, by the day that their decisions are about."""

    period: Period
    days: list[store.DayTotals]

    @property
    def merchant_days(self) -> int:
        return sum(day.merchants for day in self.days)

    @property
    def flagged(self) -> int:
        return sum(day.flagged for day in self.days)

    @property
    def flag_rate(self) -> float | None:
        return self.flagged / self.merchant_days if self.days else None

    @property
    def promised_rate(self) -> float | None:
        return sum(day.promised for day in self.days) / self.merchant_days if self.days else None


@dataclass
class DriftReport:
    """The live model's, on a sample of `rows` merchant-days."""

    period: Period
    rows: int
    features: list[Drift]
    score: Drift


@dataclass
class Overview:
    """Alerts count toward the day on which they opened. `recent` covers `period`."""

    period: Period
    total: Outcomes
    recent: Outcomes
    by_day: dict[date, Outcomes]
    by_model: dict[str, Outcomes]
    oldest_open: datetime | None
    traffic: Traffic
    alert_rate: alert_rate.AlertRate
    drift: DriftReport | None
    recall: recall.Recall


def drift_report(connection: Connection, live: Scorer | None, period: Period) -> DriftReport | None:
    if live is None or (bins := drift_rows.bins(connection, live.id, period)) is None:
        return None
    *features, score = drifts(live.manifest, bins)
    return DriftReport(period, len(bins), features, score)


def overview(
    connection: Connection, settings: Settings, live: Scorer | None, days: int
) -> Overview:
    period, scored = Period.ending(now().date(), days), store.latest_days(connection, days)
    rows = store.outcomes(connection)
    return Overview(
        period=period,
        total=summed(rows),
        recent=summed(row for row in rows if row.day >= period.first),
        by_day=grouped(rows, lambda row: row.day),
        by_model=grouped((row for row in rows if row.source == "model"), lambda row: row.model),
        oldest_open=oldest_open(connection),
        traffic=Traffic(scored, store.totals(connection, scored)),
        alert_rate=alert_rate.observed(connection),
        drift=drift_report(connection, live, store.latest_days(connection, DRIFT_DAYS)),
        recall=recall.estimate(connection, settings),
    )
