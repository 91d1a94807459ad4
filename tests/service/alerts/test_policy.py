from collections import Counter
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sqlalchemy import func, select

from periscore.alerts import search, store
from periscore.alerts.alert import Event
from periscore.alerts.policy import AlertPolicy, annotate
from periscore.database.tables.alerts import alerts
from periscore.database.tables.decisions import decisions
from periscore.decisions.store import add_sampled
from periscore.errors import ConflictError
from periscore.labels.store import Label
from periscore.monitoring.store import alerts_by_status
from periscore.settings import Settings
from tests.support.rows import record
from tests.support.service import merchant

DESK = AlertPolicy(Settings())


def day(number):
    return datetime(2026, 6, 1, tzinfo=UTC) + timedelta(days=number)


def flag(connection, on, score=3.0, who="m"):
    DESK.receive(connection, [record(who, day(on), score)])


def judge(connection, on, verdict, who="m"):
    latest = store.of_merchant(connection, who)[0]
    DESK.judge(connection, {latest.id: latest.version}, verdict, actor="ana", note=None, at=day(on))


def label(connection, kind, happened, arrived, who="m"):
    return DESK.label(connection, Label(who, kind, day(happened), "late", "bank", day(arrived)))


def story(connection):
    return [(alert.status, alert.hits) for alert in reversed(store.of_merchant(connection, "m"))]


def test_a_cleared_merchant_is_quiet_for_a_week_but_its_decisions_are_stored(connection):
    flag(connection, 0)
    judge(connection, 1, "legitimate")
    flag(connection, 7.9, 3.4)
    assert story(connection) == [("legitimate", 1)]
    assert connection.scalar(select(func.count()).where(decisions.c.flagged)) == 2
    flag(connection, 8.1)
    assert story(connection) == [("legitimate", 1), ("open", 1)]


def test_a_clear_rise_ends_the_quiet(connection):
    flag(connection, 0)
    judge(connection, 1, "legitimate")
    flag(connection, 2, 3.6)
    judge(connection, 3, "fraud")
    flag(connection, 4)
    assert story(connection) == [("legitimate", 1), ("fraud", 1), ("open", 1)]


def test_late_fraud_overrides_legitimate_and_ends_the_quiet(connection):
    flag(connection, 0)
    judge(connection, 1, "legitimate")
    assert len(label(connection, "fraud", -3, 2)) == 1
    assert label(connection, "fraud", -3, 3) == label(connection, "legitimate", 1, 3) == []
    flag(connection, 4)
    assert story(connection) == [("fraud", 1), ("open", 1)]


def test_a_label_from_another_time_settles_nothing(connection):
    flag(connection, 0)
    assert label(connection, "fraud", -90, 1) == label(connection, "legitimate", -5, 1) == []
    assert story(connection) == [("open", 1)]


def test_a_replayed_decision_older_than_a_verdict_joins_that_alert(connection):
    flag(connection, 0)
    judge(connection, 2, "fraud")
    flag(connection, 3)
    flag(connection, 1)
    assert story(connection) == [("fraud", 2), ("open", 1)]


def test_a_flagged_retry_displaces_its_sampled_first_try(connection):
    add_sampled(connection, [record("m", id="same", flagged=False)])
    DESK.receive(connection, [record("m", id="same")] * 2)
    assert story(connection) == [("open", 1)]


def test_a_claim_is_not_taken_unseen(connection):
    flag(connection, 0)
    annotate(connection, [1], Event(day(1), "ana", "claimed"))
    with pytest.raises(ConflictError, match="claimed by ana"):
        annotate(connection, [1], Event(day(1), "bo", "claimed"))


def test_each_filter_narrows_the_list(connection):
    for i, who in enumerate(["Alpha", "alps", "al%", "beta"]):
        flag(connection, i, 3 + i, who)
    annotate(connection, [2], Event(day(5), "ana", "claimed"))
    judge(connection, 5, "fraud", "beta")

    def found(**filters):
        return [
            alert.merchant_id for alert in search.page(connection, search.Filters(**filters))[0]
        ]

    assert found(search="ALP") == ["alps", "Alpha"]
    assert found(search="al%") == ["al%"]
    assert found(assignee="ana") == ["alps"]
    assert found(assignee="-", status="open") == ["al%", "Alpha"]
    assert found(status="closed") == found(min_score=5.5) == ["beta"]
    assert found(since=day(1).date(), until=day(2).date()) == ["al%", "alps"]


steps = st.sampled_from(["flag", "flag", "replay", "fraud", "legitimate", "unsure", "label"])


@given(st.lists(steps, max_size=10))
def test_whatever_happens_the_counts_match_and_each_decision_is_stored_once(connection, actions):
    who, sent = merchant(), []
    for on, action in enumerate(["flag", *actions]):
        if action in ("flag", "replay"):
            sent += [record(who, day(on), 3 + on / 5)] if action == "flag" else []
            DESK.receive(connection, sent)
        elif action == "label":
            label(connection, "fraud", on, on, who)
        else:
            judge(connection, on, action, who)
    counted = {status: n for status, n in alerts_by_status(connection).items() if n}
    assert counted == Counter(connection.scalars(select(alerts.c.status)))
    assert connection.scalar(select(func.count()).where(decisions.c.merchant_id == who)) == len(
        sent
    )
    assert [alert.status for alert in store.of_merchant(connection, who)].count("open") <= 1
