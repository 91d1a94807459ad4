"""Putting unlike scores on one scale: how rarely an ordinary merchant reaches them in a month."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from periscore.inference.values import Matrix

# A tail's pace is taken from at least this many merchant-months, and its place from this many.
PACE_CASES, PLACE_CASES = 30, 5


class Rarity(nn.Module):
    """For each column, minus the logarithm of the share of merchant-months that exceed a value.

    It is right where `share` of the `peaks` lie above, and falls off exponentially from there. A
    median sets the pace, so that a few hidden frauds among the peaks change little.
    """

    slope: Tensor
    offset: Tensor

    def __init__(self, peaks: Matrix, share: float, least_scale: float) -> None:
        super().__init__()
        wide, narrow = (min(max(share, n / len(peaks)), 0.5) for n in (PACE_CASES, PLACE_CASES))
        start, middle, place = np.quantile(peaks, [1 - wide, 1 - wide / 2, 1 - narrow], axis=0)
        slope = 1 / np.maximum((middle - start) / math.log(2), least_scale)
        self.register_buffer("slope", torch.tensor(slope).float())
        self.register_buffer("offset", torch.tensor(-math.log(narrow) - place * slope).float())

    def forward(self, values: Tensor) -> Tensor:
        return values * self.slope + self.offset
