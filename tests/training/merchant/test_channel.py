import math

import numpy as np
import pytest
import torch

from periscore_training.data.dataset import Rows
from periscore_training.detectors.merchant.channel import Channel, Evidence
from periscore_training.detectors.merchant.groups import Group
from periscore_training.promise import Promise

PROMISE, MERCHANTS = Promise(0.02, per_merchant=True), 50_000
NEW = Group(1, 0.5, 1.5)


class FirstColumn(torch.nn.Module):
    def forward(self, raw):
        return raw[:, 0]


def honest(seed, lift_of_new=0.0):
    """A tenth of them are new."""
    new, no = np.arange(MERCHANTS) % 10 == 0, np.zeros(MERCHANTS, bool)
    score = np.random.default_rng(seed).normal(size=MERCHANTS) + lift_of_new * new
    values = np.float32(np.column_stack([score, new]))
    return Rows(values, no, no, np.arange(MERCHANTS), np.zeros(MERCHANTS), np.ones(MERCHANTS))


def alerted(channel, rows):
    return channel(torch.from_numpy(rows.values)).numpy() > -math.log(PROMISE.rate)


@pytest.mark.parametrize("share", [0.1, 0.9])
def test_a_channel_raises_its_share_of_the_promised_alerts(share):
    channel = Channel(Evidence(FirstColumn(), share, [honest(0)], [NEW]), PROMISE)
    assert alerted(channel, honest(1)).mean() == pytest.approx(share * PROMISE.rate, rel=0.25)
    assert channel.discount is None


def test_false_alerts_do_not_pile_up_on_new_merchants():
    earlier, later = honest(0, lift_of_new=2), honest(1, lift_of_new=2)
    uneven, even = (
        alerted(Channel(Evidence(FirstColumn(), 1, [earlier], groups), PROMISE), later)
        for groups in ([], [NEW])
    )
    assert uneven[::10].mean() > 0.15
    assert 0.04 < even[::10].mean() < 0.07
    assert even.mean() == pytest.approx(PROMISE.rate, rel=0.15)


def test_far_past_the_threshold_a_new_merchant_ranks_with_the_others():
    channel = Channel(Evidence(FirstColumn(), 1, [honest(0, lift_of_new=2)], [NEW]), PROMISE)
    scores = torch.linspace(0, 10, 200)
    old, new = (channel(torch.stack([scores, 0 * scores + flag], 1)) for flag in (0, 1))
    assert (new.diff() > 0).all()
    assert new[0] < old[0]
    assert new[-1] == old[-1]
