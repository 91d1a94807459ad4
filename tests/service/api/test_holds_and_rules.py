from tests.support.rows import FRAUD, ORDINARY
from tests.support.service import merchant


def test_a_hold_is_listed_logged_and_released(app):
    who = f"{merchant()}/branch"
    held = app.http.post(f"/merchants/{who}/hold", json={"note": "Asked for invoices."}).json()
    assert (held["standing"], held["payouts"]) == ("clear", "hold")
    (hold,) = app.http.get("/holds", params={"merchant_id": who}).json()["items"]
    assert (hold["id"], hold["note"]) == (held["hold"], "Asked for invoices.")
    old = app.http.get("/holds", params={"merchant_id": who, "older_than_days": 1})
    assert old.json()["items"] == []
    assert app.http.post(f"/merchants/{who}/release").json()["payouts"] == "allow"
    first = app.http.get("/changes", params={"target": who, "limit": 1}).json()
    second = app.http.get("/changes", params={"target": who, "cursor": first["next"]}).json()
    assert [change["action"] for change in first["items"] + second["items"]] == ["released", "held"]


def test_only_an_admin_sets_rules_and_the_hold_rate(app):
    with app.client(app.cli("keys", "create", merchant(), "--scope", "alerts")) as analyst:
        assert analyst.get("/rules").status_code == analyst.get("/changes").status_code == 403
        assert analyst.put("/holds/rate", json={"rate": 0.5}).status_code == 403
    app.http.put("/holds/rate", json={"rate": 0.001})
    who = app.score(FRAUD)["merchant_id"]
    assert app.http.put("/holds/rate", json={"rate": None}).json() == {"rate": None}
    assert (
        app.http.get("/holds", params={"merchant_id": who}).json()["items"][0]["source"] == "score"
    )


def test_a_rule_is_previewed_applied_and_kept_out_of_the_models_figures(app):
    draft = {
        "name": merchant(),
        "when": [{"feature": "age", "op": "==", "value": 401}],
        "then": "hold",
    }
    app.score({**FRAUD, "age": 401})
    assert app.http.post("/rules/preview", json=draft).json()["found"] == 1
    rule = app.http.post("/rules", json=draft).json()
    assert app.http.post("/rules", json=draft).json() == rule
    assert app.http.post("/rules", json=draft | {"then": "alert"}).status_code == 409
    answer = app.score({**ORDINARY, "age": 401})
    (alert,) = app.alerts(answer["merchant_id"])
    assert (answer["flagged"], alert["source"], alert["rules"]) == (False, "rule", [rule["id"]])
    before = app.metric("alerts", outcome="true_positive")
    app.http.post(f"/alerts/{alert['id']}/verdict", json={"verdict": "fraud"})
    assert app.metric("alerts", outcome="true_positive") == before
    (listed,) = (one for one in app.http.get("/rules").json()["items"] if one["id"] == rule["id"])
    assert (listed["alerts"]["fraud"], listed["precision"]["value"]) == (1, 1)
    assert app.http.delete(f"/rules/{rule['id']}").status_code == 204
    assert app.alerts(app.score({**ORDINARY, "age": 401})["merchant_id"]) == []


def test_a_misspelt_feature_in_a_rule_is_named(app):
    draft = {"name": "r", "when": [{"feature": "volum", "op": ">", "value": 1}], "then": "alert"}
    assert "'volume'" in app.http.post("/rules", json=draft).text


def test_an_alert_is_opened_by_hand_judged_undone_and_its_merchant_reinstated(app):
    alert = app.http.post(
        "/alerts", json={"merchant_id": (who := merchant()), "note": "A tip."}
    ).json()
    route = f"/alerts/{alert['id']}"
    assert app.http.get(route).json()["history"][0]["note"] == "A tip."
    version = app.http.post(route + "/verdict", json={"verdict": "unsure"}).json()["version"]
    assert app.http.post(route + "/undo", json={"version": version}).json()["status"] == "open"
    app.http.post(route + "/verdict", json={"verdict": "fraud"})
    assert app.http.post(f"/merchants/{who}/reinstate").json()["standing"] == "clear"


def test_a_label_is_corrected_or_taken_back(app):
    who = app.score(FRAUD)["merchant_id"]
    wrong = app.http.post("/labels", json={"merchant_id": who, "label": "fraud"}).json()
    right = app.http.post("/labels", json={"merchant_id": who, "label": "legitimate"}).json()
    assert (right["taken_back"], app.alerts(who)[0]["status"]) == ([wrong["id"]], "legitimate")
    assert app.http.delete(f"/labels/{right['id']}").is_success
    assert app.alerts(who)[0]["status"] == "open"
    stored = app.http.get("/labels", params={"merchant_id": who}).json()["items"]
    assert [bool(label["taken_back_at"]) for label in stored] == [True, True]
