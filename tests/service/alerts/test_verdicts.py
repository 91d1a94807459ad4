import pytest

from periscore.alerts import store
from periscore.errors import ConflictError


def test_repeating_a_verdict_does_not_make_it_yours(shop):
    shop.flag(0)
    shop.judge(1, "fraud")
    repeated = shop.judge(2, "fraud", actor="bo", version=None, note="Agreed.")
    assert (repeated.closed_by, repeated.version) == ("ana", 1)
    assert store.history(shop.connection, repeated.id)[-1].note == "Agreed."
    with pytest.raises(ConflictError, match="marked fraud by ana"):
        shop.judge(3, "legitimate", actor="bo", version=None)


def test_a_claim_is_not_taken_or_closed_unseen(shop):
    page = shop.flag(0)
    shop.act("claim", 1)
    with pytest.raises(ConflictError, match="claimed by ana"):
        shop.act("claim", 1, actor="bo")
    with pytest.raises(ConflictError, match="claimed by ana"):
        shop.judge(2, "fraud", page, actor="bo")
    assert shop.judge(2, "fraud", page).status == "fraud"


def test_a_stale_release_leaves_a_newer_claim(shop):
    shop.flag(0)
    page = shop.act("claim", 1)
    shop.act("unclaim", 2, actor="bo")
    shop.act("claim", 3, actor="bo")
    with pytest.raises(ConflictError, match="claimed by bo"):
        shop.act("unclaim", 4, page)
    assert shop.latest.assignee == "bo"


def test_undo_reopens_the_alert_with_what_it_kept_quiet(shop):
    shop.flag(0)
    cleared = shop.judge(1, "legitimate")
    shop.flag(2)
    alert = shop.act("undo", 3, cleared)
    assert (alert.status, alert.hits, alert.judged_at, alert.quiet_until) == ("open", 2, None, None)
    assert shop.announced[-1]["type"] == "alert.reopened"


def test_undoing_a_correction_brings_back_the_colleagues_verdict(shop):
    shop.flag(0)
    shop.judge(1, "fraud")
    mistake = shop.judge(2, "legitimate", actor="bo")
    alert = shop.act("undo", 3, mistake, actor="bo")
    assert (alert.status, alert.closed_by, shop.standing) == ("fraud", "ana", ("fraud", "hold"))
    with pytest.raises(ConflictError):
        shop.act("undo", 3, mistake, actor="bo")


def test_a_verdict_is_not_undone_once_another_alert_is_open(shop):
    shop.flag(0)
    closed = shop.judge(1, "unsure")
    shop.flag(2)
    with pytest.raises(ConflictError, match="has opened since"):
        shop.act("undo", 3, closed)


def test_an_alert_opened_by_hand_has_no_score_until_a_flag_joins(shop):
    shop.do("open_by_hand", 0, note="A cardholder called.")
    assert (shop.latest.score, shop.latest.model, shop.standing) == (
        None,
        None,
        ("review", "allow"),
    )
    alert = shop.flag(1)
    assert (alert.source, alert.score, alert.reason) == ("person", 3.0, "A cardholder called.")


def test_clearing_an_alert_opened_by_hand_silences_no_flag(shop):
    shop.do("open_by_hand", 0)
    shop.judge(1, "legitimate")
    assert shop.flag(2).source == "model"
