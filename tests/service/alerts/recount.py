"""Every figure about one merchant, against a plain recount of its rows."""

from collections import Counter
from datetime import timedelta
from itertools import pairwise

import polars as pl
import pytest
from sqlalchemy import select

from periscore.alerts import search, store
from periscore.database.tables import metadata
from periscore.export import export_decisions
from periscore.labels import store as labels
from periscore.merchants import store as merchants
from periscore.monitoring.gauges import outcome_gauges
from periscore.monitoring.overview import overview
from periscore.rules import store as rules
from periscore.settings import Settings
from periscore.tables.roles import WEIGHT

KEEPING_ALL = Settings(retention_days=36_500)


class Recount:
    def __init__(self, shop):
        self.shop, self.connection = shop, shop.connection

    def rows(self, name):
        table = metadata.tables[name]
        return self.connection.execute(select(table).order_by(*table.primary_key)).all()

    def check_alerts(self, asking):
        for alert in self.shop.alerts:
            hits = [d for d in asking if d.alert_id == alert.id and not d.quiet]
            assert alert.hits == len(hits)
            assert hits or alert.status != "open" or alert.source == "person"
            if hits:
                assert alert.score == max(d.score for d in hits)
                assert alert.money_at_risk == max(d.money_at_risk for d in hits)

    def check_counts(self, rule_id):
        alerts = self.shop.alerts
        statuses = Counter(alert.status for alert in alerts)
        assert search.counts(self.connection, search.Filters()).by_status == statuses
        counted, episodes = self.rows("alert_counts"), [a for a in alerts if not a.repeat_of]
        kept = Counter()
        for row in counted:
            kept[row.source, row.status] += row.episodes
        assert +kept == Counter((alert.source, alert.status) for alert in episodes)
        by_rule = Counter(a.status for a in episodes if a.rules and a.status != "withdrawn")
        assert +Counter(vars(rules.outcomes(self.connection)[rule_id])) == by_rule
        waits = []
        for alert in alerts:
            events = store.history(self.connection, alert.id)
            given = [e.at for e in events if e.action == "verdict" and not e.undone]
            waits += [(at - alert.opened_at).total_seconds() for at in given[:1]]
        assert sum(row.judged for row in counted) == len(waits)
        assert sum(row.seconds_open for row in counted) == pytest.approx(sum(waits), abs=1e-3)
        frauds = [a for a in episodes if a.status == "fraud" and not a.reinstated_at]
        if not any(alert.reinstated_at for alert in alerts):
            frauds.sort(key=lambda alert: alert.first_as_of)
            for earlier, later in pairwise(frauds):
                assert later.first_as_of - earlier.last_as_of >= timedelta(days=30)

    def check_standing(self):
        alerts = self.shop.alerts
        truths = [(a.status, a.reinstated_at) for a in alerts]
        truths += [(label.label, label.reinstated_at) for label in labels.find(self.connection)]
        open_ids = [alert.id for alert in alerts if alert.status == "open"]
        held = [hold.id for hold in self.rows("holds") if not hold.released_at]
        standing = merchants.read(self.connection, "shop").state
        expected = "fraud" if ("fraud", None) in truths else "review" if open_ids else "clear"
        assert standing.standing == expected
        assert ([standing.alert], [standing.hold]) == (open_ids or [None], held or [None])
        assert (standing.payouts == "hold") == bool(held or expected == "fraud")

    def check_metrics(self):
        gauges = outcome_gauges(overview(self.connection, KEEPING_ALL, None, 7))
        samples = {gauge.name: gauge.samples for gauge in gauges}
        alerts = self.shop.alerts
        episodes = Counter(a.status for a in alerts if a.source == "model" and not a.repeat_of)
        assert {s.labels["outcome"]: s.value for s in samples["periscore_alerts"]} == {
            "open": sum(alert.status == "open" for alert in alerts),
            "true_positive": episodes["fraud"],
            "false_positive": episodes["legitimate"],
            "unsure": episodes["unsure"],
        }
        decided = episodes["fraud"] + episodes["legitimate"]
        precision = [episodes["fraud"] / decided] if decided else []
        assert [sample.value for sample in samples["periscore_precision"]] == precision

    def check_export(self, out):
        convicted = {alert.id for alert in self.shop.alerts if alert.status == "fraud"}
        frauds = [label.as_of for label in labels.find(self.connection) if label.label == "fraud"]

        def is_fraud(decision):
            near = (abs(decision.as_of - as_of) <= timedelta(days=30) for as_of in frauds)
            return decision.alert_id in convicted or any(near)

        expected = [(d.as_of, d.score, 1 / d.chance, is_fraud(d)) for d in self.rows("decisions")]
        export_decisions(self.connection, KEEPING_ALL, out, None)
        written = pl.read_parquet(out).select(
            pl.nth(1), "periscore_score", WEIGHT, pl.col("label").eq_missing(1)
        )
        assert sorted(written.rows()) == sorted(expected)
