"""The service gives the features and scores that the files give."""

from datetime import UTC, datetime, timedelta
from itertools import count, cycle

import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from periscore.features.rows import FEATURES
from periscore.inference.manifest import Feature
from periscore.transactions import scoring, tails
from periscore.transactions.pending import Lane
from tests.support.ledger import RECIPE, check, ledger_bundle, payment, saved, send
from tests.support.service import App, cli

# Berlin's clocks went back at 01:00 UTC, three hours after its midnight.
CHANGE = datetime(2026, 10, 25, 1, tzinfo=UTC)
OPENING = payment("first", CHANGE - timedelta(days=130))
TRADE = Feature(name="mcc", kind="category", categories=["5812"], typical="5812")
NUMBERS = count()

minutes = st.one_of(
    st.integers(-300, 300), st.integers(-48, 48).map(lambda h: h * 60), st.integers(-170_000, 5000)
)
details = st.fixed_dictionaries(
    {
        "time": minutes.map(lambda m: (CHANGE + timedelta(minutes=m)).isoformat()),
        "amount": st.sampled_from([1.0, 10.0, 19.99, 250.0, 4000.01]),
        "status": st.sampled_from(["approved", "approved", "declined"]),
        "currency": st.sampled_from(["EUR", "USD"]),
        "payer": st.sampled_from(["a", "b", "c", "d", "e", None]),
        "channel": st.sampled_from(["online", "shop", None]),
        "country": st.sampled_from(["DE", "FR", "NA"]),
        "mcc": st.sampled_from(["5812", "7995", None]),
    }
)
types = st.sampled_from(["payment"] * 5 + ["refund", "dispute", "payout"])
# Each transaction has a merchant, a type, and its versions, of which the last is right.
histories = st.lists(
    st.tuples(st.sampled_from("ab"), types, st.lists(details, min_size=1, max_size=2)),
    min_size=25,
    max_size=45,
)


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
        patch.setattr(tails, "SUMMARY_BYTES_A_ROW", 10**9)
        patch.setattr(tails, "FOLDED_AT_LEAST", 2)
        patch.setattr(tails, "SHORT_TAIL", 6)
        patch.setattr(tails, "PART", 9)
        patch.setattr(scoring, "LARGE_TAIL", 14)
        patch.setattr("periscore.transactions.progress.FEW_TRANSACTIONS", 3)
        send(one, [OPENING])
        yield one, two


def from_files(transactions, model, folder):
    pl.DataFrame([*transactions, OPENING], infer_schema_length=None).write_csv(folder / "sent.csv")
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
    assert {name: features.get(name) for name in (*FEATURES, "mcc")} == pytest.approx(
        {name: row[name] for name in (*FEATURES, "mcc")}, rel=1e-6
    )


@settings(max_examples=6)
@given(history=histories, shuffler=st.randoms(use_true_random=True))
def test_shuffled_repeated_and_corrected_transactions_give_the_numbers_of_the_files(
    replicas, tmp_path_factory, history, shuffler
):
    run = next(NUMBERS)
    versions = [
        [{"id": str(i), "merchant_id": f"{name}{run}", "type": kind, **sent} for sent in each]
        for i, (name, kind, each) in enumerate(history)
    ]
    # A large last sale is sure to have a row in the files.
    for name in sorted({each[0]["merchant_id"] for each in versions}):
        versions.append([payment(name, CHANGE + timedelta(days=4), 1e5, id="last", currency="EUR")])
    right = [each[-1] for each in versions]
    queues = [[*each, *each[-1:] * shuffler.randrange(2)] for each in versions]
    turns = [queue for queue in queues for _ in queue]
    shuffler.shuffle(turns)
    arrivals = [queue.pop(0) for queue in turns]
    for replica in cycle(replicas):
        size = shuffler.randint(1, 12)
        batch, arrivals = arrivals[:size], arrivals[size:]
        if not batch:
            break
        assert send(replica, batch)["rejected"] == []
        other = shuffler.choice(replicas)
        if shuffler.random() < 0.5:
            check(other, batch[0]["merchant_id"])
        else:
            other.call(other.parts["ledger"].background.work, Lane.BULK)

    rows = from_files(right, replicas[0].model, tmp_path_factory.mktemp("files"))
    for row in {row["merchant_id"]: row for row in rows}.values():
        for replica in replicas:
            answer = check(replica, row["merchant_id"])
            assert datetime.fromisoformat(answer["as_of"]) == row["time"]
            assert_same(row, answer["features"], answer["score"])
    for row in shuffler.sample(rows, min(4, len(rows))):
        past = replica.call(replica.parts["ledger"].at, row["merchant_id"], row["time"])
        assert_same(row, past.features, past.decision.score)
