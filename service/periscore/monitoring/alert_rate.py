"""The share of honest merchants that were flagged in 30 days."""

from dataclasses import dataclass

from sqlalchemy import Connection

from periscore.inference.manifest import Estimate
from periscore.intervals import wilson
from periscore.monitoring import store

PROMISE_DAYS = 30


@dataclass
class AlertRate:
    """A merchant is honest unless it is known to be a fraud. `days` of the 30 have decisions.

    `unjudged` of the `alerted` have an open alert, and may yet turn out to be frauds.
    """

    alerted: int
    unjudged: int
    honest: int
    days: int

    @property
    def share(self) -> Estimate | None:
        return wilson(self.alerted / self.honest, self.honest) if self.honest else None

    @property
    def judged_share(self) -> Estimate | None:
        """What the share would be if every open alert were a fraud."""
        honest = self.honest - self.unjudged
        return wilson((self.alerted - self.unjudged) / honest, honest) if honest else None


def observed(connection: Connection) -> AlertRate:
    period = store.latest_days(connection, PROMISE_DAYS)
    days = store.totals(connection, period)
    flagged, scored = sum(day.last_flagged for day in days), sum(day.last_seen for day in days)
    frauds = min(store.flagged_with(connection, "fraud", period), flagged)
    unjudged = min(store.flagged_with(connection, "review", period), flagged - frauds)
    return AlertRate(flagged - frauds, unjudged, max(scored, flagged) - frauds, len(days))
