"""Keeping the false alerts from piling up on new, small or large merchants."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from periscore.inference.values import Matrix
from periscore_training.data.months import Months
from periscore_training.detectors.merchant.groups import Membership

# A group may be alerted this many times as often as all merchants.
MOST_TIMES = 3
ROUNDS = 4


def allowed_alerts(months: int, rate: float) -> float:
    """A standard deviation below the limit, since few months may well understate the real rate."""
    limit = (months + 1) * min(MOST_TIMES * rate, 1)
    return max(limit - math.sqrt(limit), limit / 2)


class Scored(NamedTuple):
    """A sample of ordinary rows. `members` has a 1 for each group that a row is in."""

    months: Months
    scores: Matrix
    members: Matrix

    def group_peaks(self) -> Matrix:
        return self.months.peaks(np.where(self.members > 0, self.scores[:, None], np.nan))

    def peaks(self, discounts: Matrix) -> Matrix:
        return self.months.peaks(self.scores - (self.members * discounts).max(1))


def discounts(samples: Sequence[Scored], rate: float) -> Matrix:
    """For each group, by how much its scores must fall. That lowers the threshold, hence rounds."""
    peaks = np.concatenate([sample.group_peaks() for sample in samples])
    found = np.zeros(peaks.shape[1], np.float32)
    for _ in range(ROUNDS):
        everyone = np.concatenate([sample.peaks(found) for sample in samples])
        threshold = np.quantile(everyone, 1 - rate)
        for group, own in enumerate(peaks.T):
            known = own[~np.isnan(own)]
            if (allowed := allowed_alerts(len(known), rate)) >= 1:
                # Of the ways to take a quantile, this one is passed as often as it says.
                highest = np.quantile(known, 1 - allowed / (len(known) + 1), method="weibull")
                found[group] = max(highest - threshold, 0)
    return found


class Discount(nn.Module):
    """What a row's score loses for the group of its merchant."""

    amounts: Tensor

    def __init__(self, membership: Membership, amounts: Matrix) -> None:
        super().__init__()
        self.membership = membership
        self.register_buffer("amounts", torch.from_numpy(amounts))

    def forward(self, raw: Tensor) -> Tensor:
        amounts: Tensor = self.membership(raw) * self.amounts
        return amounts.amax(1)
