import json
import re

import httpx
import pytest

from tests.deploy.conftest import ROOT
from tests.support.ledger import payment, send
from tests.support.servers import Server, eventually
from tests.support.service import Service
from tests.support.traffic import CURVE, plain_bundle

pytestmark = pytest.mark.slow


class Prometheus(Server):
    """The shipped configuration, pointed at this service and scraping it often."""

    def __init__(self, path, service):
        super().__init__()
        self.path = path
        (self.folder / "key").write_text(
            service.cli("keys", "create", "prometheus", "--scope", "metrics")
        )
        shipped = ROOT / "deploy/prometheus"
        changes = {
            "service:8000": f"127.0.0.1:{service.port}",
            "/secrets/metrics_key": "key",
            "rules.yml": str(shipped / "rules.yml"),
            "15s": "1s",
        }
        text = (shipped / "prometheus.yml").read_text()
        for old, new in changes.items():
            text = text.replace(old, new)
        (self.folder / "prometheus.yml").write_text(text)

    def start(self):
        place = [f"--web.listen-address=127.0.0.1:{self.port}", "--storage.tsdb.path=data"]
        self.launch([self.path, "--config.file=prometheus.yml", *place])

    def values(self, query):
        answer = httpx.post(
            f"http://127.0.0.1:{self.port}/api/v1/query", data={"query": query}, trust_env=False
        )
        found = answer.json()["data"]["result"] if answer.is_success else []
        return [series["value"][1] for series in found if series["value"][1] != "NaN"]


def test_the_alert_rules_fire_on_faults_and_only_then(tool):
    assert "SUCCESS" in tool("promtool", "test", "rules", "deploy/prometheus/rules_test.yml")


def test_every_dashboard_query_and_rule_finds_its_metrics(program, tmp_path):
    panels = json.loads((ROOT / "deploy/grafana/periscore.json").read_text())["panels"]
    queries = {
        t["expr"].replace("$__rate_interval", "1m") for panel in panels for t in panel["targets"]
    }
    rules = (ROOT / "deploy/prometheus/rules.yml").read_text()
    queries |= set(re.findall(r"periscore_\w+", rules))
    path = program("prometheus", "apt-get install prometheus")
    plain_bundle(alert_curve=CURVE).write(bundle := tmp_path / "model")
    with (
        Service(tmp_path, bundle, label_delay_days=0) as service,
        Prometheus(path, service) as prometheus,
    ):
        items = [{"merchant_id": f"m{i}", "features": {"x": 0, "y": 0}} for i in range(600)]
        service.http.post("/score/batch", json={"items": items})
        for i in range(6):
            service.score({"x": 5}, f"f{i}")
            service.http.post("/labels", json={"merchant_id": f"f{i}", "label": "fraud"})

        (alert,) = service.alerts(service.score({"x": 5})["merchant_id"])
        service.http.post(f"/alerts/{alert['id']}/verdict", json={"verdict": "legitimate"})
        send(service, [payment("m0")])

        def all_answered():
            service.score({}, items[0]["merchant_id"])
            queries.difference_update([query for query in queries if prometheus.values(query)])
            return not queries

        eventually(all_answered, 60)
