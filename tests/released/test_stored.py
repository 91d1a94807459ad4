"""What users stored with a release opens whole. Each folder here was written by that release."""

import gzip
import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import polars as pl
import psycopg
import pytest
from sqlalchemy import MetaData, select

import periscore
from periscore.database.engine import Database, database_url
from periscore.settings import Settings
from tests.support.servers import eventually
from tests.support.service import App, cli, sign_in

RELEASE = Path(__file__).with_name("0.1.0")
EXPECTED = json.loads((RELEASE / "expected.json").read_text("utf-8"))
FOR_EVER = {"retention_days": 36_500}
# Counts are derived, and may be rebuilt. Everything else keeps each row and column.
DERIVED = {"periscore_version", "alert_counts", "traffic", "shadow_counts"}


def unpacked(name):
    return gzip.decompress((RELEASE / f"{name}.gz").read_bytes())


@pytest.fixture(params=["sqlite", "postgres"])
def stored(request, tmp_path):
    """The settings of a system as the release left it, and what its API said then."""
    settings = {"data_dir": tmp_path / "data", "database_url": None}
    settings["data_dir"].mkdir()
    if request.param == "sqlite":
        (settings["data_dir"] / "periscore.db").write_bytes(unpacked("periscore.db"))
    else:
        settings["database_url"] = request.getfixturevalue("postgres").new_database()
        with psycopg.connect(settings["database_url"]) as connection:
            connection.execute(unpacked("postgres.sql").decode())
    return settings, EXPECTED[request.param]


def contents(settings):
    with Database(database_url(Settings(**settings))) as database, database.transaction() as opened:
        schema = MetaData()
        schema.reflect(opened)
        return {
            name: [dict(row) for row in opened.execute(select(table)).mappings()]
            for name, table in schema.tables.items()
        }


def test_the_bundle_gives_the_same_scores_and_has_reasons():
    model = periscore.load(RELEASE / "bundle")
    answers = model.score(EXPECTED["rows"], reasons=True)
    assert model.id == EXPECTED["model"]
    assert [answer["score"] for answer in answers] == pytest.approx(EXPECTED["scores"], abs=1e-4)
    assert answers[1]["reasons"][0]["feature"] in ("refund_rate", "night_share", "decline_rate")


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_migration_keeps_every_row_and_column(stored):
    settings, _ = stored
    before = contents(settings)
    cli("migrate", **settings)
    after = contents(settings)
    assert all(before[name] for name in ("alerts", "labels", "api_keys", "users", "decisions"))
    for name in before.keys() - DERIVED:
        for row in before[name]:
            assert any(row.items() <= kept.items() for kept in after[name]), (name, row)


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_commands_that_read_work_and_change_nothing(stored):
    settings, _ = stored
    before = contents(settings)
    assert EXPECTED["model"] in cli("models", "list", **settings)
    assert "revoked" in cli("keys", "list", **settings)
    assert "ben" in cli("users", "list", **settings)
    assert contents(settings) == before


def test_the_service_shows_it_all_to_the_same_keys_and_users(stored, tmp_path):
    settings, expected = stored
    with App(tmp_path, **settings, **FOR_EVER) as app:
        with app.client(expected["key"]) as job:
            listed = job.get("/alerts").json()["items"]
            assert len(listed) == len(expected["alerts"])
            for was, now in zip(expected["alerts"], listed, strict=True):
                assert was.items() <= now.items()
                assert job.get(f"/alerts/{was['id']}").json()["reasons"][0]["text"]
            answer = job.post("/score", json={"merchant_id": "m", "features": EXPECTED["rows"][1]})
            assert answer.json()["score"] == pytest.approx(EXPECTED["scores"][1], abs=1e-4)
        # Two verdicts of fraud on one merchant are one episode; a label closed the other.
        assert app.metric("alerts", outcome="true_positive") == 2
        with app.client() as browser:
            assert sign_in(browser, "ana").status_code == 303
            pages = ["/", "/ui/monitoring", "/ui/models", "/ui/threshold", "/ui/audit"]
            pages += [f"/ui/alerts/{alert['id']}" for alert in listed]
            assert [page for page in pages if not browser.get(page).is_success] == []
        app.cli("export", "--out", tmp_path / "export.parquet")
    exported = pl.read_parquet(tmp_path / "export.parquet")
    assert {"repeat", "labelled", "missed"} <= set(exported.filter(label=1)["merchant_id"])


def test_a_write_does_not_upgrade_postgres_under_a_running_service(postgres, tmp_path):
    settings = {"database_url": postgres.new_database(), "data_dir": tmp_path}
    with psycopg.connect(settings["database_url"], application_name="periscore") as replica:
        replica.execute(unpacked("postgres.sql").decode())
        replica.commit()
        assert "older release" in cli("keys", "create", "new", ok=False, **settings)
        revision = replica.execute("SELECT * FROM public.periscore_version").fetchall()
    assert revision == [("0001",)]


@pytest.fixture
def old_spool(tmp_path):
    (folder := tmp_path / "data").mkdir()
    (folder / "spool.db").write_bytes(unpacked("spool.db"))
    return folder


def test_the_spool_is_drained_by_the_service(old_spool, tmp_path):
    assert cli("spool", "status", old_spool) == "3 waiting, 0 rejected\n"
    with App(tmp_path, RELEASE / "bundle") as app:
        eventually(lambda: app.alerts("also-spooled"))
        ids = {
            decision["id"]
            for alert in app.alerts("")
            for decision in app.http.get(f"/alerts/{alert['id']}").json()["decisions"]
        }
    assert ids == set(EXPECTED["spooled"])
    assert not (old_spool / "spool.db").exists()


def test_a_spool_that_its_replica_still_uses_is_left_alone(old_spool):
    with closing(sqlite3.connect(old_spool / "spool.db")) as replica:
        replica.execute("SELECT count(*) FROM entries").fetchall()
        assert "still" in cli("spool", "drain", ok=False, data_dir=old_spool)
    assert cli("spool", "drain", data_dir=old_spool) == "Stored 3 decisions\n"


def test_a_damaged_spool_is_set_aside_and_the_service_starts(old_spool, bundle, tmp_path):
    shutil.copy(RELEASE / "expected.json", old_spool / "spool.db")
    with App(tmp_path, bundle) as app:
        eventually((old_spool / "spool.db.damaged").exists)
        assert app.score({"age": 1})["assessed"]
