import json
import re
import subprocess
import sys

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import periscore
import periscore_training
from periscore.tables import limits, reader
from periscore.tables.scoring import score_file
from tests.support.rows import merchants
from tests.support.service import cli

ROWS = merchants(600, 30, seed=2).drop("cause")


@pytest.fixture
def data(tmp_path):
    ROWS.write_csv(tmp_path / "rows.csv")
    return tmp_path / "rows.csv"


@pytest.mark.slow
def test_the_python_api_and_the_command_train_the_same_model(data, tmp_path):
    printed = cli("train", data, "--out", tmp_path / "cli", "--model", "imad", "--fpr", 0.1)
    model = periscore_training.train(ROWS, tmp_path / "api", model="imad", fpr=0.1)
    assert periscore.load(tmp_path / "cli").id == periscore.load(tmp_path / "api").id == model.id
    assert re.search(r"Expected recall: \d+% \(95% interval", printed)


def test_a_file_is_scored_in_order_across_batches_with_reasons(model, data, tmp_path, monkeypatch):
    monkeypatch.setattr(limits, "BATCH_CELLS", 1000)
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


@pytest.mark.slow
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


def test_an_output_that_cannot_be_written_is_refused_before_the_table_is_read(data):
    assert "cannot be written" in cli("train", "nowhere.csv", "--out", data / "model", ok=False)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        (["--fpr", 0.01, "--alert-rate", 0.02], "not both"),
        (["--alert-rate", 2], "--alert-rate must be above 0"),
        (["--alert-rate", 0.02], "needs a column of dates"),
        (["--timezone", "UTC"], "go with --from-service"),
        (["--from-service"], "takes no table"),
        (["--name", " "], "--name must be"),
    ],
)
def test_options_that_cannot_be_kept_are_refused(data, tmp_path, options, said):
    assert said in cli("train", data, "--out", tmp_path / "model", *options, ok=False)


def test_a_description_of_an_unknown_column_is_refused(data, tmp_path):
    (described := tmp_path / "words.csv").write_text("column,description\nvolumes,Sales\n")
    train = ["train", data, "--out", tmp_path / "model", "--descriptions", described]
    assert "no column 'volumes'. Did you mean 'volume'?" in cli(*train, ok=False)
