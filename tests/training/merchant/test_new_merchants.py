"""A merchant with no past can score as high as one that has."""

import numpy as np
import pytest
import torch

from periscore.inference.manifest import Feature
from periscore_training.detectors.merchant.detector import Learned
from periscore_training.detectors.merchant.norms import STRETCH, Norms
from periscore_training.detectors.merchant.settings import MerchantSettings
from periscore_training.detectors.merchant.surprises import Change, Surprises

NAMES = ["decline_rate_7d_surprise", "decline_rate_7d", "txn_count_7d", "night_share_7d_surprise"]
FEATURES = [
    *(Feature(name=name, kind="number") for name in NAMES),
    Feature(name="mcc", kind="category", categories=["grocer", "games"]),
]
GROCER, GAMES, NAN = 0, 1, float("nan")


def ordinary(count=20_000):
    rng = np.random.default_rng(0)
    trade, payments = rng.integers(2, size=count), rng.integers(3, 300, count)
    habit = np.where(trade == GAMES, 0.3, 0.1) * rng.uniform(0.6, 1.4, count)
    declined = rng.binomial(payments, habit) / payments
    surprises = rng.normal(size=(2, count))
    return torch.tensor(np.array([surprises[0], declined, payments, surprises[1], trade]).T).float()


@pytest.fixture(scope="module")
def change():
    surprises = Surprises(FEATURES)
    return Change(surprises, Norms(FEATURES, surprises.features, ordinary()))


def new(declined, payments, trade):
    return torch.tensor([[NAN, declined, payments, NAN, trade]])


def test_distances_from_the_norms_are_standard_and_zero_where_a_column_is_lacking(change):
    declines, nights = (change.norms(ordinary()) / STRETCH).T
    assert (declines.mean(), declines.std()) == pytest.approx((0, 1), abs=0.15)
    assert not nights.any()


def test_a_new_merchant_is_measured_from_its_trade_by_how_much_it_has_shown(change):
    telling = change(new(0.3, 200, GROCER))
    assert telling > 3 * change(new(1 / 3, 3, GROCER))
    assert telling > 100 * change(new(0.3, 200, GAMES))


def test_a_merchant_with_a_past_is_measured_from_that_alone(change):
    assert change(torch.tensor([[0, 0.3, 200, NAN, GROCER]])) == 0


def test_the_labels_alone_judge_a_new_merchant_on_the_scale_of_the_others(change):
    learned = Learned(
        lambda raw: torch.full([len(raw)], 8.0),
        lambda raw: torch.where(raw[:, :1].isnan(), -3.0, 8.0),
        change,
        MerchantSettings(),
    )
    first_day, established = learned(torch.cat([new(0.1, 9, GROCER), ordinary(1)]))
    assert first_day == 8 > established > 6
