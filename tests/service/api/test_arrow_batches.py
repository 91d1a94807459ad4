import io
import random
from datetime import UTC, date, datetime

import polars as pl
import pyarrow as pa
import pytest

from periscore.errors import FieldError
from periscore.inference.frames import ARROW_STREAM
from periscore.web.api.arrow import read_stream
from periscore.web.api.problems import Problem
from tests.support.rows import FRAUD, ORDINARY, merchants
from tests.support.service import merchant


def stream(table, **options):
    if isinstance(table, pl.DataFrame):
        return table.write_ipc_stream(None, **options).getvalue()
    written = io.BytesIO()
    with pa.ipc.new_stream(written, table.schema) as writer:
        writer.write_table(table)
    return written.getvalue()


def items(rows, **fields):
    ids = [merchant() for _ in range(len(rows))]
    return pl.DataFrame({"merchant_id": ids, "features": rows.to_struct(), **fields})


def post(app, body, query=""):
    headers = {"content-type": ARROW_STREAM}
    return app.http.post("/score/batch" + query, content=body, headers=headers).json()


@pytest.mark.parametrize("writer", [lambda table: table, pl.DataFrame.to_arrow])
@pytest.mark.parametrize("names", [list(reversed(ORDINARY)), ["volume", "mcc", "label"]])
def test_it_scores_as_named_rows_do(app, names, writer):
    rows = merchants(40, 4, seed=5).select(names)
    answers = post(app, stream(writer(items(rows))))["items"]
    for answer, row in zip(answers, rows.iter_rows(named=True), strict=True):
        expected = app.score(row)
        assert answer["score"] == pytest.approx(expected["score"], abs=1e-5)
        assert answer["features"] == expected["features"]


def test_an_item_has_the_fields_and_faults_of_a_json_one(app):
    noon = datetime(2026, 1, 2, 12, tzinfo=UTC)
    table = items(
        pl.DataFrame([FRAUD] * 3),
        as_of=[noon, datetime(2099, 1, 1, tzinfo=UTC), None],
        day=[date(2026, 1, 2), None, None],
        explain=[True, None, None],
    )
    first, ahead, plain = post(app, stream(table))["items"]
    assert first["id"] == app.score(FRAUD, first["merchant_id"], day="2026-01-02")["id"]
    assert (bool(first["reasons"]), plain["reasons"], plain["flagged"]) == (True, [], True)
    assert ahead["errors"][0]["field"] == "as_of"
    assert app.alerts(first["merchant_id"])[0]["last_as_of"] == "2026-01-02T12:00:00Z"


def test_a_retry_is_one_decision_and_other_values_are_another(app):
    rows = pl.DataFrame([FRAUD, FRAUD, FRAUD | {"volume": 7.0}, FRAUD | {"mcc": "0742"}])
    table = items(rows, request_id=["a"] * 4).with_columns(merchant_id=pl.lit(merchant()))
    first, again, *others = (answer["id"] for answer in post(app, stream(table))["items"])
    assert first == again
    assert len({first, *others}) == 3


@pytest.mark.parametrize("features", [{"mcc": ["5812"]}, {"volume": [None]}, {"label": [1]}])
def test_a_table_of_one_kind_of_column_is_scored(app, features):
    (answer,) = post(app, stream(items(pl.DataFrame(features), request_id=["a"])))["items"]
    assert answer["assessed"] == ("mcc" in features)


def test_it_can_fill_the_cache_alone_or_be_empty(app):
    table = items(pl.DataFrame([FRAUD]))
    (answer,) = post(app, stream(table), "?cache_only=true")["items"]
    assert (answer["cached"], app.alerts(answer["merchant_id"])) == (True, [])
    assert app.score({}, answer["merchant_id"])["score"] == app.score(FRAUD)["score"]
    assert post(app, stream(table.clear())) == {"items": []}


ONE = pl.DataFrame([ORDINARY])


@pytest.mark.parametrize(
    ("body", "said"),
    [
        (b"", "not a valid Arrow"),
        (b'{"items": []}', "not a valid Arrow"),
        (stream(items(ONE), compression="zstd"), "without compression"),
        (stream(items(ONE).drop("features")), "features: must be a struct"),
        (stream(items(ONE, note=["x"])), "note: is no field"),
        (stream(items(ONE.rename({"volume": "volme"}))), "volume"),
        (stream(items(ONE.with_columns(volume=pl.lit("much")))), "'volume', data row 1"),
        (stream(items(ONE.with_columns(volume=float("inf")))), "is infinite"),
        (stream(items(ONE.cast({"mcc": pl.Categorical}))), "features.mcc: is of type"),
        (stream(items(pl.concat([ONE] * 1001))), "at most 1,000 rows"),
        (stream(items(ONE, day=pl.Series([2**31 - 1], dtype=pl.Date))), "day"),
        (stream(items(ONE, as_of=pl.Series([2**62], dtype=pl.Datetime("ms", "UTC")))), "as_of"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_table_is_refused_with_its_cause(app, body, said):
    answer = post(app, body)
    problem = answer["items"][0] if "items" in answer else answer
    assert problem["status"] in (400, 422)
    assert said in problem["detail"]


def test_rows_that_share_one_long_text_are_refused_before_they_are_spelled_out():
    text = pa.array(["x" * 100_000], pa.string_view())
    _, view, data = text.buffers()
    shared = pa.Array.from_buffers(text.type, 1000, [None, pa.py_buffer(bytes(view) * 1000), data])
    with pytest.raises(Problem, match="413"):
        read_stream(stream(pa.table({"merchant_id": shared})), 1000, 2**20)


def test_a_damaged_stream_is_read_or_refused():
    body, rng, refused = (
        stream(items(merchants(20, 2), day=[date(2026, 1, 2)] * 22)),
        random.Random(0),
        0,
    )
    for _ in range(500):
        damaged = bytearray(body)
        for _ in range(rng.randint(1, 4)):
            damaged[rng.randrange(len(body))] = rng.choice([0, 255, rng.randrange(256)])
        try:
            read_stream(bytes(damaged), 1000, 2**20)
        except Problem, FieldError:
            refused += 1
    assert 100 < refused < 500
