import json
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from urllib.parse import quote

import polars as pl
import pytest

from tests.support.rows import FRAUD, ORDINARY, merchants
from tests.support.service import App, cli, merchant


def hours_ago(hours):
    return (datetime.now(UTC) - timedelta(hours=hours)).isoformat()


def test_the_answer_has_the_documented_shape(app, model):
    answer = app.score({"txn_count": 412, "refund_rate": None, "mcc": 5812}, 1717, explain=True)
    documented = app.http.get("/openapi.json").json()["components"]["schemas"]["ScoreResponse"]
    assert list(answer) == list(documented["properties"])
    assert (answer["merchant_id"], answer["model"], answer["assessed"]) == ("1717", model.id, True)
    assert answer["features"] == {"sent": 2, "cached": 0, "imputed": 7}
    assert answer["degraded"] == ["features"]


def test_single_batch_and_file_scores_agree(app, bundle, tmp_path):
    rows = merchants(60, 12, seed=3)
    rows.write_csv(tmp_path / "in.csv")
    cli("score", bundle, tmp_path / "in.csv", "--out", tmp_path / "out.parquet")
    expected = pl.read_parquet(tmp_path / "out.parquet")
    items = [{"merchant_id": merchant(), "features": row} for row in rows.iter_rows(named=True)]
    batched = app.http.post("/score/batch", json={"items": items}).json()["items"]
    with ThreadPoolExecutor(8) as pool:
        singles = list(pool.map(app.score, rows.iter_rows(named=True)))
    for answers in (batched, singles):
        assert [a["score"] for a in answers] == pytest.approx(expected["score"].to_list(), abs=1e-5)
        assert [a["flagged"] for a in answers] == expected["flagged"].to_list()


def test_absent_comes_from_the_cache_and_null_clears_it(app):
    who = merchant()
    whole = app.score(ORDINARY, who)
    again = app.score({"volume": "1400.0"}, who)
    assert (again["score"], again["features"]) == (
        whole["score"],
        {"sent": 1, "cached": 8, "imputed": 0},
    )
    assert app.score({"mcc": None}, who)["features"] == {"sent": 0, "cached": 8, "imputed": 1}
    assert app.score({}, who)["features"] == {"sent": 0, "cached": 8, "imputed": 1}


def test_an_older_value_never_wins_and_an_expired_one_is_not_read(app):
    who = "a/b " + merchant()
    for features, hours in ((ORDINARY, 1), (FRAUD, 2)):
        put = app.http.put(
            f"/merchants/{who}/features", json={"features": features, "as_of": hours_ago(hours)}
        )
        assert put.status_code == 200
    assert app.score({}, who)["score"] == app.score(ORDINARY)["score"]
    overtaken = app.score({}, who, as_of=hours_ago(1.5))
    assert (overtaken["assessed"], overtaken["degraded"]) == (False, ["cache", "features"])
    app.score(ORDINARY, stale := merchant(), as_of=hours_ago(49))
    assert not app.score({}, stale)["assessed"]


def test_nothing_known_is_not_all_clear(app):
    answer = app.score({})
    assert (answer["score"], answer["p_value"], answer["flagged"]) == (None, None, False)
    assert (answer["assessed"], answer["degraded"]) == (False, ["features"])


def test_an_unknown_name_is_ignored_only_when_it_cannot_be_a_typing_error(app):
    before = app.metric("ignored_features_total")
    assert app.score({**ORDINARY, "colour": "red"})["assessed"]
    assert app.score({"volume": 1, "label": 0})["assessed"]
    assert app.metric("ignored_features_total") == before + 2
    refused = app.http.post("/score", json={"merchant_id": "m", "features": {"txn_cuont": 1}})
    assert refused.status_code == 422
    assert "Did you mean 'txn_count'?" in refused.json()["detail"]


