"""Decisions played into a database as a worker would, at any time and without a server."""

from datetime import timedelta

import pytest

from periscore.alerts.policy import AlertPolicy
from periscore.cache.packing import Layout
from periscore.clock import now, start_of
from periscore.engine.deciding import decide
from periscore.engine.job import bind
from periscore.engine.live import Live
from periscore.inference.manifest import AlertCurve
from periscore.inference.scorer import Scorer
from periscore.monitoring import journal
from periscore.monitoring.metrics import Counters
from periscore.monitoring.observer import Observer
from periscore.registry import rollouts, store
from periscore.settings import Settings
from tests.support.bundles import linear_bundle

# For what does not depend on the database.
ON_SQLITE = pytest.mark.parametrize("database_settings", ["sqlite"], indirect=True)
CURVE = AlertCurve(fpr=[0.0001, 0.001, 0.01], alert_rate=[0.002, 0.02, 0.2])


def plain_bundle(feature="x", **manifest):
    """Its score is the value of one feature, of `x` and `y`."""
    return linear_bundle(["x", "y"], {feature: 1.0}, **manifest)


def days_ago(days):
    return now().date() - timedelta(days=days)


def end_of(day):
    return start_of(day) + timedelta(days=1, seconds=-1)


class Request:
    def __init__(self, merchant_id, features, day, *, daily=True, request_id=None):
        self.merchant_id, self.features, self.request_id = merchant_id, features, request_id
        self.day, self.as_of = day if daily else None, end_of(day)


def rows_of(table, day):
    return [Request(row["merchant_id"], row, day) for row in table.iter_rows(named=True)]


class Worker:
    """It follows the rollout that is in the database."""

    def __init__(self, connection, bundle=None, settings=None):
        self.connection, self.settings = connection, settings or Settings()
        self.policy = AlertPolicy(self.settings)
        self.observer = Observer(self.settings.audit_sample, Counters())
        if bundle:
            store.add(connection, bundle)
            rollouts.promote(connection, bundle.id, "test")
        self.follow()

    def follow(self):
        rollout = store.rollout(self.connection)
        live, shadow = (
            id_ and Scorer(store.bundle(self.connection, id_))
            for id_ in (rollout.live, rollout.shadow)
        )
        self.live = Live(live, Layout(live.columns), rollout.fpr_of(live.manifest), shadow=shadow)

    def decide(self, requests, at=None):
        jobs = [bind(request, self.live.bind, (at or now()).timestamp()) for request in requests]
        decisions = decide(self.live, jobs, [job.sent for job in jobs])
        self.observer.observe(decisions, shadowing=bool(self.live.shadow))
        return decisions

    def flush(self):
        gathered = self.observer.take()
        journal.write(self.connection, gathered, self.live.shadow)
        self.observer.written(gathered)

    def score(self, requests, at=None, corrections=False):
        """`corrections` says that some rows may replace flagged ones."""
        decisions = self.decide(requests, at)
        records = [d.record() for d in decisions if d.flagged or (corrections and d.day)]
        self.policy.receive(self.connection, records)
        self.flush()
        return decisions
