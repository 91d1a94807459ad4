import re

import pytest
from sqlalchemy import update

import periscore
from periscore.database.tables.registry import models
from periscore.registry import rollouts, shadow, store
from tests.support.load import Load
from tests.support.rows import FRAUD, ORDINARY
from tests.support.servers import eventually, free_port
from tests.support.service import Service, cli


@pytest.fixture
def registry(bundle, other_bundle, stores, tmp_path):
    service = Service(tmp_path, **stores)
    service.first = service.cli("models", "add", bundle, "--promote")
    service.second = service.cli("models", "add", other_bundle)
    with service:
        yield service


def live(service):
    return service.http.get("/model").json()


def test_promotion_and_rollback_under_load_fail_no_request(registry, other_bundle):
    registry.score({**FRAUD, "mcc": "7995"}, "kept")
    with registry.database() as connection:
        rollouts.set_fpr(connection, 0.03, "admin")
    with Load(registry.url) as load:
        registry.cli("models", "promote", registry.second)
        eventually(lambda: registry.second in load.models)
        assert live(registry)["fpr"] == 0.03
        expected = periscore.load(other_bundle).score(
            {n: v for n, v in FRAUD.items() if n != "age"} | {"mcc": "7995"}
        )
        cached = registry.score({}, "kept")
        assert (cached["model"], cached["score"]) == (
            registry.second,
            pytest.approx(expected["score"]),
        )
        registry.cli("models", "rollback")
        eventually(lambda: live(registry)["id"] == registry.first)
        load.more()
    assert not load.failures
    assert registry.score({}, "kept")["features"]["cached"] == len(FRAUD)
    load.check_stored(registry, exactly=False)
    assert "none to roll back to" in registry.cli("models", "rollback", ok=False)


def test_an_alert_is_explained_by_the_model_that_scored_it(registry):
    answer = registry.score(FRAUD, explain=True)
    registry.cli("models", "promote", registry.second)
    eventually(lambda: live(registry)["id"] == registry.second)
    (alert,) = registry.alerts(answer["merchant_id"])
    assert registry.http.get(f"/alerts/{alert['id']}").json()["reasons"] == answer["reasons"]


def test_serving_a_bundle_does_not_change_the_live_model(registry, other_bundle, stores, tmp_path):
    with Service(tmp_path / "pinned", other_bundle, **stores) as pinned:
        assert live(pinned)["id"] == registry.second
    assert registry.cli("seed", other_bundle) == f"{registry.first} is live"
    assert re.search(rf"{registry.first} +live", registry.cli("models", "list"))


def test_a_model_that_does_not_load_is_never_served(registry):
    with registry.database() as connection:
        connection.execute(update(models).where(models.c.id == registry.second), {"graph": b"rot"})
    assert "checksum" in registry.cli("models", "promote", registry.second, ok=False)
    with registry.database() as connection:
        store.record(connection, store.Rollout(live=registry.second), "promote", "test")
    eventually(lambda: "does not load" in registry.log)
    assert registry.score(ORDINARY)["model"] == registry.first


def test_a_shadow_is_compared_and_raises_no_alert(registry):
    registry.cli("models", "shadow", registry.second)
    eventually(lambda: live(registry)["shadow"])
    for i in range(20):
        assert (
            registry.score({**(FRAUD if i < 5 else ORDINARY), "tips": 140}, f"s{i}")["model"]
            == registry.first
        )
    registry.http.post("/labels", json={"merchant_id": "s0", "label": "fraud"})

    def compared():
        with registry.database() as connection:
            found = shadow.compare(connection, registry.second, registry.first)
        return found and found.total == 20 and found

    found = eventually(compared)
    assert (found.both, found.only_live, found.only_shadow) == (5, 0, 0)
    assert found.judged == found.also_flagged == {"fraud": 1, "open": 4}
    assert {alert["model"] for alert in registry.http.get("/alerts").json()["items"]} == {
        registry.first
    }
    assert registry.http.get("/ui/models").text.count("25.00%") == 2


def test_serving_with_no_live_model_says_what_to_do(tmp_path):
    assert "models add MODEL --promote" in cli(
        "serve", "--port", free_port(), ok=False, data_dir=tmp_path
    )
