import json
import re

import pytest
from sqlalchemy import select

from periscore.database.tables.access import api_keys
from tests.support.rows import FRAUD
from tests.support.servers import eventually
from tests.support.service import KEY, Service, merchant


@pytest.mark.parametrize("key", [None, "wrong"])
def test_every_documented_route_but_the_probes_needs_a_key(service, key):
    with service.client(key) as stranger:
        statuses = {
            path: stranger.request(method, re.sub(r"{.*}", "1", path)).status_code
            for path, methods in stranger.get("/openapi.json").json()["paths"].items()
            for method in methods
        }
    assert {path for path, status in statuses.items() if status != 401} == {"/healthz", "/readyz"}
    assert len(statuses) == 11


def test_a_scoring_key_scores_at_once_reads_no_alert_and_can_be_revoked(service):
    key = service.cli("keys", "create", name := merchant())
    with service.client(key) as scorer:
        assert scorer.post("/score", json={"merchant_id": "m"}).status_code == 200
        for route in ("/alerts", "/alerts/1", "/metrics", "/", "/ui/alerts.csv", "/ui/monitoring"):
            assert scorer.get(route).status_code == 403
        assert (
            scorer.post("/labels", json={"merchant_id": "m", "label": "fraud"}).status_code == 403
        )
        with service.database() as connection:
            assert key not in str(connection.execute(select(api_keys)).all())
        service.cli("keys", "revoke", name)
        eventually(lambda: scorer.get("/model").status_code == 401)


def test_the_first_start_prints_one_admin_key_once(bundle, tmp_path):
    with Service(tmp_path, bundle, api_key=None) as service:
        service.stop()
        service.start()
        (key,) = re.findall(r"psk_\S+", service.log)
        with service.client(key) as admin:
            assert admin.get("/alerts").status_code == 200


def test_logs_are_json_without_keys_or_values(service):
    service.score({**FRAUD, "volume": 987654.25, "mcc": "secret-trade"})
    service.http.post("/score", json={"merchant_id": "m", "features": {"volume": "secret-trade"}})
    assert all(json.loads(line)["level"] != "error" for line in service.log.splitlines())
    assert not re.search(f"{KEY}|987654|secret-trade", service.log)


def test_the_api_docs_need_no_other_host(service):
    with service.client() as stranger:
        assets = re.findall(r'(?:src|href)="([^"]+)"', stranger.get("/docs").text)
        assert len(assets) == 3
        assert all(asset.startswith("/") and stranger.get(asset).is_success for asset in assets)
