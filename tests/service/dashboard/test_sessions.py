import pytest

from tests.support.rows import FRAUD
from tests.support.service import csrf_of, merchant, sign_in


@pytest.fixture
def analyst(app):
    app.add_user(name := merchant())
    with app.client() as client:
        client.name, client.signed_in = (
            name,
            sign_in(client, name.upper(), next="https://example.invalid/"),
        )
        yield client


def test_a_stranger_is_sent_to_the_login_page(app):
    with app.client() as stranger:
        assert (
            stranger.get("/ui/monitoring?days=7").headers["location"]
            == "/login?next=%2Fui%2Fmonitoring%3Fdays%3D7"
        )
        assert "script-src 'self';" in stranger.get("/login").headers["content-security-policy"]
        assert stranger.post("/login", data={"username": "a", "password": "b"}).status_code == 403


def test_a_session_is_private_limited_to_its_role_and_revocable(app, analyst):
    assert analyst.signed_in.headers["location"] == "/"
    assert "HttpOnly" in analyst.signed_in.headers["set-cookie"]
    form = {"csrf": csrf_of(analyst.get("/")), "percent": 5, "action": "rollback"}
    assert analyst.get("/alerts").is_success
    assert analyst.get("/ui/threshold").status_code == 403
    assert {
        analyst.post(route, data=form).status_code
        for route in ("/ui/threshold", "/ui/models", "/score")
    } == {403}
    app.cli("users", "sign-out", analyst.name)
    assert analyst.get("/alerts").status_code == 401


def test_a_change_needs_the_sessions_token(app, analyst):
    (alert,) = app.alerts(app.score(FRAUD)["merchant_id"])
    form = {"alert": f"{alert['id']}:0", "action": "fraud"}
    for token in ({}, {"csrf": "guess"}):
        assert analyst.post("/ui/alerts", data=form | token).status_code == 403
    assert (
        analyst.post(f"/alerts/{alert['id']}/verdict", json={"verdict": "fraud"}).status_code == 403
    )
    form["csrf"] = csrf_of(analyst.get("/"))
    assert [analyst.post("/ui/alerts", data=form).status_code for _ in range(2)] == [303, 409]
