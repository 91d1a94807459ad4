"""Flags, retries, corrections, verdicts, labels and audits in any order."""

from collections import defaultdict
from contextlib import ExitStack, suppress
from datetime import timedelta
from functools import partial

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from periscore.errors import ConflictError
from periscore.labels import audits
from periscore.labels import store as labels
from periscore.merchants import holds
from periscore.registry import store as registry
from periscore.rules import store as rules
from periscore.rules.rule import Draft
from tests.service.alerts.recount import Recount
from tests.support.bundles import linear_bundle
from tests.support.stories import POLICY, Story, day

BUNDLE = linear_bundle(["x"], {"x": 1.0})
OUTCOMES = ["alerts", "alert_events", "alert_counts", "rule_counts", "labels", "holds", "outbox"]
actors = st.sampled_from(["ana", "bo"])
truths = st.sampled_from(["fraud", "legitimate"])
verdicts = st.sampled_from(["legitimate", "fraud", "unsure", "legitimate"])
scores = st.sampled_from([2.6, 2.9, 3.3, 4.5])
ages = st.sampled_from([0, 0, 0, 1, 12, 200])
choices = st.integers(0, 20)


def pick(items, choice):
    return items[-1 - choice % len(items)]


def as_bad(seen, decision):
    """Whether someone who saw some decisions saw anything as bad as another."""
    flags = [one for one in seen if one.flagged]
    reasons = {one.reasons[0]["feature"] for one in seen}
    return (
        any(decision.money_at_risk <= 1.5 * one.money_at_risk for one in seen)
        and set(decision.rules) <= {rule_id for one in seen for rule_id in one.rules}
        and any(decision.as_of < one.as_of + timedelta(days=18) for one in seen)
        and (not decision.flagged or decision.reasons[0]["feature"] in reasons)
        and (not decision.flagged or any(decision.score < one.score + 0.5 for one in flags))
    )


