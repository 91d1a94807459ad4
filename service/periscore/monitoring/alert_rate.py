"""The share of honest merchants that were flagged in 30 days."""

from dataclasses import dataclass

from sqlalchemy import Connection

from periscore.inference.manifest import Estimate
from periscore.intervals import wilson
from periscore.monitoring import store

PROMISE_DAYS = 30


@dataclass
class AlertRate:
    """A merchant is honest unless it is known to be a fraud. `days` of the 30 have decisions."""

    alerted: int
    honest: int
    days: int

    @property
    def share(self) -> Estimate | None:
        return wilson(self.alerted / self.honest, self.honest) if self.honest else None


def observed(connection: Connection) -> AlertRate:
    period = store.latest_days(connection, PROMISE_DAYS)
    days = store.totals(connection, period)
    flagged, scored = sum(day.last_flagged for day in days), sum(day.last_seen for day in days)
    frauds = min(store.flagged_frauds(connection, period), flagged)
    return AlertRate(flagged - frauds, max(scored, flagged) - frauds, len(days))
