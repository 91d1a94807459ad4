"""The service gives the features and scores that the files give."""

from datetime import UTC, datetime, timedelta
from itertools import cycle
from random import Random

import numpy as np
import polars as pl
import pytest

from periscore.features.beginning import BUSY_DAYS
from periscore.features.rows import FEATURES
from periscore.inference.manifest import Feature
from periscore.transactions import scoring, unsummarised
from periscore.transactions.pending import Lane
from tests.support.ledger import RECIPE, check, ledger_bundle, payment, saved, send
from tests.support.service import App, cli

# Berlin's clocks went back at 01:00 UTC, three hours after its midnight.
CHANGE = datetime(2026, 10, 25, 1, tzinfo=UTC)
# Enough days to settle when the ledger begins, whatever the other tests send.
OPENING = [payment("first", CHANGE - timedelta(days=130 - day)) for day in range(BUSY_DAYS)]
TRADE = Feature(name="mcc", kind="category", categories=["5812"], typical="5812")
CHOICES = {
    "amount": [1.0, 10.0, 19.99, 250.0, 4000.01],
    "status": ["approved", "approved", "declined"],
    "currency": ["EUR", "USD"],
    "payer": ["a", "b", "c", "d", "e", None],
    "channel": ["online", "shop", None],
    "country": ["DE", "FR", "NA"],
    "mcc": ["5812", "7995", None],
}
TYPES = ["payment"] * 5 + ["refund", "dispute", "payout"]


def versions_of(identity, random):
    """A transaction and its corrections. Times are near the change, on the hour, or far back."""
    for _ in range(random.choice([1, 1, 2, 3])):
        minutes = (
            random.randint(-300, 300),
            60 * random.randint(-9, 9),
            random.randint(-170_000, 5000),
        )
        time = CHANGE + timedelta(minutes=random.choice(minutes))
        cells = {name: random.choice(choices) for name, choices in CHOICES.items()}
        yield identity | cells | {"time": time.isoformat()}


@pytest.fixture(scope="module", params=["sqlite", "postgres"])
def replicas(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("replicas")
    weights = {name: 1e-4 * (i % 7 - 3) for i, name in enumerate(FEATURES)} | {"mcc": 0.5}
    model = saved(ledger_bundle([*FEATURES, TRADE], weights), folder / "model")
    external = request.param == "postgres"
    url = (
        request.getfixturevalue("postgres").new_database() if external else f"sqlite:///{folder}/db"
    )
    with (
        pytest.MonkeyPatch.context() as patch,
        App(folder / "one", model, database_url=url) as one,
        App(folder / "two", model, database_url=url) as two,
    ):
        # So that a few transactions go every way that many would.
        patch.setattr(unsummarised, "SUMMARY_BYTES_A_ROW", 10**9)
        patch.setattr(unsummarised, "FOLDED_AT_LEAST", 2)
        patch.setattr(unsummarised, "FEW_UNSUMMARISED", 6)
        patch.setattr(unsummarised, "PART", 9)
        patch.setattr(scoring, "MANY_UNSUMMARISED", 14)
        patch.setattr("periscore.transactions.progress.FEW_TRANSACTIONS", 3)
        send(one, OPENING)
        yield one, two


def from_files(transactions, model, folder):
    pl.DataFrame([*transactions, *OPENING], infer_schema_length=None).write_csv(folder / "sent.csv")
    rates = {"currency": [*RECIPE.rates], "rate": [*RECIPE.rates.values()]}
    pl.DataFrame(rates).write_csv(folder / "rates.csv")
    table, scores = folder / "live.parquet", folder / "scores.parquet"
    recipe = ["--rates", folder / "rates.csv", "--timezone", RECIPE.timezone]
    cli("features", folder / "sent.csv", "--live", "--out", table, *recipe)
    cli("score", model, table, "--out", scores)
    rows = pl.read_parquet(table).with_columns(pl.read_parquet(scores)["score"])
    return rows.filter(pl.col("merchant_id") != "first").rows(named=True)


def assert_same(row, features, score):
    assert score == pytest.approx(row["score"], abs=1e-3)
    assert features.get("mcc") == row["mcc"]
    served, written = (
        np.array([each.get(n) for n in FEATURES], np.float32) for each in (features, row)
    )
    np.testing.assert_array_equal(served, written)


@pytest.mark.parametrize(
    "seed", [0, *(pytest.param(i, marks=pytest.mark.slow) for i in range(1, 6))]
)
def test_shuffled_repeated_and_corrected_transactions_give_the_numbers_of_the_files(
    replicas, tmp_path, seed
):
    random = Random(seed)
    identities = [
        {"id": str(i), "merchant_id": f"{random.choice('aab')}{seed}", "type": random.choice(TYPES)}
        for i in range(50)
    ]
    versions = [list(versions_of(identity, random)) for identity in identities]
    # A large last sale is sure to have a row in the files.
    for name in sorted({each[0]["merchant_id"] for each in versions}):
        versions.append([payment(name, CHANGE + timedelta(days=4), 1e5, id="last", currency="EUR")])
    right = [each[-1] for each in versions]
    queues = [[*each, *each[-1:] * random.randrange(2)] for each in versions]
    turns = [queue for queue in queues for _ in queue]
    random.shuffle(turns)
    arrivals = [queue.pop(0) for queue in turns]
    for replica in cycle(replicas):
        size = random.randint(1, 12)
        batch, arrivals = arrivals[:size], arrivals[size:]
        if not batch:
            break
        assert send(replica, batch)["rejected"] == []
        other = random.choice(replicas)
        if random.random() < 0.5:
            check(other, batch[0]["merchant_id"])
        else:
            other.call(other.parts["ledger"].queue_worker.work, Lane.BULK)

    rows = from_files(right, replicas[0].model, tmp_path)
    for row in {row["merchant_id"]: row for row in rows}.values():
        for replica in replicas:
            answer = check(replica, row["merchant_id"])
            assert datetime.fromisoformat(answer["as_of"]) == row["time"]
            assert_same(row, answer["features"], answer["score"])
    for row in random.sample(rows, min(4, len(rows))):
        past = replica.call(replica.parts["ledger"].at, row["merchant_id"], row["time"])
        assert_same(row, past.features, past.decision.score)
