import json
import re
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import periscore
import periscore_training
from periscore.tables import reader
from periscore.tables.scoring import score_file
from tests.support.rows import FRAUD, ORDINARY, merchants
from tests.support.servers import free_port
from tests.support.service import KEY, Service, cli, merchant

ROWS = merchants(600, 30, seed=2).drop("cause")


@pytest.fixture
def data(tmp_path):
    ROWS.write_csv(tmp_path / "rows.csv")
    return tmp_path / "rows.csv"


def test_the_python_api_and_the_command_train_the_same_model(data, tmp_path):
    printed = cli("train", data, "--out", tmp_path / "cli", "--model", "imad", "--fpr", 0.1)
    model = periscore_training.train(ROWS, tmp_path / "api", model="imad", fpr=0.1)
    assert periscore.load(tmp_path / "cli").id == periscore.load(tmp_path / "api").id == model.id
    assert re.search(r"Expected recall: \d+% \(95% interval", printed)


def test_a_file_is_scored_in_order_across_batches_with_reasons(model, data, tmp_path, monkeypatch):
    monkeypatch.setattr(reader, "BATCH_CELLS", 1000)
    score_file(model, reader.Table(data), tmp_path / "out.parquet", reasons=True)
    out = pl.read_parquet(tmp_path / "out.parquet")
    assert out.columns == ["merchant_id", "score", "p_value", "flagged", "reasons"]
    expected = ROWS.select("merchant_id", *model.score(ROWS))
    assert_frame_equal(out.drop("reasons"), expected, abs_tol=1e-5)
    assert out["reasons"].is_not_null().equals(out["flagged"], check_names=False)


def test_spaces_after_separators_do_not_reach_the_scored_ids(model, tmp_path):
    (typed := tmp_path / "typed.csv").write_text(ROWS.reverse().write_csv().replace(",", " , "))
    score_file(model, reader.Table(typed), tmp_path / "out.parquet")
    ids = pl.read_parquet(tmp_path / "out.parquet")["merchant_id"]
    assert ids.equals(ROWS["merchant_id"].reverse())


def test_mistakes_get_one_message_and_no_output(bundle, data, tmp_path):
    ROWS.drop("payers").write_parquet(short := tmp_path / "short.parquet")
    out = tmp_path / "out.csv"
    assert "short.parquet: lacks the model's column 'payers'" in cli(
        "score", bundle, short, "--out", out, ok=False
    )
    assert "nowhere.csv: does not exist" in cli("train", "nowhere.csv", "--out", out, ok=False)
    assert "is also the input" in cli("score", bundle, data, "--out", data, ok=False)
    assert "not just a model bundle" in cli("train", data, "--out", tmp_path, ok=False)
    assert "PERISCORE_CACHE_HOURS" in cli("serve", bundle, ok=False, cache_hours="long")
    assert not out.exists()
    assert "Scored 630 rows" in cli("score", bundle, short, "--out", out, "--allow-absent")


def test_without_the_extra_train_names_it(data, tmp_path):
    program = "import sys; sys.modules['torch'] = None; from periscore.cli import main; main()"
    run = [sys.executable, "-c", program, "train", data, "--out", tmp_path / "m"]
    done = subprocess.run(run, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n")) == (1, 1)
    assert 'pip install ".[train]"' in done.stderr


def test_evaluate_counts_what_score_flags_and_writes_one_whole_page(bundle, model, tmp_path):
    ROWS.write_csv(data := tmp_path / "<b>rows.csv")
    figures = json.loads(
        cli("evaluate", bundle, data, "--json", "--report", tmp_path / "report.html")
    )
    assert figures["tp"] + figures["fp"] == model.score(ROWS)["flagged"].sum()
    assert (figures["tp"] + figures["fn"], figures["rows"]) == (30, 630)
    page = (tmp_path / "report.html").read_text()
    assert page.count("<svg") == 4
    assert not re.search(r"<script|<link|<b>rows|src=|href=", page)


def test_push_sends_each_latest_day_and_a_rerun_is_harmless(service, tmp_path):
    bad, good, yesterday = merchant(), merchant(), datetime.now(UTC).date() - timedelta(days=1)
    days = [
        (bad, yesterday, FRAUD),
        (bad, date(2026, 1, 1), ORDINARY),
        (good, date(2026, 1, 1), FRAUD),
        (good, yesterday + timedelta(days=1), ORDINARY),
    ]
    pl.DataFrame([{"merchant_id": who, "date": day, **row} for who, day, row in days]).write_csv(
        tmp_path / "t.csv"
    )
    push = ["push", tmp_path / "t.csv", "--url", service.url]
    assert service.cli(*push, "--cache-only") == "Cached 2 rows"
    assert (service.alerts(bad), service.score({}, good)["features"]["cached"]) == ([], 9)
    assert service.cli(*push) == service.cli(*push) == "Scored 2 rows and flagged 1"
    (alert,) = service.alerts(bad)
    assert (alert["hits"], alert["last_as_of"]) == (1, f"{yesterday}T23:59:59Z")
    assert service.cli(*push, "--all-days") == "Scored 4 rows and flagged 2"
    assert "401" in service.cli(*push, "--key", "wrong", ok=False)


def test_push_waits_for_a_service_that_is_starting(bundle, data, tmp_path):
    assert "cannot be reached" in cli(
        "push",
        data,
        "--url",
        f"http://127.0.0.1:{free_port()}",
        "--retries",
        1,
        ok=False,
        api_key=KEY,
    )
    service = Service(tmp_path, bundle, launcher=["sh", "-c", 'sleep 2; exec "$@"', "sh"])
    service.start(wait=False)
    try:
        assert service.cli("push", data, "--url", service.url).startswith("Scored 630 rows")
    finally:
        service.__exit__()
