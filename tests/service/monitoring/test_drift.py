import numpy as np
import polars as pl
import pytest

from periscore.inference.frames import match, to_matrix
from periscore.monitoring.drift import bin_counts, drifts, edge_table, references
from tests.support.rows import merchants
from tests.support.servers import eventually
from tests.support.service import Service


def psi(model, rows):
    matrix = to_matrix(
        rows, model.columns, match(model.columns.names, rows.columns, allow_absent=False)
    )
    table = np.column_stack([matrix, model.scores(matrix).score.astype(np.float32)])
    counts = bin_counts(edge_table([h.edges for h in references(model.manifest)]), table)
    return {drift.name: drift.psi for drift in drifts(model.manifest, counts)}


@pytest.mark.parametrize("rows", [600, 50_000])
def test_drift_is_an_effect_size_whatever_the_sample(model, rows):
    same = merchants(rows, 0, seed=9)
    assert max(psi(model, same).values()) < 0.1
    moved = psi(
        model, same.with_columns(pl.col("volume") * 3, age=None, online=False, mcc=pl.lit("new"))
    )
    assert {name for name, value in moved.items() if value > 0.25} - {"score"} == {
        "volume",
        "age",
        "online",
        "mcc",
    }


def test_too_few_rows_give_no_figure(model):
    assert set(psi(model, merchants(100, 0)).values()) == {None}


def test_traffic_figures_add_up_over_workers_and_restarts(bundle, stores, tmp_path):
    rows = merchants(1200, 0, seed=9).with_columns(
        volume=pl.when(pl.int_range(1200) >= 300).then("volume")
    )
    flagged = 0
    with Service(tmp_path, bundle, workers=2, **stores) as service:
        for half in rows.iter_slices(600):
            for part in half.iter_slices(100):
                items = [
                    {"merchant_id": row["merchant_id"], "features": row} for row in part.to_dicts()
                ]
                answers = service.http.post(
                    "/score/batch", json={"items": items}, headers={"connection": "close"}
                )
                flagged += sum(answer["flagged"] for answer in answers.json()["items"])
            service.stop()
            service.start()
        eventually(lambda: service.metric("flag_rate") == pytest.approx(flagged / 1200))
        assert service.metric("feature_missing_share", feature="volume") == 0.25
        assert service.metric("feature_psi", feature="volume") > 0.25 > service.metric("score_psi")
