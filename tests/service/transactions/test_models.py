"""What the ledger does as models, rules and attributes change."""

import pytest

from periscore.database.tables.decisions import decisions
from periscore.database.tables.rules import changes
from periscore.features.rows import FEATURES, feature_names
from periscore.inference.manifest import Feature
from periscore.inference.recipe import Recipe
from periscore.inference.scorer import threshold
from periscore.merchants import holds
from periscore.transactions import scoring_setup, setup_follower
from tests.support.bundles import shop_bundle
from tests.support.ledger import (
    RECIPE,
    ago,
    card_testing,
    check,
    ledger_bundle,
    payment,
    rows_in,
    saved,
    send,
    trading,
    work_off,
)
from tests.support.rows import FRAUD
from tests.support.servers import eventually
from tests.support.service import App


@pytest.fixture(params=["sqlite", pytest.param("postgres", marks=pytest.mark.slow)])
def fresh(request, tmp_path):
    """An app with no model yet."""
    external = request.param == "postgres"
    url = request.getfixturevalue("postgres").new_database() if external else None
    with App(tmp_path, database_url=url) as app:
        app.promote = lambda bundle: app.cli(
            "models", "add", saved(bundle, tmp_path / bundle.id), "--promote"
        )
        yield app


def test_transactions_wait_for_a_model_and_a_recent_attack_is_then_found(fresh):
    attack = card_testing("shop", ago(hours=20)) + trading("shop", 10)
    assert send(fresh, attack)["notice"] == scoring_setup.NO_MODEL
    work_off(fresh)
    answer = check(fresh, "shop")
    assert (answer["score"], answer["degraded"], answer["money_at_risk"]) == (None, ["model"], 600)
    assert answer["notice"] == scoring_setup.NO_MODEL
    fresh.promote(ledger_bundle())
    eventually(lambda: fresh.alerts("shop"))
    assert check(fresh, "shop")["notice"] is None


def test_a_model_on_the_users_own_columns_is_not_fed_and_says_so(fresh):
    fresh.promote(shop_bundle())
    fresh.settle()
    assert send(fresh, trading("shop", 2))["notice"] == scoring_setup.OWN_COLUMNS
    assert check(fresh, "shop")["degraded"] == ["model"]
    assert fresh.http.get("/merchants/scored").status_code == 404
    fresh.score(FRAUD, "scored")
    answer = check(fresh, "scored")
    assert (answer["standing"], answer["as_of"], answer["degraded"]) == ("review", None, ["model"])


def test_a_check_follows_a_promotion_at_once_with_the_new_models_zone_and_rates(fresh):
    fresh.promote(ledger_bundle())
    send(fresh, [sale | {"currency": "USD"} for sale in trading("shop", 20)])
    work_off(fresh)
    assert check(fresh, "shop")["money_at_risk"] == 600
    recipe = Recipe(live=True, timezone="Asia/Tokyo", rates={"USD": 150.0})
    fresh.promote(other := ledger_bundle(["volume_30d"], {"volume_30d": 2e-5}, recipe))
    answer = check(fresh, "shop")
    assert (answer["model"], answer["features"]) == (other.id, {"volume_30d": 180_000})
    assert answer["standing"] == "review"


@pytest.mark.parametrize("with_model", [False, True])
def test_without_rates_only_the_ledgers_first_currency_counts(fresh, with_model):
    def money_and_doubt(shop):
        answer = check(fresh, shop)
        return answer["money_at_risk"], "currency" in answer["degraded"]

    if with_model:
        fresh.promote(ledger_bundle(recipe=Recipe(live=True)))
    send(fresh, [*trading("shop", 5), payment("made-up", currency="ZZZ")])
    work_off(fresh)
    assert (money_and_doubt("shop"), money_and_doubt("made-up")) == ((300, False), (0, True))
    send(fresh, [payment("odd", currency="JPY"), *(payment("shop", currency="USD") for _ in "ab")])
    assert (money_and_doubt("odd"), money_and_doubt("shop")) == ((0, True), (340, False))
    send(fresh, [payment("shop", currency="KWD") for _ in range(9)])
    assert money_and_doubt("shop") == (340, True)
    fresh.promote(ledger_bundle(recipe=Recipe(live=True, rates={"USD": 1, "KWD": 3})))
    assert money_and_doubt("shop") == (340 + 9 * 60, False)


def test_an_alert_rate_allows_for_the_moments_that_a_live_table_lacks(fresh):
    """Of a run of sales, the 10th has a row in a table, and the 11th has none."""
    fresh.promote(ledger_bundle(["volume_24h"], {"volume_24h": 0.01}, alert_rate=0.02))
    fresh.settle()
    fpr = fresh.parts["ledger"].setup.live.fpr

    def after(shop, sales, p_value):
        noon = ago(days=1).replace(hour=11, minute=0)
        amount = 100 * threshold(p_value) / sales
        send(fresh, [payment(shop, noon.replace(second=i), amount) for i in range(sales)])
        answer = check(fresh, shop)
        return answer["flagged"], answer["standing"], answer["payouts"]

    assert after("on a row", 10, 0.8 * fpr) == (True, "review", "allow")
    assert after("between rows", 11, 0.8 * fpr) == (False, "clear", "allow")
    assert after("far out", 11, 0.4 * fpr) == (True, "review", "allow")
    with fresh.database() as connection:
        holds.set_rate(connection, 0.9 * fpr, actor="admin")
    assert check(fresh, "between rows")["payouts"] == "hold"


