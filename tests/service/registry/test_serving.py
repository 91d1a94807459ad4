"""What is called live is what answers."""

import re

import pytest
from sqlalchemy import update

import periscore
from periscore.database.tables.registry import models
from periscore.monitoring.comparison import compare
from periscore.registry import rollouts, store
from periscore.registry.rollout import Rate, Rollout
from tests.support.load import Load
from tests.support.rows import FRAUD, ORDINARY
from tests.support.servers import eventually
from tests.support.service import App, Service


@pytest.fixture
def served(bundle, other_bundle, tmp_path):
    with App(tmp_path, bundle) as app:
        app.first, app.second = live(app)["id"], app.cli("models", "add", other_bundle)
        yield app


def live(service):
    return service.http.get("/model").json()


@pytest.mark.slow
def test_promotion_and_rollback_under_load_fail_no_request(bundle, other_bundle, stores, tmp_path):
    with Service(tmp_path, bundle, **stores) as service:
        first, second = live(service)["id"], service.cli("models", "add", other_bundle)
        service.score({**FRAUD, "mcc": "7995"}, "kept")
        with service.database() as connection:
            rollouts.set_rate(connection, Rate(0.03), "admin")
        with Load(service.url) as load:
            service.cli("models", "promote", second)
            eventually(lambda: second in load.models)
            assert live(service)["fpr"] == 0.03
            expected = periscore.load(other_bundle).score(
                {n: v for n, v in FRAUD.items() if n != "age"} | {"mcc": "7995"}
            )
            cached = service.score({}, "kept")
            assert (cached["model"], cached["score"]) == (second, pytest.approx(expected["score"]))
            service.cli("models", "rollback")
            eventually(lambda: live(service)["id"] == first)
            load.more()
        assert not load.failures
        assert service.score({}, "kept")["features"]["cached"] == len(FRAUD)
        load.check_stored(service, exactly=False)


def test_a_promotion_reaches_a_served_bundle_and_outlasts_its_restart(
    bundle, other_bundle, tmp_path
):
    with App(tmp_path, bundle) as app:
        answer = app.score(FRAUD, explain=True)
        second = app.cli("models", "add", other_bundle, "--promote")
        app.settle()
        assert (app.score(ORDINARY)["model"], live(app)["fpr"]) == (second, 0.01)
        (alert,) = app.alerts(answer["merchant_id"])
        assert app.http.get(f"/alerts/{alert['id']}").json()["reasons"] == answer["reasons"]
    with App(tmp_path, bundle) as app:
        assert live(app)["id"] == second
        assert app.cli("seed", bundle) == f"{second} is live"
        assert re.search(rf"{second} +live", app.cli("models", "list"))
        app.cli("models", "rollback")
        app.settle()
        assert app.score(ORDINARY)["model"] == answer["model"]


def test_a_model_that_does_not_load_is_never_served(served):
    with served.database() as connection:
        connection.execute(update(models).where(models.c.id == served.second), {"graph": b"rot"})
        store.record(connection, Rollout(live=served.second), "promote", "test")
    served.settle()
    assert served.score(ORDINARY)["model"] == served.first
    assert f"still answers with <code>{served.first}" in served.http.get("/ui/models").text


def test_a_shadow_is_compared_and_raises_no_alert(served):
    served.cli("models", "shadow", served.second)
    served.settle()
    for i in range(20):
        row = {**(FRAUD if i < 5 else ORDINARY), "tips": 140 if i < 19 else 1e6}
        assert served.score(row, f"s{i}")["model"] == served.first
    served.http.post("/labels", json={"merchant_id": "s0", "label": "fraud"})
    served.settle()
    with served.database() as connection:
        found = compare(connection, store.rollout(connection).id)
    assert (found.total, found.live.overlap.value, found.shadow.overlap.value) == (20, 1, 5 / 6)
    assert found.live.flagged == {"fraud": 1, "unknown": 4}
    alerts = served.http.get("/alerts").json()["items"]
    assert [alert["model"] for alert in alerts] == [served.first] * 5
    assert re.search(r"(?s)<b>25.00%</b>.*<b>30.00%</b>", served.http.get("/ui/models").text)
