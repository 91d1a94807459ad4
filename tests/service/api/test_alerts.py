import pytest

from tests.support.rows import CAUSES, FRAUD, ORDINARY
from tests.support.service import merchant


def open_alert(app, who=None):
    answer = app.score(FRAUD, who)
    return app.alerts(answer["merchant_id"], status="open")[0]


def test_a_fraud_with_a_third_absent_is_flagged_listed_and_explained(app):
    sent = {name: value for name, value in FRAUD.items() if name not in ("volume", "age", "mcc")}
    app.score({"mcc": "rare"}, who := merchant())
    answer = app.score(sent, who, explain=True)
    assert answer["flagged"]
    (alert,) = app.alerts(who)
    detail = app.http.get(f"/alerts/{alert['id']}").json()
    assert (detail["status"], detail["score"]) == ("open", answer["score"])
    assert detail["reasons"] == answer["reasons"]
    assert detail["reasons"][0]["feature"] in CAUSES
    stored = detail["decisions"][0]
    assert (stored["id"], stored["features"], stored["cached"]) == (
        answer["id"],
        {**sent, "mcc": "rare"},
        ["mcc"],
    )


@pytest.mark.parametrize(
    ("verdict", "outcome"), [("fraud", "true_positive"), ("legitimate", "false_positive")]
)
def test_a_verdict_moves_the_metrics(app, verdict, outcome):
    alert = open_alert(app)
    before = {name: app.metric("alerts", outcome=name) for name in ("open", outcome)}
    closed = app.http.post(
        f"/alerts/{alert['id']}/verdict", json={"verdict": verdict, "note": "seen"}
    )
    assert closed.json()["status"] == verdict
    assert app.metric("alerts", outcome=outcome) == before[outcome] + 1
    assert app.metric("alerts", outcome="open") == before["open"] - 1
    true, false = (app.metric("alerts", outcome=f"{name}_positive") for name in ("true", "false"))
    assert app.metric("precision") == pytest.approx(true / (true + false))


def test_nobody_overwrites_a_verdict_unseen_and_every_change_is_kept(app):
    route = f"/alerts/{open_alert(app)['id']}"
    with app.client(app.cli("keys", "create", merchant(), "--scope", "alerts")) as other:
        app.http.post(route + "/verdict", json={"verdict": "unsure"})
        assert app.http.post(route + "/verdict", json={"verdict": "fraud"}).status_code == 200
        for version in (None, 0):
            clash = other.post(
                route + "/verdict", json={"verdict": "legitimate", "version": version}
            )
            assert clash.status_code == 409
        assert other.post(
            route + "/verdict", json={"verdict": "legitimate", "version": 2}
        ).is_success
    history = app.http.get(route).json()["history"]
    assert [event["value"] for event in history] == [None, "unsure", "fraud", "legitimate"]
    assert len({event["actor"] for event in history}) == 3


def test_a_late_label_settles_the_open_alert(app):
    alert = open_alert(app)
    answer = app.http.post("/labels", json={"merchant_id": alert["merchant_id"], "label": "fraud"})
    assert answer.json()["settled"] == [alert["id"]]
    assert app.alerts(alert["merchant_id"])[0]["status"] == "fraud"


def test_pages_run_worst_first_without_gap_or_repeat(app):
    prefix = merchant()
    for i in range(7):
        app.score({**ORDINARY, "refund_rate": 0.9, "night_share": 0.3 * (i // 2)}, f"{prefix}-{i}")
    seen, query = [], {"search": prefix.upper(), "limit": 2, "cursor": ""}
    while query["cursor"] is not None:
        page = app.http.get("/alerts", params=query).json()
        seen, query["cursor"] = seen + page["items"], page["next"]
    assert len({alert["id"] for alert in seen}) == len(seen) == 7
    assert [alert["score"] for alert in seen] == sorted(
        (alert["score"] for alert in seen), reverse=True
    )


@pytest.mark.parametrize(
    ("route", "status"),
    [
        ("/alerts/99999999", 404),
        ("/alerts/" + "9" * 30, 422),
        ("/alerts?cursor=x", 422),
        ("/alerts?merchant_id=%00", 422),
        ("/alerts?status=nope", 422),
        ("/alerts?min_score=nan", 422),
        ("/nowhere", 404),
        ("/score", 405),
    ],
)
def test_bad_lookups_get_problems(app, route, status):
    response = app.http.get(route)
    assert (response.status_code, response.json()["status"]) == (status, status)


@pytest.mark.parametrize("note", [r"\u0000", r"\ud800"])
def test_a_note_that_cannot_be_stored_is_refused(app, note):
    response = app.http.post(
        f"/alerts/{open_alert(app)['id']}/verdict",
        content=f'{{"verdict": "fraud", "note": "{note}"}}',
        headers={"content-type": "application/json"},
    )
    assert response.json()["errors"][0]["field"] == "note"
