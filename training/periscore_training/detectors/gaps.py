"""Keeping the false-positive promise when features are missing.

Doubt alone lifts some ordinary rows over the threshold. A row's score is therefore lowered by as
much as its kind of gaps would lift the threshold's quantile of ordinary rows.
"""

import numpy as np
import torch
from torch import Tensor

from periscore_training.blanking import blanked
from periscore_training.detectors.choice import Detector
from periscore_training.detectors.run import TrainingRun
from periscore_training.nn.encoding import missing_share
from periscore_training.nn.layers import Polyline, in_chunks

BLANKED_SHARES = (0.1, 0.2, 0.35, 0.5, 0.7, 0.9)
# A small table's rows are each tried with more than one set of gaps.
ROWS, COPIES = 10_000, 2
# The quantile must have enough rows beyond it to be steady.
MIN_TAIL = 0.002


class Guarded(Detector):
    def __init__(self, detector: Detector, run: TrainingRun, fpr: float) -> None:
        super().__init__()
        self.detector, self.supervised = detector, detector.supervised
        rows = np.tile(run.split.calibration.values[:ROWS], (COPIES, 1))[:ROWS]
        level = 1 - max(fpr, MIN_TAIL)
        gaps, thresholds = [], []
        for i, rate in enumerate((0, *BLANKED_SHARES)):
            run.report("Trying missing fields", i, len(BLANKED_SHARES) + 1)
            # The same lots at every rate, so that each set of gaps holds the one before.
            lots = np.random.default_rng(run.rng.initial_seed())
            gappy = torch.from_numpy(blanked(rows, rate, lots)).to(run.rng.device)
            gaps.append(missing_share(gappy).mean())
            thresholds.append(in_chunks(detector, gappy).quantile(level))
        lift = torch.stack(thresholds) - thresholds[0]
        self.lift = Polyline(torch.stack(gaps), lift.clamp_min(0))

    def members(self, raw: Tensor) -> Tensor:
        lift: Tensor = self.lift(missing_share(raw))
        return self.detector.members(raw) - lift[:, None]

    def forward(self, raw: Tensor) -> Tensor:
        score: Tensor = self.detector(raw) - self.lift(missing_share(raw))
        return score
