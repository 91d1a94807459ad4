"""What a verdict of legitimate covers, and what it does not."""

import pytest
from sqlalchemy import func, select

from periscore.database.tables.decisions import decisions
from periscore.errors import ConflictError
from tests.support.stories import day, reason


def test_a_cleared_merchant_is_quiet_for_a_week_but_its_decisions_are_stored(shop):
    shop.flag(0)
    shop.judge(1, "legitimate")
    shop.flag(7.9, 3.4)
    assert shop.told == [("legitimate", 1)]
    assert shop.connection.scalar(select(func.count()).where(decisions.c.flagged)) == 2
    shop.flag(8.1)
    assert shop.told == [("legitimate", 1), ("open", 1)]


@pytest.mark.parametrize(
    "news",
    [
        {"score": 3.6},
        {"why": "night_share"},
        {"reasons": [reason("refund_rate"), reason("night_share", effect=0.6)]},
        {"reasons": [reason("refund_rate", value=13.0)]},
        {"money_at_risk": 7000.0},
        {"features": {"volume_30d": 7000.0, "volume_7d": 1000.0}},
        {"features": {"volume_30d": 5500.0, "volume_7d": 2500.0}},
        {"rules": [1]},
    ],
)
def test_quiet_covers_only_more_of_the_same(shop, news):
    usual = {"features": {"volume_30d": 4000.0, "volume_7d": 1000.0}}
    shop.flag(0, **usual)
    shop.judge(1, "legitimate")
    shop.flag(2, **usual, reasons=[reason("refund_rate", 6.0), reason("age", effect=0.2)])
    assert shop.told == [("legitimate", 1)]
    shop.flag(3, **usual | news)
    assert shop.told == [("legitimate", 1), ("open", 1)]


@pytest.mark.parametrize("verdict", ["legitimate", "unsure"])
def test_a_verdict_on_an_alert_that_has_got_worse_is_refused(shop, verdict):
    page = shop.flag(0, 2.59)
    shop.flag(0.1, 4.53)
    with pytest.raises(ConflictError, match=r"got worse since you saw it, with a score of 4\.53"):
        shop.judge(0.2, verdict, page)
    assert shop.judge(0.2, "fraud", page).status == "fraud"


def test_the_bar_is_what_the_analyst_saw(shop):
    page = shop.flag(0, 2.6)
    shop.flag(0.1, 3.0)
    assert shop.judge(0.2, "legitimate", page).seen["score"] == 2.6
    shop.flag(0.3, 3.2)
    assert shop.told == [("legitimate", 2), ("open", 1)]


@pytest.mark.parametrize("verdict", ["legitimate", "unsure"])
def test_a_worse_flag_from_the_spool_opens_an_alert_and_a_like_one_joins(shop, verdict):
    shop.flag(0, 2.59)
    shop.judge(2, verdict)
    shop.flag(1, 2.6)
    shop.flag(1, 4.53)
    assert shop.told == [(verdict, 2), ("open", 1)]


def test_a_flag_that_the_release_spooled_is_weighed_by_its_score(shop):
    shop.flag(0)
    shop.judge(1, "legitimate")
    shop.flag(2, reasons=None)
    assert shop.told == [("legitimate", 1)]


def test_clearing_old_days_does_not_silence_today(shop):
    shop.flag(0, about=-200)
    shop.judge(0.1, "legitimate")
    shop.flag(0.2, about=-199)
    shop.flag(0.3)
    assert shop.told == [("legitimate", 1), ("open", 1)]


def test_an_old_days_row_is_old_though_it_names_no_time(shop):
    shop.receive(shop.row(0, 3.0, about=-200, as_of=day(0)))
    shop.judge(0.1, "legitimate")
    assert shop.flag(0.2).status == "open"


def test_clearing_old_days_does_not_close_a_flag_of_today_unseen(shop):
    page = shop.flag(0, about=-200)
    shop.flag(0.1)
    with pytest.raises(ConflictError, match="later days"):
        shop.judge(0.2, "legitimate", page)


def test_clearing_an_older_alert_does_not_silence_a_fraud(shop):
    shop.flag(0)
    older = shop.judge(1, "unsure")
    shop.flag(2)
    shop.judge(3, "fraud")
    assert shop.judge(4, "legitimate", older).quiet_until is None
    shop.flag(5)
    assert (shop.told, shop.standing) == ([("legitimate", 1), ("fraud", 2)], ("fraud", "hold"))


def test_convicting_on_an_older_alert_ends_a_newer_quiet(shop):
    shop.flag(0)
    older = shop.judge(1, "unsure")
    shop.flag(2)
    shop.judge(3, "legitimate")
    shop.judge(4, "fraud", older)
    assert shop.flag(5).quiet_until is None
    assert shop.told == [("fraud", 2), ("legitimate", 1)]


def test_changing_ones_own_verdict_blind_clears_only_what_was_seen(shop):
    shop.flag(0, 2.6)
    shop.judge(1, "fraud")
    shop.flag(2, 4.5)
    shop.judge(3, "legitimate", version=None)
    assert [(a.status, a.score) for a in shop.alerts] == [("legitimate", 2.6), ("open", 4.5)]


def test_where_no_column_is_known_as_money_any_number_that_trebles_ends_the_quiet(shop):
    shop.flag(0, features={"takings": 1000.0, "share": 0.01})
    shop.judge(1, "legitimate")
    shop.flag(2, features={"takings": 2500.0, "share": 0.09, "age": 400.0})
    assert shop.told == [("legitimate", 1)]
    assert shop.flag(3, features={"takings": 13_000.0}).status == "open"
