"""Playing merchant-days through the service's own rules, with simulated analysts and chargebacks."""

import random
from dataclasses import dataclass
from datetime import datetime, timedelta

import polars as pl
from sqlalchemy import Connection

from periscore.alerts import policy, search
from periscore.alerts.alert import Event, Verdict
from periscore.cache.packing import Layout
from periscore.clock import now, start_of
from periscore.decisions.decision import Decision
from periscore.engine.deciding import decide
from periscore.engine.job import Job
from periscore.engine.live import Live
from periscore.inference.scorer import Scorer
from periscore.labels.store import Label, audit_queue
from periscore.monitoring import journal, store
from periscore.monitoring.metrics import Counters
from periscore.monitoring.observer import Observer
from periscore.settings import Settings

ANALYST = "simulated-analyst"
NOTES: dict[Verdict, str] = {
    "fraud": "Simulated: the owner could not explain these payments.",
    "legitimate": "Simulated: invoices match the payments.",
    "unsure": "Simulated: no answer from the merchant.",
}


@dataclass(frozen=True)
class Habits:
    """Daily chances that an open alert is judged, and that a known fraud brings a chargeback."""

    judged: float = 0.35
    unsure: float = 0.03
    chargeback: float = 0.2
    audits_a_day: int = 4


class History:
    """The table has `merchant_id`, `date` and the true `label`, beside the model's features."""

    def __init__(self, scorer: Scorer, settings: Settings, habits: Habits, seed: int = 0) -> None:
        self._live = Live(scorer, Layout(scorer.columns), scorer.manifest.fpr, frozenset())
        self._observer = Observer(settings.audit_sample, Counters())
        self._policy, self._habits = policy.AlertPolicy(settings), habits
        self._random = random.Random(seed)  # noqa: S311 - a simulation
        self._fraud_since: dict[str, datetime] = {}
        self._charged_back: set[str] = set()

    def play(self, connection: Connection, day: pl.DataFrame) -> None:
        """Score one day's rows as it ends, then work through the day after it."""
        end = start_of(day["date"][0]) + timedelta(days=1, seconds=-1)
        for merchant_id in day.filter(pl.col("label") == 1)["merchant_id"]:
            self._fraud_since.setdefault(merchant_id, end)
        decisions = self._decide(day, end.timestamp())
        if flagged := [decision.record() for decision in decisions if decision.flagged]:
            self._policy.receive(connection, flagged)
        self._observer.observe(decisions, self._live.fpr, shadowing=False)
        gathered = self._observer.take()
        journal.write_counts(connection, gathered)
        store.raise_highs(connection, list(gathered.highs.items()))
        if (noon := end + timedelta(hours=12)) + timedelta(hours=6) < now():
            self._judge(connection, noon)
            self._label(connection, noon)

    def _decide(self, day: pl.DataFrame, moment: float) -> list[Decision]:
        jobs = []
        for features in day.iter_rows(named=True):
            row, _ = self._live.scorer.columns.bind(features)
            id_ = self._random.randbytes(16).hex()
            jobs.append(Job(features["merchant_id"], row, moment, moment, moment, id_))
        return decide(self._live, jobs, [job.sent for job in jobs])

    def _judge(self, connection: Connection, noon: datetime) -> None:
        for alert in search.page(connection, search.Filters(status="open", limit=1000))[0]:
            at, lot = noon + timedelta(hours=self._random.uniform(-4, 5)), self._random.random()
            if lot < self._habits.judged:
                verdict: Verdict = (
                    "fraud" if alert.merchant_id in self._fraud_since else "legitimate"
                )
                verdict = "unsure" if self._random.random() < self._habits.unsure else verdict
                self._policy.judge(
                    connection, {alert.id: None}, verdict, actor=ANALYST, note=NOTES[verdict], at=at
                )
            elif lot < 1.3 * self._habits.judged and not alert.assignee:
                policy.annotate(connection, [alert.id], Event(at, ANALYST, "claimed"))

    def _label(self, connection: Connection, noon: datetime) -> None:
        for merchant_id, since in self._fraud_since.items():
            due = noon - since > timedelta(days=7) and merchant_id not in self._charged_back
            if due and self._random.random() < self._habits.chargeback:
                self._charged_back.add(merchant_id)
                self._policy.label(
                    connection, Label(merchant_id, "fraud", since, "late", "simulated-bank", noon)
                )
        for row in audit_queue(connection, noon - timedelta(days=90), self._habits.audits_a_day):
            fraud = row["merchant_id"] in self._fraud_since
            label = Label(
                row["merchant_id"],
                "fraud" if fraud else "legitimate",
                row["as_of"],
                "audit",
                ANALYST,
                noon,
            )
            self._policy.label(connection, label)
