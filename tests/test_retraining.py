import re
from datetime import timedelta
from functools import partial

import polars as pl
import pytest

from periscore.clock import now
from periscore.database.migrate import open_database
from periscore.inference.recipe import Recipe
from periscore.progress import silent
from periscore.retraining import write_ledger_table
from periscore.settings import Settings
from tests.support.service import App


def sale(merchant_id, days_ago, **fields):
    time = (now() - timedelta(days=days_ago)).isoformat()
    return {"id": f"t-{days_ago}", "merchant_id": merchant_id, "time": time, "amount": 20, **fields}


def ledger_table(app, recipe=Recipe()):  # noqa: B008
    with open_database(Settings(**app.settings)) as database:
        table = write_ledger_table(database, recipe, 10, app.folder / "table.parquet", silent)
    return pl.read_parquet(table.path), table.recipe


def test_the_table_has_every_merchant_and_only_truth_that_stands(database_settings, tmp_path):
    url = database_settings.database_url and database_settings.database_url.get_secret_value()
    with App(tmp_path, database_url=url) as app:
        names = ("honest", "missed", "judged", "taken-back")
        items = [sale(name, ago, currency="EUR") for name in names for ago in (60, 32, 25, 3)]
        app.http.post("/transactions", json={"items": items})
        app.http.put("/merchants/honest", json={"attributes": {"years": 4, "plan": "basic"}})
        for name in ("missed", "taken-back"):
            as_of = (now() - timedelta(days=30)).isoformat()
            sent = {"merchant_id": name, "label": "fraud", "as_of": as_of}
            label = app.http.post("/labels", json=sent).json()
        app.cli("labels", "take-back", label["id"])
        alert = app.http.post("/alerts", json={"merchant_id": "judged"}).json()
        app.http.post(f"/alerts/{alert['id']}/verdict", json={"verdict": "fraud"})
        table, recipe = ledger_table(app)
    assert dict(table.group_by("merchant_id").agg("label").rows()) == {
        "honest": [0, 0, 0, 0],
        "missed": [0, 1, 1],  # its days after the fraud teach nothing
        "judged": [0, 0, 0, 1],
        "taken-back": [0, 0, 0, 0],
    }
    assert table.filter(merchant_id="honest").select("years", "plan").row(0) == (4, "basic")
    assert (recipe.live, recipe.rates, recipe.attributes) == (True, {"EUR": 1}, ("plan", "years"))


@pytest.mark.slow
def test_an_empty_ledger_and_mixed_currencies_are_refused_by_name(tmp_path):
    with App(tmp_path) as app:
        assert "no transactions" in app.cli("train", "--from-service", ok=False)
        items = [sale("a", 1, currency="EUR"), sale("b", 1, currency="JPY")]
        app.http.post("/transactions", json={"items": items})
        assert re.search("EUR.*JPY.*--rates", app.cli("train", "--from-service", ok=False))


@pytest.mark.slow
def test_a_new_installation_gets_a_model_and_then_a_compared_shadow(tmp_path, monkeypatch):
    from periscore.cli import retraining
    from tests.support.models import QUICK

    monkeypatch.setattr(retraining, "train_bundle", partial(retraining.train_bundle, preset=QUICK))
    transactions, frauds = tmp_path / "transactions.parquet", tmp_path / "frauds.csv"
    with App(tmp_path) as app:
        shape = ("--merchants", 100, "--days", 50, "--fraud-share", 0.25, "--recent")
        app.cli("simulate", *shape, "--out", transactions, "--frauds", frauds)
        with app.listening() as url:
            app.cli("ingest", transactions, "--url", url)
        first = app.cli("train", "--from-service").split()[-1]
        app.cli("models", "promote", first)
        app.cli("labels", "import", frauds, "--as", "fraud")
        printed = app.cli("train", "--from-service")
        app.settle()
        model = app.http.get("/model").json()
        assert (model["id"], model["shadow"]) == (first, printed.split()[-1])
        assert f"Against model {first}" in printed
        latest = app.http.get("/changes", params={"subject": "model"}).json()["items"][0]
        assert "Gain in merchants caught" in latest["detail"]
        assert app.http.get("/merchants/m-0001").json()["model"] == first
