"""Playing past weeks through the engine, with a simulated analyst and late labels."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import polars as pl
from sqlalchemy import Connection

from periscore import worker
from periscore.alerts import search
from periscore.alerts.alert import Verdict
from periscore.alerts.policy import AlertPolicy
from periscore.clock import start_of
from periscore.engine.job import Job, id_from
from periscore.engine.live import Live
from periscore.labels import audits
from periscore.labels.store import Label, Truth
from periscore.progress import Report, counted
from periscore.settings import Settings

ANALYST = "simulated-analyst"
NOTES: dict[Verdict, str] = {
    "fraud": "Simulated: the owner could not explain these payments.",
    "legitimate": "Simulated: invoices match the payments.",
    "unsure": "Simulated: no answer from the merchant.",
}


@dataclass(frozen=True)
class Habits:
    """Daily chances that an open alert is judged, and that a fraud comes to light by itself."""

    judged: float = 0.3
    unsure: float = 0.03
    labelled: float = 0.2
    audits_a_day: int = 4


class Analyst:
    """It knows the truth."""

    def __init__(self, policy: AlertPolicy, habits: Habits) -> None:
        self._policy, self._habits = policy, habits
        self._random = random.Random(0)  # noqa: S311 - a simulation
        self._labelled: set[str] = set()
        self.fraud_since: dict[str, datetime] = {}

    def work(self, connection: Connection, noon: datetime) -> None:
        self._judge(connection, noon)
        self._label(connection, noon)
        for row in audits.waiting(connection, self._habits.audits_a_day):
            truth = self._truth(row["merchant_id"])
            self._policy.audit(connection, row["id"], truth, actor=ANALYST, at=noon)

    def _truth(self, merchant_id: str) -> Truth:
        return "fraud" if merchant_id in self.fraud_since else "legitimate"

    def _judge(self, connection: Connection, noon: datetime) -> None:
        for alert in search.page(connection, search.Filters(status="open", limit=1000))[0]:
            if self._random.random() < self._habits.judged:
                at = noon + timedelta(hours=self._random.uniform(-4, 5))
                unsure = self._random.random() < self._habits.unsure
                verdict: Verdict = "unsure" if unsure else self._truth(alert.merchant_id)
                self._policy.judge(
                    connection, {alert.id: None}, verdict, actor=ANALYST, note=NOTES[verdict], at=at
                )

    def _label(self, connection: Connection, noon: datetime) -> None:
        for merchant_id, since in self.fraud_since.items():
            due = noon - since > timedelta(days=10) and merchant_id not in self._labelled
            if due and self._random.random() < self._habits.labelled:
                self._labelled.add(merchant_id)
                label = Label(merchant_id, "fraud", since, "late", "simulated-bank", noon)
                self._policy.label(connection, label)


def jobs_of(live: Live, rows: pl.DataFrame) -> list[Job]:
    """Each merchant's last row, received as it happened."""
    jobs = []
    for row in rows.sort("time").unique("merchant_id", keep="last").iter_rows(named=True):
        merchant_id, at = row["merchant_id"], row["time"].timestamp()
        jobs.append(Job(merchant_id, live.bind(row)[0], at, at, at, id_from(merchant_id, at)))
    return jobs


async def play(settings: Settings, rows: pl.DataFrame, report: Report) -> None:
    """The rows have `merchant_id`, `time` and the true `label`, beside the model's features."""
    days = rows.with_columns(day=pl.col("time").dt.date()).sort("day").partition_by("day")
    async with worker.running(settings, None) as parts:
        live, engine = parts["follower"].require_live(), parts["engine"]
        analyst = Analyst(parts["policy"], Habits())
        for day in counted(days, "Simulating weeks of alerts", len(days), report):
            for merchant_id, time in day.filter(label=1).select("merchant_id", "time").rows():
                analyst.fraud_since.setdefault(merchant_id, time)
            await engine.record(engine.decide(live, jobs_of(live, day)))
            await parts["flush"]()
            noon = start_of(day["day"][0]) + timedelta(days=1, hours=12)
            await parts["database"].write(partial(analyst.work, noon=noon), 120)
