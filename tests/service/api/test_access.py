import json
import re

import pytest
from sqlalchemy import select

from periscore.database.tables.access import api_keys
from tests.support.rows import FRAUD
from tests.support.service import Service, merchant


@pytest.mark.parametrize("key", [None, "wrong"])
def test_every_documented_route_but_the_probes_needs_a_key(app, key):
    with app.client(key) as stranger:
        statuses = {
            (method, path): stranger.request(method, re.sub(r"{.*}", "1", path)).status_code
            for path, methods in stranger.get("/openapi.json").json()["paths"].items()
            for method in methods
        }
    assert {path for (_, path), status in statuses.items() if status != 401} == {
        "/healthz",
        "/readyz",
    }
    assert len(statuses) >= 11


def test_a_scoring_key_scores_at_once_reads_no_alert_and_can_be_revoked(app):
    key = app.cli("keys", "create", name := merchant())
    with app.client(key) as scorer:
        assert scorer.post("/score", json={"merchant_id": "m"}).status_code == 200
        for route in ("/alerts", "/alerts/1", "/metrics", "/", "/ui/alerts.csv", "/ui/monitoring"):
            assert scorer.get(route).status_code == 403
        assert (
            scorer.post("/labels", json={"merchant_id": "m", "label": "fraud"}).status_code == 403
        )
        with app.database() as connection:
            assert key not in str(connection.execute(select(api_keys)).all())
        app.cli("keys", "revoke", name)
        app.settle()
        assert scorer.get("/model").status_code == 401


@pytest.mark.slow
def test_the_first_start_prints_one_admin_key_and_logs_hold_no_secret(bundle, tmp_path):
    with Service(tmp_path, bundle, api_key=None) as service:
        service.stop()
        service.start()
        (key,) = re.findall(r"psk_\S+", service.log)
        with service.client(key) as admin:
            for features in ({**FRAUD, "volume": 987654.25, "mcc": "secret"}, {"volume": "secret"}):
                admin.post("/score", json={"merchant_id": "m", "features": features})
            assert len(admin.get("/alerts").json()["items"]) == 1
    logged = [line for line in service.log.splitlines() if not line.startswith("Admin API key")]
    assert all(json.loads(line)["level"] != "error" for line in logged)
    assert not re.search(f"{key}|987654|secret", "".join(logged))


def test_changes_to_keys_and_users_are_recorded(app):
    name = merchant()
    for command in (["keys", "create"], ["keys", "revoke"], ["users", "add"], ["users", "remove"]):
        app.cli(*command, name)
    changes = app.http.get("/changes", params={"target": name}).json()["items"]
    assert [change["action"] for change in changes] == ["removed", "added", "revoked", "created"]


def test_the_api_docs_need_no_other_host(app):
    with app.client() as stranger:
        assets = re.findall(r'(?:src|href)="([^"]+)"', stranger.get("/docs").text)
        assert len(assets) == 3
        assert all(asset.startswith("/") and stranger.get(asset).is_success for asset in assets)
