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
    flagged, frauds = store.flagged_merchants(connection, period)
    scored = max(sum(day.last_seen for day in days), flagged)
    return AlertRate(flagged - frauds, scored - frauds, len(days))
