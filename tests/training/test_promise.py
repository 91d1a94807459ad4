from types import SimpleNamespace

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from periscore.inference.manifest import Feature
from periscore.progress import silent
from periscore_training.bundling.alert_curve import fit_alert_curve
from periscore_training.bundling.unseen import UnseenFrauds
from periscore_training.bundling.validation import validate
from periscore_training.data.dataset import Rows
from periscore_training.data.months import Months
from periscore_training.detectors.choice import Detector
from periscore_training.detectors.gaps import Guarded
from periscore_training.promise import Promise
from tests.support.bundles import linear_bundle


def rows_of(merchants, days=1, values=None, weight=None):
    merchant, day = np.divmod(np.arange(merchants * days), days)
    no = np.zeros(len(day), bool)
    values = np.zeros((len(day), 1), np.float32) if values is None else np.float32(values)
    weight = np.ones(len(day)) if weight is None else np.float64(weight)
    return Rows(values, no, no, merchant, day.astype(float), weight, dated=True)


def with_curve(days):
    rows = rows_of(10_000, days)
    p_values = np.random.default_rng(0).random(len(rows))
    curve = fit_alert_curve(Months(rows), p_values, np.empty(0), 0)
    return linear_bundle(["x"], {}, alert_curve=curve.model_dump()).manifest


MANIFEST = with_curve(45)


@pytest.mark.parametrize("manifest", [MANIFEST, with_curve(10)])
def test_thirty_independent_chances_alert_as_many_merchants_as_they_should(manifest):
    assert manifest.alert_rate_for(0.002) == pytest.approx(1 - 0.998**30, rel=0.15)


@given(st.floats(1e-6, 0.5))
def test_the_two_rates_convert_to_each_other(rate):
    assert MANIFEST.alert_rate_for(MANIFEST.fpr_for(rate)) == pytest.approx(rate)


def test_a_bundle_without_dates_or_labels_does_not_guess():
    manifest = linear_bundle(["x"], {}).manifest
    assert {manifest.fpr_for(0.02), manifest.alert_rate_for(0.01), manifest.recall_at(0.01)} == {
        None
    }


def test_expected_recall_honours_sampling_weights():
    frauds = UnseenFrauds(rows_of(2, weight=[1, 9]), np.array([0.001, 0.2]))
    checked = validate(rows_of(50), np.zeros(50, bool), frauds, 0.01, None)
    manifest = MANIFEST.model_copy(update={"validation": checked})
    assert checked.recall.value == manifest.recall_at(0.01) == pytest.approx(0.1)
    assert manifest.recall_at(0.2) == 1


class LiftedByGaps(Detector):
    def forward(self, raw):
        return raw.nan_to_num().amax(1).maximum(2 * raw.isnan().float().mean(1))


def test_the_gap_correction_honours_sampling_weights():
    """The kept flagged rows, whose scores gaps cannot lift, are half the sample and 0.1% of rows."""
    values = np.zeros((2000, 20))
    values[:1000, 0] = 50
    sample = rows_of(2000, values=values, weight=np.repeat([1, 1000], 1000))
    split = SimpleNamespace(calibration=sample, promise=Promise())
    features = [Feature(name=f"x{i}", kind="number") for i in range(20)]
    run = SimpleNamespace(split=split, features=features, rng=torch.Generator(), report=silent)
    half_missing = torch.tensor([[torch.nan, 0.0] * 10])
    assert float(Guarded(LiftedByGaps(), run)(half_missing)) < 0
