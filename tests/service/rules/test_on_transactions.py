from tests.support.ledger import WEIGHTS, check, ledger_bundle, payment, saved, send, trading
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
