import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import norm

from periscore.inference.graph import Graph
from periscore_training.bundling.calibration import fit_curve, tail_shares
from periscore_training.bundling.onnx_graph import (
    ExportError,
    check_export,
    export_detector,
    with_calibration,
)
from periscore_training.evaluation.metrics import share


class FirstColumn(torch.nn.Module):
    def forward(self, rows):
        return rows[:, 0] * 1.0


@pytest.fixture(scope="module")
def identity():
    return export_detector(FirstColumn(), 1)


def calibrated(identity, reference, weight=None, frauds=None, hidden=0):
    reference = np.float32(reference).astype(float)
    weight = np.ones(len(reference)) if weight is None else weight
    shares = None if frauds is None else tail_shares(reference, weight, frauds)
    graph = Graph(with_calibration(identity, fit_curve(reference, weight, shares, hidden)))
    return lambda raw: graph(np.float32(raw)[:, None]).astype(float)


@given(st.integers(0, 1000), st.sampled_from([50, 5000]), st.sampled_from([0, 1, 4]))
def test_p_values_are_tail_shares_with_ties_and_keep_rising(identity, seed, rows, digits):
    reference = np.random.default_rng(seed).lognormal(1, 1, rows).round(digits)
    score = calibrated(identity, reference)
    exact = (1 + (reference >= reference[:, None]).sum(1)) / (rows + 1)
    assert norm.sf(score(reference)) == pytest.approx(exact, rel=0.06, abs=1.5 / rows)
    assert (np.diff(score(np.linspace(reference.min(), reference.max() * 3, 200))) > 0).all()


def test_rows_that_all_tie_flag_nothing_like_them(identity):
    score = calibrated(identity, np.zeros(500))(np.array([0, 1e-6, 1000]))
    assert score[0] <= score[1] < 0 < score[2]


def test_sampling_weights_restore_the_population(identity):
    rng = np.random.default_rng(0)
    population = rng.normal(size=200_000)
    chance = np.where(population > 1.5, 1, 0.01)
    kept = rng.random(len(population)) < chance
    assert calibrated(identity, population[kept], 1 / chance[kept])([2.326])[0] == pytest.approx(
        2.326, abs=0.05
    )


def test_a_known_share_of_hidden_fraud_is_taken_out(identity):
    rng = np.random.default_rng(0)
    pool, frauds = np.append(rng.normal(size=49_000), rng.normal(4, 1, 1000)), rng.normal(4, 1, 500)
    assert calibrated(identity, pool)([2.326])[0] < 2
    assert calibrated(identity, pool, frauds=frauds, hidden=0.02)([2.326])[0] == pytest.approx(
        2.326, abs=0.08
    )


def test_a_graph_that_is_right_at_only_some_batch_sizes_is_refused():
    rows = np.float32(np.arange(100))[:, None]
    check_export(lambda batch: batch[:, 0], FirstColumn(), rows)
    with pytest.raises(ExportError, match="in batches of 7"):
        check_export(lambda batch: batch[:, 0] + (len(batch) > 2), FirstColumn(), rows)


def test_an_interval_counts_a_merchant_once_however_many_rows_it_has():
    hit = np.arange(20) < 10
    once, repeated = share(hit, np.arange(20)), share(hit.repeat(30), np.arange(20).repeat(30))
    assert repeated.model_dump() == pytest.approx(once.model_dump())