def test_a_new_rule_and_a_new_hold_rate_reach_merchants_that_send_nothing_more(fresh):
    fresh.promote(ledger_bundle())
    send(fresh, [payment("asked", amount=900), payment("idle", amount=900)])
    send(fresh, card_testing("flagged", ago(minutes=1)))
    work_off(fresh)
    stored = rows_in(fresh, decisions, "flagged")
    when = [{"feature": "volume_24h", "op": ">", "value": 500}]
    assert fresh.http.post(
        "/rules", json={"name": "Large", "when": when, "then": "hold"}
    ).is_success
    assert check(fresh, "asked")["payouts"] == "hold"
    eventually(lambda: fresh.alerts("idle"))
    assert check(fresh, "flagged")["payouts"] == "allow"
    assert rows_in(fresh, decisions, "flagged") == stored
    with fresh.database() as connection:
        holds.set_rate(connection, 1e-4, actor="admin")
    assert check(fresh, "flagged")["payouts"] == "hold"


def test_a_change_is_noticed_though_a_later_one_committed_first(connection):
    def state_after(number):
        change = {"id": number, "at": ago(), "actor": "ann", "subject": "rule", "action": "added"}
        connection.execute(changes.insert(), change)
        return setup_follower.read_state(connection)

    assert state_after(1002) != state_after(1001)


def test_a_released_hold_is_not_put_back_by_checking_again(fresh):
    fresh.promote(ledger_bundle())
    with fresh.database() as connection:
        holds.set_rate(connection, 1e-4, actor="admin")
    send(fresh, card_testing("shop", ago(minutes=1)))
    alert = check(fresh, "shop")["alert"]
    assert fresh.http.post(f"/alerts/{alert}/verdict", json={"verdict": "legitimate"}).is_success
    work_off(fresh)
    answer = check(fresh, "shop")
    assert (answer["flagged"], answer["standing"], answer["payouts"]) == (True, "clear", "allow")


def test_attributes_are_kept_and_scored_and_a_declared_trade_comes_first(fresh):
    trade = Feature(name="mcc", kind="category", categories=["5812", "7995"], typical="5812")
    recipe = RECIPE.model_copy(update={"attributes": ("mcc", "complaints")})
    fresh.promote(ledger_bundle(["volume_24h", "complaints", trade], {"complaints": 1}, recipe))
    assert fresh.http.put("/merchants/shop", content='{"name": "École"}').json()["attributes"] == {}
    assert check(fresh, "shop")["as_of"] is None
    send(fresh, [payment("shop", mcc="5812")])
    work_off(fresh)
    assert check(fresh, "shop")["features"] == {"volume_24h": 20, "complaints": None, "mcc": "5812"}
    fresh.http.put(
        "/merchants/shop", json={"attributes": {"complaints": 4, "mcc": 7995, "x": None}}
    )
    eventually(lambda: fresh.alerts("shop"))
    answer = check(fresh, "shop")
    assert (answer["name"], answer["features"]["mcc"], answer["score"]) == ("École", "7995", 4)
    for bad in ({"a": [1]}, {"a": 1e39}, {"a": "x" * 300}, {"": 1}):
        assert fresh.http.put("/merchants/shop", json={"attributes": bad}).status_code == 422


def test_a_rule_and_a_shadow_are_given_features_that_the_live_model_lacks(fresh, tmp_path):
    fresh.promote(ledger_bundle(["volume_24h"], {}))
    shadow = ledger_bundle(["txn_count_1h"], {"txn_count_1h": 1})
    fresh.cli("models", "add", saved(shadow, tmp_path / "shadow"))
    fresh.cli("models", "shadow", shadow.id)
    fresh.settle()
    when = [{"feature": "declined_count_1h", "op": ">=", "value": 20}]
    assert fresh.http.post(
        "/rules", json={"name": "Tests", "when": when, "then": "hold"}
    ).is_success
    send(fresh, card_testing("shop", ago(minutes=1)))
    answer = check(fresh, "shop")
    assert (answer["flagged"], answer["payouts"]) == (False, "hold")
    decision = fresh.call(fresh.parts["ledger"].current, "shop").decision
    assert decision.ignored["txn_count_1h"] == 20


def test_a_model_from_daily_rows_with_no_recipe_is_fed_and_says_what_is_assumed():
    daily = [name for name in feature_names(()) if name.endswith(("1d", "_past", "days"))]
    assert scoring_setup.recipe_of(ledger_bundle(daily, recipe=None).manifest) == (
        Recipe(),
        scoring_setup.NO_RECIPE,
    )
    for own in (["volume_1d", "txn_count_1d"], [*FEATURES, "tips"]):
        assert scoring_setup.recipe_of(ledger_bundle(own, recipe=None).manifest) == (
            None,
            scoring_setup.OWN_COLUMNS,
        )
    assert scoring_setup.recipe_of(ledger_bundle(recipe=Recipe(version=99)).manifest) == (
        None,
        scoring_setup.NEWER,
    )
