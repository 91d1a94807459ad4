from datetime import timedelta

from tests.support.ledger import WEIGHTS, ago, check, ledger_bundle, payment, saved, send, trading
from tests.support.service import App


def test_a_starter_on_measures_that_the_model_lacks_is_previewed_holds_and_is_cleared(tmp_path):
    with App(tmp_path, saved(ledger_bundle(list(WEIGHTS)), tmp_path / "model")) as app:
        disputes = [payment("disputed", type="dispute") for _ in range(5)]
        send(app, trading("honest", 20) + trading("disputed", 20) + disputes)
        starters = app.http.get("/rules/starters").json()["items"]
        (draft,) = (one | {"then": "hold"} for one in starters if "Disputes" in one["name"])
        shown = app.http.post("/rules/preview", json=draft).json()
        assert (shown["basis"], shown["exact"]) == ("transactions", True)
        assert (shown["examples"], shown["not_alerted"]) == (["disputed"], 1)

        assert app.http.post("/rules", json=draft).is_success
        answer = check(app, "disputed")
        assert (answer["flagged"], answer["standing"], answer["payouts"]) == (
            False,
            "review",
            "hold",
        )
        assert check(app, "honest")["payouts"] == "allow"

        app.http.post(f"/alerts/{answer['alert']}/verdict", json={"verdict": "legitimate"})
        send(app, [payment("disputed")])
        answer = check(app, "disputed")
        assert (answer["standing"], answer["payouts"]) == ("clear", "allow")


def test_a_preview_sees_a_limit_that_is_reached_after_the_last_live_row(tmp_path):
    noon = ago(days=3).replace(hour=12)
    sales = [payment("shop", noon + timedelta(seconds=i)) for i in range(60)]
    when = [{"feature": "txn_count_1d", "op": ">=", "value": 60}]
    with App(tmp_path, saved(ledger_bundle(), tmp_path / "model")) as app:
        send(app, sales)
        draft = {"name": "Busy", "when": when, "then": "alert"}
        assert app.http.post("/rules/preview", json=draft).json()["examples"] == ["shop"]