BAD = [
    *((f'"features": {{"volume": {value}}}', "features.volume") for value in (
        "NaN", "Infinity", "1e999", "4e38", "9" * 400, '"NaN"', '"1,5"', '""', "[]", "{}",
    )),
    *((f'"features": {{"mcc": {value}}}', "features.mcc") for value in (
        "NaN", r'"a\u0000"', r'"\ud800"', "[1]", json.dumps("x" * 257),
    )),
    (r'"features": {"\ud800": 1}', "features.?"),
    ('"features": []', "features"),
    *((f'"as_of": {value}', "as_of") for value in (
        '"2999-01-01T00:00:00Z"', '"0001-01-01T00:00:00+10:00"', '"2026-01-01T00:00:00"', "5", '"soon"',
    )),
    *((f'"request_id": {value}', "request_id") for value in (
        '""', "true", "1.5", r'"\u0000"', r'"\udc00"', json.dumps("x" * 257),
    )),
    ('"explain": "yes"', "explain"),
    ('"asof": 1', "asof"),
]  # fmt: skip


@pytest.mark.parametrize(("fragment", "field"), BAD, ids=lambda text: text[:30])
def test_bad_input_is_named_and_harms_no_neighbour(app, fragment, field):
    bad = f'{{"merchant_id": "m", {fragment}}}'
    alone = app.http.post("/score", content=bad)
    assert (alone.status_code, alone.headers["content-type"]) == (422, "application/problem+json")
    assert alone.json()["errors"][0]["field"] == field
    good = json.dumps({"merchant_id": merchant(), "features": ORDINARY})
    first, second, third = app.http.post(
        "/score/batch", content=f'{{"items": [{good}, {bad}, {good}]}}'
    ).json()["items"]
    assert second == alone.json()
    assert first["score"] == third["score"] is not None


@pytest.mark.parametrize(
    "body", [b"", b"{", b"\xff\xfe{", b"[]", b"null", b"[" * 100_000, b"1" * 9000]
)
@pytest.mark.parametrize("route", ["/score", "/score/batch", "/labels"])
def test_a_body_that_is_no_request_gets_a_problem(app, route, body):
    response = app.http.post(route, content=body, headers={"content-type": "application/json"})
    assert response.status_code in (400, 422)
    assert response.json()["status"] == response.status_code


def test_an_item_that_cannot_be_decoded_harms_no_neighbour(app):
    good = json.dumps({"merchant_id": merchant(), "features": ORDINARY}).encode()
    body = b'{"items": [{"merchant_id": "caf\xe9"}, %b]}' % good
    bad, scored = app.http.post("/score/batch", content=body).json()["items"]
    assert (bad["status"], scored["assessed"]) == (400, True)


def test_a_batch_applies_in_order(app):
    who = merchant()
    sends = [{"volume": 5}, {"age": 3}, {"volume": None}, {}] * 200
    items = [{"merchant_id": who, "features": features} for features in sends]
    answers = app.http.post("/score/batch", json={"items": items}).json()["items"]
    assert [answer["features"]["cached"] for answer in answers[:5]] == [0, 1, 1, 1, 1]
    assert {answer["features"]["imputed"] for answer in answers[3::4]} == {8}


def test_a_retry_is_one_decision_and_anything_else_is_new(app):
    who = merchant()
    first = app.score(FRAUD, who, request_id="r1")
    assert app.score(dict(reversed(FRAUD.items())), who, request_id="r1")["id"] == first["id"]
    assert app.alerts(who)[0]["hits"] == 1
    others = [
        app.score({**FRAUD, "age": 1}, who, request_id="r1"),
        app.score(FRAUD, who),
        app.score(FRAUD, who),
    ]
    assert len({first["id"], *(other["id"] for other in others)}) == 4
    assert [alert["hits"] for alert in app.alerts(who)] == [4]


