"""One fraud is one alert, and one merchant-day one decision."""

import pytest
from sqlalchemy import func, select

from periscore.alerts.policy import AlertPolicy
from periscore.clock import now
from periscore.database.tables.alerts import alert_counts
from periscore.decisions import store as decisions
from periscore.engine.job import id_from
from periscore.labels import audits
from periscore.settings import Settings
from tests.support.rows import FRAUD, ORDINARY, record
from tests.support.service import merchant


def total(shop, column, status):
    query = select(func.sum(alert_counts.c[column])).filter_by(status=status, source="model")
    return shop.connection.scalar(query) or 0


def test_flags_join_a_confirmed_fraud_until_thirty_days_pass_without_one(shop):
    shop.flag(0)
    shop.judge(1, "fraud")
    for on in (2, 31, 60):
        shop.flag(on, 4.0)
    assert shop.told == [("fraud", 4)]
    shop.flag(91)
    assert (shop.told, shop.standing) == ([("fraud", 4), ("open", 1)], ("fraud", "hold"))
    shop.judge(92, "fraud")
    assert total(shop, "episodes", "fraud") == 2


def test_reinstating_ends_the_episode_and_keeps_its_verdict(shop):
    shop.flag(0)
    shop.label(1, "fraud", about=0)
    assert shop.do("reinstate", 2, note="The owner has the account back.").payouts == "allow"
    assert shop.announced[-1]["type"] == "merchant.reinstated"
    shop.flag(3)
    assert (shop.told, shop.standing) == ([("fraud", 1), ("open", 1)], ("review", "allow"))
    shop.judge(4, "fraud")
    assert total(shop, "episodes", "fraud") == 2


def test_two_alerts_about_one_fraud_count_once(shop):
    shop.flag(0)
    first = shop.judge(1, "unsure")
    shop.flag(2)
    shop.judge(3, "fraud")
    first = shop.judge(4, "fraud", first)
    assert shop.latest.repeat_of == first.id
    assert (total(shop, "alerts", "fraud"), total(shop, "episodes", "fraud")) == (2, 1)
    shop.judge(5, "legitimate", first)
    assert (shop.latest.repeat_of, total(shop, "episodes", "fraud")) == (None, 1)


def test_a_replayed_decision_older_than_a_verdict_joins_that_alert(shop):
    shop.flag(0)
    shop.judge(2, "unsure")
    shop.flag(3)
    shop.flag(1)
    assert shop.told == [("unsure", 2), ("open", 1)]


def test_time_to_verdict_leaves_out_alerts_that_a_label_closed(shop):
    shop.flag(0)
    shop.label(50, "fraud", about=0)
    shop.flag(100)
    shop.judge(101, "fraud")
    assert (total(shop, "judged", "fraud"), total(shop, "seconds_open", "fraud")) == (1, 86_400)


def test_a_flagged_retry_displaces_its_sampled_first_try(shop):
    audits.add(shop.connection, [shop.record(0, id="same", flagged=False)])
    shop.receive(*[shop.record(0, id="same")] * 2)
    assert shop.told == [("open", 1)]


def test_a_correction_withdraws_an_alert_that_rested_on_it_alone(shop):
    wrong = shop.row(1, 4.0)
    shop.receive(wrong)
    shop.receive(shop.row(1.1, 0.5))
    shop.receive(wrong)
    assert (shop.told, shop.standing) == ([("withdrawn", 0)], ("clear", "allow"))
    assert decisions.get(shop.connection, wrong.id)["score"] == 0.5
    assert [message["type"] for message in shop.announced] == ["alert.opened", "alert.withdrawn"]


def test_an_alert_with_other_hits_outlasts_a_correction(shop):
    shop.receive(shop.row(1, 4.0, about=0), shop.row(2, 3.0, about=1))
    alert = shop.receive(shop.row(3, 0.5, about=0))
    assert (alert.status, alert.hits, alert.score) == ("open", 1, 3.0)


def test_a_verdict_outlasts_a_correction_but_does_not_cover_a_worse_one(shop):
    shop.receive(shop.row(1, 3.0))
    shop.judge(2, "legitimate")
    shop.receive(shop.row(3, 3.1))
    assert shop.told == [("legitimate", 1)]
    assert shop.receive(shop.row(4, 4.5)).status == "open"


def test_a_rerun_under_another_model_is_no_correction(shop):
    before = shop.receive(shop.row(1, 3.0))
    rerun = shop.row(3, 0.5, model="next", features={"x": 3.0, "y": 1.0})
    assert shop.receive(rerun) == before
    assert shop.receive(shop.row(2, 0.1)) == before  # spooled before the rerun


def test_an_unflagged_row_that_corrects_nothing_is_not_stored(shop):
    assert shop.receive(row := shop.row(1, 0.5)) is None
    assert not decisions.stored(shop.connection, [row.id])


def test_an_alert_has_its_main_reason_and_money_in_the_webhook(shop):
    shop.flag(0, features={"volume_30d": 48_200.0})
    data = shop.announced[0]["data"]
    assert (data["reason"], data["money_at_risk"]) == ("refund_rate is 5.0.", 48_200)
    assert data["reasons"][0]["text"] == data["reason"]


def test_a_retry_without_the_cache_is_no_correction(shop):
    before = shop.receive(shop.row(1, 3.0, features={"x": 1.0, "y": 9.0}, cached=["y"]))
    assert shop.receive(shop.row(2, 0.5, features={"x": 1.0})) == before
    worse = shop.row(3, 5.0, features={"x": 1.0, "y": 20.0}, cached=["y"])
    assert shop.receive(worse).score == 5.0


@pytest.mark.parametrize(("spooled", "told"), [(FRAUD, []), (ORDINARY, ["open"])])
def test_a_spooled_row_opens_nothing_once_other_values_have_replaced_it(app, spooled, told):
    who, today = merchant(), now().date()
    flag = record(who, id=id_from(who, today), day=today, digest=id_from(spooled))
    app.score(ORDINARY, who, day=str(today))
    app.settle()
    with app.database() as connection:
        AlertPolicy(Settings()).receive(connection, [flag])
    assert [alert["status"] for alert in app.alerts(who)] == told
