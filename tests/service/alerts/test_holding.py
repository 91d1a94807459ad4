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