def test_past_the_calibration_rows_the_score_is_marked_and_still_ranks(app):
    worst, bad, usual = (
        app.score(row) for row in (FRAUD, {**ORDINARY, "night_share": 0.8}, ORDINARY)
    )
    assert worst["score"] > bad["score"] > usual["score"]
    assert (worst["extrapolated"], usual["extrapolated"]) == (True, False)


@pytest.mark.parametrize("dated", [True, False])
def test_a_retry_after_a_newer_row_is_degraded_and_overwrites_nothing(app, dated):
    who, fields = merchant(), {"request_id": "r", "as_of": hours_ago(1) if dated else None}
    app.score(FRAUD, who, as_of=hours_ago(2))
    first, again = (app.score({"volume": 9e4}, who, **fields) for _ in range(2))
    assert first == again
    newer = app.score(ORDINARY, who)
    late = app.score({"volume": 9e4}, who, **fields)
    assert (late["id"], late["degraded"][0]) == (first["id"], "cache")
    assert app.score({}, who)["score"] == newer["score"]


def test_values_dated_ahead_are_read_now_and_give_way_to_later_ones(app):
    who = merchant()
    for features, fields in ((FRAUD, {"as_of": hours_ago(-0.05)}), (ORDINARY, {})):
        app.http.put(f"/merchants/{who}/features", json={"features": features, **fields})
        assert app.score({}, who)["score"] == app.score(features)["score"]


def test_after_a_rollback_columns_that_were_not_cached_are_in_doubt(bundle, other_bundle, tmp_path):
    with App(tmp_path, bundle) as app:
        app.score(ORDINARY, "old")
        app.cli("models", "add", other_bundle, "--promote")
        app.settle()
        for who in ("old", "new"):
            app.score(ORDINARY | {"age": 1, "tips": 9}, who)
        app.cli("models", "rollback")
        app.settle()
        assert [app.score({}, who)["degraded"] for who in ("old", "new")] == [
            ["cache"],
            ["features"],
        ]
        assert app.score({"age": 1}, "old")["degraded"] == []


@pytest.mark.parametrize("odd", ["a/b", "line\nbreak", "50%", "?#", "é", "x/features"])
def test_an_id_is_trimmed_and_the_same_in_a_path_and_a_body(app, odd):
    who = merchant() + odd
    put = app.http.put(f"/merchants/{quote(f' {who} ')}/features", json={"features": ORDINARY})
    answer = app.score({}, f"{who}\u00a0")
    assert (put.json()["merchant_id"], answer["merchant_id"]) == (who, who)
    assert answer["features"]["cached"] == 9


@pytest.mark.parametrize("names", [list(reversed(ORDINARY)), ["volume", "mcc", "label"]])
def test_a_table_scores_as_named_rows_do(app, names):
    rows = merchants(40, 4, seed=5).select(names)
    items = [{"merchant_id": merchant(), "features": row} for row in rows.iter_rows()]
    items[3]["features"] = items[3]["features"][1:]
    items[4]["features"] = ["much"] * len(names)
    answers = app.http.post("/score/batch", json={"columns": names, "items": items}).json()["items"]
    assert [answers.pop(3)["status"] for _ in range(2)] == [422, 422]
    expected = [app.score(row)["score"] for row in rows.iter_rows(named=True)]
    assert [a["score"] for a in answers] == pytest.approx(expected[:3] + expected[5:], abs=1e-5)


@pytest.mark.parametrize("columns", [["volme"], ["age", "age"], "age", [1]])
def test_bad_columns_refuse_the_table(app, columns):
    items = [{"merchant_id": "m", "features": [1] * len(columns)}]
    assert (
        app.http.post("/score/batch", json={"columns": columns, "items": items}).status_code == 422
    )


@pytest.mark.parametrize(("route", "mib"), [("/score", 2), ("/labels", 2), ("/score/batch", 17)])
def test_an_oversized_body_gets_a_problem_under_any_server(app, route, mib):
    assert app.http.post(route, content=b" " * mib * 2**20).json()["status"] == 413
