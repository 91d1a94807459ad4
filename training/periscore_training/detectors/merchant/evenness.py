"""Keeping the false alerts from piling up on new, small or large merchants."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from periscore.inference.values import Matrix
from periscore_training.data.dataset import Rows
from periscore_training.data.months import Months
from periscore_training.detectors.merchant.groups import Membership

# A group may be alerted this many times as often as all merchants.
MOST_TIMES = 3
ROUNDS = 4


def allowed_alerts(months: int, rate: float) -> float:
    """A standard deviation below the limit, since few months may well understate the real rate."""
    limit = (months + 1) * min(MOST_TIMES * rate, 1)
    return max(limit - math.sqrt(limit), limit / 2)


def discounts(scores: Matrix, members: Matrix, months: Months, rate: float) -> Matrix:
    """For each group, by how much its scores must fall. That lowers the threshold, hence rounds."""
    found = np.zeros(members.shape[1], np.float32)
    peaks = months.peaks(np.where(members > 0, scores[:, None], np.nan))
    for _ in range(ROUNDS):
        threshold = np.quantile(months.peaks(scores - (members * found).max(1)), 1 - rate)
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

    def __init__(self, membership: Membership, honest: Rows, scores: Matrix, rate: float) -> None:
        super().__init__()
        self.membership = membership
        members = membership(torch.from_numpy(honest.values)).numpy()
        amounts = discounts(scores, members, Months(honest), rate)
        self.register_buffer("amounts", torch.from_numpy(amounts))

    def forward(self, raw: Tensor) -> Tensor:
        amounts: Tensor = self.membership(raw) * self.amounts
        return amounts.amax(1)