class Merchant(RuleBasedStateMachine):
    def __init__(self, database, folder):
        super().__init__()
        self.cleanup = ExitStack()
        self.connection = self.cleanup.enter_context(database.transaction())
        self.shop, self.today = Story(self.connection, "shop"), 0.0
        self.recount, self.folder = Recount(self.shop), folder
        self.rows = self.recount.rows
        registry.add(self.connection, BUNDLE)
        self.sent, self.spooled, self.pages = [], [], []
        # By alert, the decisions that those who closed it had before them.
        self.seen = defaultdict(list)
        draft = Draft(name="r", when=[{"feature": "x", "op": ">", "value": 1}], then="hold")
        self.rule = rules.add(self.connection, draft, actor="admin").id
        holds.set_rate(self.connection, 1e-5, actor="admin")

    def teardown(self):
        self.connection.rollback()
        self.cleanup.close()

    def tick(self):
        self.today += 0.01
        return self.today

    def outcomes(self):
        stored = [(d.id, d.score, d.alert_id) for d in self.rows("decisions")]
        return [stored, self.shop.standing, *map(self.rows, OUTCOMES)]

    def twice(self, action):
        """Property 2: a retry changes nothing. Neither does a refusal."""
        before = self.outcomes()
        try:
            result = action()
        except ConflictError:
            assert self.outcomes() == before
            return None
        after = self.outcomes()
        with suppress(ConflictError):
            action()
        assert self.outcomes() == after
        return result

    def deliver(self, *records):
        self.sent += records
        self.shop.receive(*records)

    def page_of(self, alert):
        return alert, [d for d in self.rows("decisions") if d.alert_id == alert.id]

    @initialize()
    def first_flag(self):
        self.deliver(self.shop.record(0, 2.6, id="first", model=BUNDLE.id, money_at_risk=100))

    @rule(days=st.sampled_from([1, 5, 35]))
    def wait(self, days):
        self.today += days

    @rule(
        score=scores | st.just(1.0),
        age=ages,
        money=st.sampled_from([100, 100, 130, 1300]),
        why=st.sampled_from(["refund_rate", "refund_rate", "night_share"]),
        daily=st.booleans(),
        spooled=st.booleans(),
    )
    def score(self, score, age, money, why, daily, spooled):
        on = self.tick()
        fields = {
            "why": why,
            "money_at_risk": money,
            "flagged": score > 2.3,
            "p_value": 10 ** -(score + 1),
        }
        if daily:
            features = {"x": score, "money": float(money), "why": why}
            record = self.shop.row(on, score, int(on - age), features=features, **fields)
        else:
            met = [] if score > 2.3 else [self.rule]
            record = self.shop.record(on, score, on - age, id=f"{on}", rules=met, **fields)
        (self.spooled.append if spooled else self.deliver)(record)

    @precondition(lambda self: any(record.day for record in self.sent))
    @rule(choice=choices, score=scores | st.just(1.0))
    def correct_a_row(self, choice, score):
        row = pick([record for record in self.sent if record.day], choice)
        new = {"score": score, "flagged": score > 2.3, "features": row.features | {"x": score}}
        self.deliver(row.model_copy(update=new | {"received_at": day(self.tick())}))

    @precondition(lambda self: self.spooled)
    @rule()
    def drain_the_spool(self):
        self.deliver(*self.spooled)
        self.spooled = []

    @rule(choice=choices)
    def deliver_again(self, choice):
        before = self.outcomes()
        self.shop.receive(pick(self.sent, choice))
        self.shop.receive(*self.sent)
        assert self.outcomes() == before

    @rule()
    def rerun_under_another_model(self):
        before, at = self.outcomes(), day(self.tick())
        stored = {d.id: d for d in self.rows("decisions") if d.day and d.alert_id}
        other = {"received_at": at, "model": "other", "score": 0.0, "flagged": False}
        current = [r for r in self.sent if r.id in stored and r.features == stored[r.id].features]
        self.shop.receive(*(record.model_copy(update=other) for record in current))
        assert self.outcomes() == before

    @rule(choice=choices)
    def open_a_page(self, choice):
        self.pages.append(self.page_of(pick(self.shop.alerts, choice)))

    @rule(choice=choices, verdict=verdicts, actor=actors, stale=st.booleans())
    def judge(self, choice, verdict, actor, stale):
        fresh = self.page_of(pick(self.shop.alerts, choice))
        alert, shown = pick(self.pages, choice) if stale and self.pages else fresh
        if self.twice(partial(self.shop.judge, self.tick(), verdict, alert, actor, note="n")):
            self.seen[alert.id] += shown

    @rule(choice=choices, verdict=verdicts, actor=actors)
    def judge_without_a_version(self, choice, verdict, actor):
        alert, shown = self.page_of(pick(self.shop.alerts, choice))
        if self.twice(partial(self.shop.judge, self.tick(), verdict, alert, actor, version=None)):
            assert alert.status in ("open", verdict) or alert.closed_by == actor
            self.seen[alert.id] += shown if alert.status == "open" else []

    @rule(
        choice=choices, action=st.sampled_from(["undo", "undo", "claim", "unclaim"]), actor=actors
    )
    def act_on_an_alert(self, choice, action, actor):
        self.twice(
            partial(self.shop.act, action, self.tick(), pick(self.shop.alerts, choice), actor)
        )

    @rule(action=st.sampled_from(["hold", "release", "reinstate", "open_by_hand"]))
    def act_on_the_merchant(self, action):
        self.twice(partial(self.shop.do, action, self.tick(), note="n"))

    @rule(truth=truths, age=ages)
    def label(self, truth, age):
        on = self.tick()
        label = self.twice(partial(self.shop.label, on, truth, on - age)).label
        for alert in self.shop.alerts:
            if truth == "legitimate" and alert.label_id == label.id:
                shown = self.page_of(alert)[1]
                self.seen[alert.id] += [d for d in shown if d.as_of.date() <= label.as_of.date()]

    @rule(truth=truths, age=ages, actor=actors)
    def audit(self, truth, age, actor):
        on = self.tick()
        sampled = self.shop.record(on, 1.0, on - age, id=f"{on}", flagged=False, chance=0.05)
        audits.add(self.connection, [sampled])
        self.twice(
            partial(POLICY.audit, self.connection, sampled.id, truth, actor=actor, at=day(on))
        )

    @precondition(lambda self: labels.find(self.connection))
    @rule(choice=choices)
    def take_a_label_back(self, choice):
        self.twice(
            partial(self.shop.take_back, self.tick(), pick(labels.find(self.connection), choice))
        )

    @invariant()
    def holds_to_the_properties(self):
        alerts = self.shop.alerts
        asking = [d for d in self.rows("decisions") if d.flagged or d.rules]
        self.nothing_is_hidden({alert.id: alert for alert in alerts}, asking)
        self.recount.check_alerts(asking)
        self.recount.check_counts(self.rule)
        self.recount.check_standing()

    @rule()
    def scrape_and_export(self):
        self.recount.check_metrics()
        self.recount.check_export(self.folder / "export.parquet")

    def nothing_is_hidden(self, alerts, asking):
        """Property 1: a flag is closed or kept quiet only by someone who saw something as bad."""
        assert {r.id for r in self.sent if r.alerting and not r.day} <= {d.id for d in asking}
        latest = {r.id: r for r in sorted(self.sent, key=lambda r: r.received_at) if r.day}
        assert {r.id for r in latest.values() if r.flagged} <= {d.id for d in asking}
        for decision in asking:
            alert = alerts[decision.alert_id]
            assert alert.status != "withdrawn"
            if alert.status in ("legitimate", "unsure"):
                assert as_bad(self.seen[alert.id], decision)
            if alert.status == "fraud" and not alert.reinstated_at:
                assert self.shop.standing == ("fraud", "hold")


@pytest.mark.parametrize("examples", [2, pytest.param(25, marks=pytest.mark.slow)])
def test_no_order_of_events_hides_a_flag_or_counts_one_twice(empty_database, tmp_path, examples):
    run_state_machine_as_test(
        partial(Merchant, empty_database, tmp_path),
        settings=settings(max_examples=examples, stateful_step_count=30),
    )
