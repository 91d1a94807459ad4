"""Keeping the false-positive promise when features are missing.

Doubt alone lifts some ordinary rows over the threshold. A row's score is therefore lowered by as
much as its kind of gaps would lift the threshold's quantile of ordinary rows.
"""

import torch
from torch import Tensor

from periscore_training.detectors.choice import Detector
from periscore_training.detectors.run import TrainingRun
from periscore_training.nn.encoding import missing_share
from periscore_training.nn.layers import Polyline, in_chunks
from periscore_training.nn.sampling import draw, uniform

BLANKED_SHARES = (0.1, 0.2, 0.35, 0.5, 0.7, 0.9)
ROWS = 10_000
# The quantile must have enough rows beyond it to be steady.
MIN_TAIL = 0.002


class Guarded(Detector):
    def __init__(self, detector: Detector, run: TrainingRun, fpr: float) -> None:
        super().__init__()
        self.detector, self.supervised = detector, detector.supervised
        rows, level = draw(run.calibration, ROWS, run.rng), 1 - max(fpr, MIN_TAIL)
        lots = uniform(run.rng, *rows.shape)
        gaps, thresholds = [], []
        for i, rate in enumerate((0, *BLANKED_SHARES)):
            run.report("Trying missing fields", i, len(BLANKED_SHARES) + 1)
            blanked = rows.masked_fill(lots < rate, torch.nan)
            gaps.append(missing_share(blanked).mean())
            thresholds.append(in_chunks(detector, blanked).quantile(level))
        lift = torch.stack(thresholds) - thresholds[0]
        self.lift = Polyline(torch.stack(gaps), lift.clamp_min(0))

    def members(self, raw: Tensor) -> Tensor:
        lift: Tensor = self.lift(missing_share(raw))
        return self.detector.members(raw) - lift[:, None]

    def forward(self, raw: Tensor) -> Tensor:
        score: Tensor = self.detector(raw) - self.lift(missing_share(raw))
        return score
