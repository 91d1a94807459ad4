"""Putting unlike scores on one scale: how rarely an ordinary merchant reaches them in a month."""

import math

import numpy as np
import torch
from torch import Tensor, nn

from periscore_training.data.dataset import Rows
from periscore_training.data.months import Months
from periscore_training.detectors.run import TrainingRun
from periscore_training.nn.layers import in_chunks

# A tail's pace is taken from at least this many merchant-months, and its place from this many.
PACE_CASES, PLACE_CASES = 30, 5
LEAST_SCALE = 0.05
# A rate for daily rows alerts about this many times as large a share of merchants in a month.
CHANCES_A_MONTH = 8


def tail_share(wanted: float, least_cases: int, cases: int) -> float:
    return min(max(wanted, least_cases / cases), 0.5)


class Channel(nn.Module):
    """A score as minus the logarithm of the alert rate at which its `share` of that would flag it.

    That is right at the promised rate, and falls off exponentially from there. A median sets the
    pace, so that a few hidden frauds among the ordinary `samples` change little.
    """

    def __init__(
        self, score: nn.Module, share: float, samples: list[Rows], run: TrainingRun
    ) -> None:
        super().__init__()
        self.score, promise = score.to(run.rng.device), run.split.promise
        peaks = np.concatenate([self._peaks(rows, run.rng.device) for rows in samples])
        rate = share * promise.rate * (1 if promise.per_merchant else CHANCES_A_MONTH)
        wide, narrow = (tail_share(rate, least, len(peaks)) for least in (PACE_CASES, PLACE_CASES))
        start, middle, place = np.quantile(peaks, [1 - wide, 1 - wide / 2, 1 - narrow]).tolist()
        self.slope: float = 1 / max((middle - start) / math.log(2), LEAST_SCALE)
        self.offset: float = math.log(share / narrow) - place * self.slope

    def _peaks(self, rows: Rows, device: torch.device) -> np.typing.NDArray[np.float32]:
        scores = in_chunks(self.score, torch.from_numpy(rows.values).to(device))
        return Months(rows).peaks(scores.cpu().numpy())

    def rescaled(self, scores: Tensor) -> Tensor:
        return scores * self.slope + self.offset

    def forward(self, raw: Tensor) -> Tensor:
        return self.rescaled(self.score(raw))
