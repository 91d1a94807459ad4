import pytest

from periscore.changes import store as changes
from periscore.errors import ConflictError
from periscore.merchants import holds
from periscore.rules import store as rules
from periscore.rules.rule import Draft

GRAVE = {"score": 4.5, "p_value": 3e-6}


@pytest.fixture(autouse=True)
def hold_rate(connection):
    holds.set_rate(connection, 1e-4, actor="admin")


def sources(shop):
    found = reversed(holds.of_merchant(shop.connection, shop.id))
    return [(hold.source, hold.released_by) for hold in found]


def test_a_score_past_the_rate_holds_until_a_legitimate_verdict(shop):
    shop.flag(0)
    assert shop.standing == ("review", "allow")
    shop.flag(1, **GRAVE)
    assert shop.standing == ("review", "hold")
    shop.judge(2, "legitimate")
    shop.flag(3, **GRAVE)
    assert (shop.standing, sources(shop)) == (("clear", "allow"), [("score", "ana")])
    kinds = [message["type"] for message in shop.announced]
    assert kinds == ["alert.opened", "merchant.held", "alert.verdict", "merchant.released"]
    logged = changes.page(shop.connection, changes.Filters(subject="hold"))[0]
    assert [(c.actor, c.action) for c in logged] == [("ana", "released"), ("periscore", "held")]


def test_undoing_the_verdict_holds_again(shop):
    shop.flag(0, **GRAVE)
    shop.judge(1, "legitimate")
    shop.act("undo", 2)
    assert shop.standing == ("review", "hold")


def test_no_verdict_releases_a_persons_hold(shop):
    shop.flag(0, **GRAVE)
    shop.do("hold", 1, actor="bo")
    shop.judge(2, "legitimate")
    assert (shop.standing, sources(shop)) == (
        ("clear", "hold"),
        [("score", "bo"), ("person", None)],
    )


def test_unsure_keeps_the_hold_and_clearing_an_older_alert_does_too(shop):
    shop.flag(0)
    older = shop.judge(1, "unsure")
    shop.flag(2, **GRAVE)
    shop.judge(3, "unsure")
    shop.judge(4, "legitimate", older)
    assert shop.standing == ("clear", "hold")


def test_a_release_stands_until_there_is_news(shop):
    shop.flag(0, **GRAVE, money_at_risk=1000)
    shop.do("release", 1)
    shop.flag(2, **GRAVE, money_at_risk=1100)
    assert shop.standing == ("review", "allow")
    shop.flag(3, **GRAVE, money_at_risk=9000)
    assert shop.standing == ("review", "hold")


def test_a_stale_release_leaves_a_newer_hold(shop):
    seen = shop.do("hold", 0).hold
    shop.do("release", 1, actor="bo")
    shop.do("hold", 2, actor="bo")
    with pytest.raises(ConflictError, match="newer hold"):
        shop.do("release", 3, hold_id=seen)


def test_a_release_does_not_free_a_frauds_payouts(shop):
    shop.flag(0, **GRAVE)
    shop.judge(1, "fraud")
    assert shop.do("release", 2).payouts == "hold"


def test_a_withdrawn_alert_takes_its_hold_with_it(shop):
    shop.receive(shop.row(1, **GRAVE))
    shop.receive(shop.row(2, 0.5))
    assert (shop.standing, sources(shop)) == (("clear", "allow"), [("score", "periscore")])


def test_a_backfill_holds_nothing(shop):
    shop.flag(0, about=-200, **GRAVE)
    assert shop.standing == ("review", "allow")


def test_a_rule_holds_and_has_a_precision_of_its_own(shop):
    draft = Draft(name="Large", when=[{"feature": "x", "op": ">", "value": 1}], then="hold")
    rule = rules.add(shop.connection, draft, actor="admin")
    alert = shop.flag(0, 0.5, flagged=False, rules=[rule.id])
    assert (alert.source, alert.reason) == ("rule", "Meets the rule “Large”.")
    assert sources(shop) == [("rule", None)]
    shop.judge(1, "fraud")
    assert rules.outcomes(shop.connection)[rule.id].precision.value == 1


def test_a_small_rise_past_the_hold_rate_is_news(shop):
    page = shop.flag(0, 3.6, p_value=1.6e-4)
    shop.judge(1, "legitimate")
    shop.flag(2, 3.8, p_value=7e-5)
    assert shop.standing == ("review", "hold")
    assert shop.latest.id != page.id


def test_a_release_from_before_a_worse_flag_is_refused(shop):
    page = shop.flag(0, **GRAVE, money_at_risk=1000)
    worse = shop.flag(1, **GRAVE, money_at_risk=9000)
    with pytest.raises(ConflictError, match="much more money"):
        shop.do("release", 2, version=page.version)
    assert shop.do("release", 2, version=worse.version).payouts == "allow"


@pytest.mark.parametrize("first", ["fraud", "legitimate"])
def test_a_verdict_changed_to_unsure_holds_as_if_it_had_been_the_first(shop, first):
    shop.flag(0)
    shop.judge(1, "fraud")
    shop.flag(2, **GRAVE)
    shop.judge(3, first)
    shop.judge(4, "unsure")
    assert shop.standing == ("clear", "hold")


def test_a_release_after_unsure_outlasts_a_like_flag_from_the_spool(shop):
    shop.flag(0, **GRAVE)
    shop.judge(1, "unsure")
    shop.do("release", 2)
    shop.flag(0.5, **GRAVE)
    assert shop.standing == ("clear", "allow")


def test_clearing_old_days_leaves_the_hold_for_today(shop):
    shop.flag(0, **GRAVE)
    shop.judge(1, "unsure")
    shop.flag(2, about=-200)
    shop.judge(3, "legitimate")
    assert shop.standing == ("clear", "hold")


def test_correcting_the_row_behind_a_hold_ends_it_though_the_alert_stays(shop):
    shop.receive(shop.row(1, 3.0, about=0), shop.row(2, about=1, **GRAVE))
    shop.receive(shop.row(3, 3.1, about=0))
    assert shop.standing == ("review", "hold")
    shop.receive(shop.row(4, 0.5, about=1))
    assert shop.standing == ("review", "allow")


def test_a_hold_that_outlasts_its_alert_ends_with_the_one_that_kept_it(shop):
    shop.flag(0, **GRAVE)
    older = shop.judge(1, "unsure")
    shop.receive(shop.row(2, 3.0, about=1))
    shop.judge(3, "legitimate", older)
    assert shop.standing == ("review", "hold")
    shop.receive(shop.row(4, 0.5, about=1))
    assert shop.standing == ("clear", "allow")


def test_confirmed_frauds_can_be_left_out_of_the_holds_to_watch(shop):
    def watched():
        listed, _ = holds.page(shop.connection, holds.Filters(frauds=False))
        return len(listed), holds.summary(shop.connection, frauds=False)[0]

    shop.flag(0, **GRAVE)
    assert watched() == (1, 1)
    shop.judge(1, "fraud")
    assert (watched(), holds.summary(shop.connection)[0]) == ((0, 0), 1)
