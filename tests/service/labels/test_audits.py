from datetime import timedelta

import pytest

from periscore.alerts.reservations import next_audit
from periscore.clock import now
from periscore.decisions import store as decisions
from periscore.errors import ConflictError
from periscore.labels import audits
from periscore.labels import store as labels
from tests.support.rows import record
from tests.support.stories import POLICY


def sample(connection, *merchants, source="sample"):
    records = [record(who, score=1.0, flagged=False, chance=0.05) for who in merchants]
    audits.add(connection, records, source)
    return [one.id for one in records]


def waiting(connection, limit=50):
    return [row["merchant_id"] for row in audits.waiting(connection, limit)]


def test_the_list_has_each_merchant_once_and_none_with_an_alert(connection):
    sample(connection, *["busy"] * 300, "a", "b", "open", "cleared")
    POLICY.receive(connection, [record("cleared"), record("open")])
    POLICY.label(connection, labels.Label("cleared", "legitimate", now(), "late", "bank", now()))
    assert sorted(waiting(connection, 3)) == ["a", "b", "busy"]
    assert audits.count_waiting(connection) == 3


def test_two_analysts_get_different_merchants_and_skipping_moves_down(connection):
    sample(connection, "a", "b", "c")
    first, second, third = (row["id"] for row in audits.waiting(connection, 3))
    assert [next_audit(connection, actor) for actor in ("ana", "bo")] == [first, second]
    assert next_audit(connection, "ana", skip=first) == third
    assert next_audit(connection, "ana", skip=third) is None


def test_a_merchant_has_one_answer_which_its_author_can_change_or_take_back(connection):
    first, second = sample(connection, "m", "m")
    POLICY.audit(connection, first, "fraud", actor="ana", at=now())
    with pytest.raises(ConflictError, match="ana has audited m and found it fraud"):
        POLICY.audit(connection, second, "legitimate", actor="bo", at=now())
    answer = POLICY.audit(connection, first, "legitimate", actor="ana", at=now())
    assert (labels.find(connection), waiting(connection)) == ([answer], [])
    POLICY.take_back(connection, answer.id, actor="ana", at=now())
    assert waiting(connection) == ["m"]


def test_an_audit_never_clears_an_alert_that_it_did_not_see(connection, shop):
    shop.receive(record("shop"))
    POLICY.audit(connection, *sample(connection, "shop"), "legitimate", actor="ana", at=now())
    assert shop.told == [("open", 1)]


def test_the_shadows_flags_are_not_lost_in_the_sample_and_stay_apart(connection):
    sample(connection, *map(str, range(100)))
    (own,) = sample(connection, "suspect", source="shadow")
    assert waiting(connection)[1] == "suspect"
    assert POLICY.audit(connection, own, "fraud", actor="ana", at=now()).source == "shadow"


def test_a_corrected_row_replaces_or_drops_its_sample(connection, shop):
    old, new = shop.row(1, 0.1), shop.row(2, 0.2)
    for row in (old, new, old):
        audits.add(connection, [row])
    audits.drop(connection, {new.id: old.received_at})
    assert decisions.get(connection, new.id)["score"] == 0.2
    audits.drop(connection, {new.id: new.received_at + timedelta(1)})
    assert not decisions.stored(connection, [new.id])
