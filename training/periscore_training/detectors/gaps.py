"""Keeping the false-positive promise when features are missing.

Doubt alone lifts some ordinary rows over the threshold. A row's score is therefore lowered by as
much as its kind of gaps would lift the threshold's quantile of ordinary rows.
"""

import numpy as np
import torch
from torch import Tensor

from periscore_training.blanking import blanked
from periscore_training.data.measured import is_measured
from periscore_training.detectors.choice import Detector
from periscore_training.detectors.run import TrainingRun
from periscore_training.nn.layers import Polyline, in_chunks

BLANKED_SHARES = (0.1, 0.2, 0.35, 0.5, 0.7, 0.9)
# A small table's rows are each tried with more than one set of gaps.
ROWS, COPIES = 10_000, 2
# The quantile must have enough rows beyond it to be steady.
MIN_TAIL = 0.002
RARELY_MISSING = 0.001


class Guarded(Detector):
    counted: Tensor

    def __init__(self, detector: Detector, run: TrainingRun) -> None:
        super().__init__()
        self.detector, self.supervised = detector, detector.supervised
        sample, promise = run.split.calibration, run.split.promise
        sample = sample[np.tile(np.arange(min(len(sample), ROWS)), COPIES)[:ROWS]]
        level = 1 - (MIN_TAIL if promise.per_merchant else max(promise.rate, MIN_TAIL))
        counted = np.ones(len(run.features), bool)
        if is_measured(run.features):
            # A measure is missing where a merchant is new or quiet, which is evidence and no doubt.
            gaps_seen = np.isnan(run.split.ordinary.values[:ROWS]).mean(axis=0)
            counted = gaps_seen <= max(gaps_seen.min(), RARELY_MISSING)
        shares = torch.from_numpy(counted / counted.sum()).float()
        self.register_buffer("counted", shares.to(run.rng.device))
        gaps, thresholds = [], []
        for i, rate in enumerate((0, *BLANKED_SHARES)):
            run.report("Trying missing fields", i, len(BLANKED_SHARES) + 1)
            # The same lots at every rate, so that each set of gaps holds the one before.
            lots = np.random.default_rng(run.rng.initial_seed())
            gappy = torch.from_numpy(blanked(sample.values, rate, lots)).to(run.rng.device)
            gaps.append(np.average(self._gaps(gappy).cpu().numpy(), weights=sample.weight))
            scores = in_chunks(detector, gappy).cpu().numpy()
            thresholds.append(
                np.quantile(scores, level, weights=sample.weight, method="inverted_cdf")
            )
        lift = np.maximum(np.array(thresholds) - thresholds[0], 0)
        self.lift = Polyline(*torch.tensor(np.array([gaps, lift])).to(self.counted))

    def _gaps(self, raw: Tensor) -> Tensor:
        return (raw.isnan().float() * self.counted).sum(1)

    def members(self, raw: Tensor) -> Tensor:
        lift: Tensor = self.lift(self._gaps(raw))
        return self.detector.members(raw) - lift[:, None]

    def forward(self, raw: Tensor) -> Tensor:
        score: Tensor = self.detector(raw) - self.lift(self._gaps(raw))
        return score
