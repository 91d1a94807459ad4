import csv
import io

import pytest

from periscore.wording import standing
from tests.support.rows import FRAUD
from tests.support.service import csrf_of, merchant, sign_in


@pytest.fixture
def analyst(service):
    service.add_user(name := merchant())
    with service.client() as client:
        client.name, client.signed_in = (
            name,
            sign_in(client, name.upper(), next="https://example.invalid/"),
        )
        yield client


def test_a_stranger_is_sent_to_the_login_page(service):
    with service.client() as stranger:
        assert (
            stranger.get("/ui/monitoring?days=7").headers["location"]
            == "/login?next=%2Fui%2Fmonitoring%3Fdays%3D7"
        )
        assert "script-src 'self';" in stranger.get("/login").headers["content-security-policy"]
        assert stranger.post("/login", data={"username": "a", "password": "b"}).status_code == 403


def test_a_session_is_private_limited_to_its_role_and_revocable(service, analyst):
    assert analyst.signed_in.headers["location"] == "/"
    assert "HttpOnly" in analyst.signed_in.headers["set-cookie"]
    form = {"csrf": csrf_of(analyst.get("/")), "percent": 5, "action": "rollback"}
    assert analyst.get("/alerts").is_success
    assert analyst.get("/ui/threshold").status_code == 403
    assert {
        analyst.post(route, data=form).status_code
        for route in ("/ui/threshold", "/ui/models", "/score")
    } == {403}
    service.cli("users", "sign-out", analyst.name)
    assert analyst.get("/alerts").status_code == 401


def test_a_change_needs_the_sessions_token(service, analyst):
    (alert,) = service.alerts(service.score(FRAUD)["merchant_id"])
    form = {"alert": f"{alert['id']}:0", "action": "fraud"}
    for token in ({}, {"csrf": "guess"}):
        assert analyst.post("/ui/alerts", data=form | token).status_code == 403
    assert (
        analyst.post(f"/alerts/{alert['id']}/verdict", json={"verdict": "fraud"}).status_code == 403
    )
    form["csrf"] = csrf_of(analyst.get("/"))
    assert [analyst.post("/ui/alerts", data=form).status_code for _ in range(2)] == [303, 409]


def test_guessing_is_throttled(service):
    service.add_user(name := merchant())
    with service.client() as guesser:
        assert [sign_in(guesser, name, "wrong").status_code for _ in range(6)] == [401] * 5 + [429]
        assert sign_in(guesser, name).status_code == 429


def test_the_export_keeps_text_as_text(service):
    ids = [f'{start}{merchant()},"é"' for start in ("=", "+", "-", "@", " =")]
    for id_ in ids:
        service.score(FRAUD, id_)
    rows = csv.DictReader(
        io.StringIO(service.http.get("/ui/alerts.csv").content.decode("utf-8-sig"))
    )
    assert {"'" + id_ for id_ in ids} <= {row["merchant_id"] for row in rows}


def test_the_score_in_plain_words(model):
    assert standing(2.75, 0.003, model.manifest) == "Higher than 99.7% of ordinary merchants"
    assert standing(0.1, 0.46, model.manifest) == "Higher than 54% of ordinary merchants"
    assert standing(9, 1e-19, model.manifest) == "Higher than all 3,000 reference rows"
