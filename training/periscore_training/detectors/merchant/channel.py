"""Putting unlike scores on one scale: how rarely an ordinary merchant reaches them in a month."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from periscore_training.data.dataset import Rows
from periscore_training.data.months import Months
from periscore_training.detectors.merchant.evenness import Discount, Scored, discounts
from periscore_training.detectors.merchant.groups import Group, Membership
from periscore_training.nn.layers import in_chunks
from periscore_training.promise import Promise

# A tail's pace is taken from at least this many merchant-months, and its place from this many.
PACE_CASES, PLACE_CASES = 30, 5
LEAST_SCALE, MAX_TAIL = 0.05, 0.5
# A rate for daily rows alerts about this many times as large a share of merchants in a month.
CHANCES_A_MONTH = 8


def tail_share(wanted: float, least_cases: int, cases: int) -> float:
    return min(max(wanted, least_cases / cases), MAX_TAIL)


class Evidence(NamedTuple):
    """A score and its share of the false alerts, which must not pile up in any of `groups`.

    `samples` are ordinary rows on which the score is as it will be on new ones.
    """

    score: nn.Module
    share: float
    samples: Sequence[Rows]
    groups: Sequence[Group] = ()


class Channel(nn.Module):
    """A score as minus the logarithm of the alert rate at which its share of that would flag it.

    That is right at the promised rate, and falls off exponentially from there. A median sets the
    pace, so that a few hidden frauds among the ordinary rows change little.
    """

    def __init__(self, evidence: Evidence, promise: Promise) -> None:
        super().__init__()
        self.score = evidence.score.cpu()
        rate = evidence.share * promise.rate * (1 if promise.per_merchant else CHANCES_A_MONTH)
        rate = min(rate, MAX_TAIL)
        membership, samples = Membership(evidence.groups), []
        for rows in evidence.samples:
            raw = torch.from_numpy(rows.values)
            samples.append(
                Scored(Months(rows), in_chunks(self.score, raw).numpy(), membership(raw).numpy())
            )
        amounts = discounts(samples, rate)
        self.discount = Discount(membership, amounts) if amounts.any() else None
        peaks = np.concatenate([sample.peaks(amounts) for sample in samples])
        wide, narrow = (tail_share(rate, least, len(peaks)) for least in (PACE_CASES, PLACE_CASES))
        start, middle, place = np.quantile(peaks, [1 - wide, 1 - wide / 2, 1 - narrow]).tolist()
        self.slope: float = 1 / max((middle - start) / math.log(2), LEAST_SCALE)
        self.offset: float = math.log(evidence.share / narrow) - place * self.slope
        self.threshold = math.log(evidence.share / rate)

    def rescaled(self, scores: Tensor, raw: Tensor) -> Tensor:
        """A discount limits how many are alerted. It fades past the threshold, so that they rank high."""
        scores = scores * self.slope + self.offset
        if not self.discount:
            return scores
        lowered: Tensor = scores - self.discount(raw) * self.slope
        return (lowered + (lowered - self.threshold).relu()).minimum(scores)

    def forward(self, raw: Tensor) -> Tensor:
        return self.rescaled(self.score(raw), raw)
