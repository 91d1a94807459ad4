from dataclasses import replace

import lightgbm
import numpy as np
import pytest
import torch

from periscore.inference.graph import Graph
from periscore.inference.manifest import Feature
from periscore_training.blanking import blanked
from periscore_training.bundling.onnx_graph import ExportError, check_export, export_detector
from periscore_training.detectors.auto.forest import Forest, is_mostly_numbers, train_forest
from periscore_training.detectors.auto.suspects import trusted
from periscore_training.detectors.auto.tree_columns import TreeColumns
from periscore_training.evaluation.metrics import average_precision
from periscore_training.nn.encoding import Encoder
from tests.support.models import QUICK, prepare_quickly
from tests.support.rows import merchants

pytestmark = pytest.mark.slow


def exported(forest, features):
    return Graph(export_detector(forest, features).SerializeToString())


def forest_of(run, settings):
    return train_forest(run, torch.zeros(len(run.ordinary), 5), settings, 0)


@pytest.mark.parametrize("settings", [QUICK.auto.forest, QUICK.auto.smooth_forest])
def test_the_graph_takes_the_branches_that_lightgbm_takes_in_any_batch(run, settings):
    forest = forest_of(run, replace(settings, rounds=15))
    rows = np.vstack([run.split.calibration.values[:500], run.split.frauds.values])
    rows = np.vstack([rows, blanked(rows, 0.4, np.random.default_rng(0))])
    graph, expected = exported(forest, rows.shape[1]), forest(torch.from_numpy(rows)).numpy()
    assert graph(rows) == pytest.approx(expected, abs=1e-5)
    assert np.concatenate([graph(row[None]) for row in rows]) == pytest.approx(expected, abs=1e-5)
    with pytest.raises(ExportError, match="differs from the trained model"):
        check_export(graph, lambda raw: forest(raw) + 0.1, rows)


@pytest.mark.parametrize("missing_is_fraud", [False, True])
@pytest.mark.parametrize("common", [0, 1])
def test_a_missing_category_keeps_its_leaf_where_chained_tests_have_equal_leaves(
    missing_is_fraud, common
):
    codes = np.repeat([common, 1 - common, 2, 3, 4, np.nan], [400, 200, 300, 300, 300, 50])
    rows = codes.astype(np.float32)[:, None]
    fraud = np.where(np.isnan(codes), missing_is_fraud, codes < 2)
    encoder = Encoder([Feature(name="trade", kind="category", categories=list("abcd"))], rows)
    columns = TreeColumns(encoder, torch.from_numpy(rows), 0)
    parameters = {"objective": "binary", "max_delta_step": 0.5, "num_threads": 1, "verbosity": -1}
    data = lightgbm.Dataset(columns.table(torch.from_numpy(rows)), fraud, params=parameters)
    forest = Forest([lightgbm.train(parameters, data, 3)], [0.0], columns)
    scores = exported(forest, 1)(rows)
    assert scores == pytest.approx(forest(torch.from_numpy(rows)).numpy(), abs=1e-6)
    assert scores[fraud].min() > scores[~fraud].max()


def test_a_slanted_border_between_few_numbers_is_learned():
    def table(rows, frauds, seed):
        rng, base = np.random.default_rng(seed), merchants(rows, frauds, seed).select("label")
        size, apart = rng.normal(size=len(base)), rng.normal(0, 0.05, len(base))
        return base.with_columns(a=size, b=size + apart + 0.25 * base["label"].to_numpy())

    run, test = prepare_quickly(table(2000, 30, 0)), table(2000, 60, 1)
    assert is_mostly_numbers(run)
    scores = forest_of(run, QUICK.auto.smooth_forest)(test.select("a", "b").to_torch().float())
    assert average_precision(test["label"].to_numpy() == 1, scores.numpy()) > 0.9


def test_a_table_of_categories_and_flags_is_not_mostly_numbers():
    assert not is_mostly_numbers(
        prepare_quickly(merchants(300, 10).select("online", "mcc", "volume", "label"))
    )


def test_each_member_leaves_out_its_own_top_suspects_and_none_by_default():
    suspicion = torch.stack([torch.arange(1000.0), -torch.arange(1000.0)], 1)
    assert trusted(suspicion, 0).all()
    left_out = (~trusted(suspicion, 0.004)).nonzero().tolist()
    assert left_out == [[0, 1], [1, 1], [998, 0], [999, 0]]


def test_a_model_without_trees_is_exported_in_silence(run, capfd):
    model = export_detector(run.imputer, len(run.features))
    assert [opset.domain for opset in model.opset_import] == [""]
    assert capfd.readouterr() == ("", "")
