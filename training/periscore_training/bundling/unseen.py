"""How each labelled fraud fares with a model, or a member of it, that never saw its merchant."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np
import torch
from torch import Tensor

from periscore.inference.values import Matrix
from periscore_training.bundling.calibration import Real, tail_shares
from periscore_training.data.dataset import Rows
from periscore_training.data.months import Months
from periscore_training.data.split import Split
from periscore_training.detectors.choice import Detector
from periscore_training.nn.layers import in_chunks

TOP_ROWS, LOWER_ROWS = 10_000, 10_000
QUANTILES = 100


@dataclass(frozen=True)
class UnseenFrauds:
    rows: Rows
    p_values: Real

    def lowest(self) -> Real:
        """Each merchant's lowest p-value."""
        return -Months(replace(self.rows, dated=False)).peaks(-self.p_values)

    def catching_p_values(self) -> list[float]:
        if not len(self.rows):
            return []
        weight = Months(replace(self.rows, dated=False)).first(self.rows.weight)
        levels = (np.arange(QUANTILES) + 0.5) / QUANTILES
        found = np.quantile(self.lowest(), levels, weights=weight, method="inverted_cdf")
        return [float(f"{p_value:.4g}") for p_value in found]

    def hours_to_alert(self, fpr: float) -> Real:
        """From each merchant's first fraud row to its first flagged one, or NaN if it has none."""
        merchants = Months(replace(self.rows, dated=False))
        day = np.nan_to_num(self.rows.day)
        flagged = np.where(self.p_values <= fpr, day, np.nan)
        hours: Real = 24 * (merchants.peaks(-day) - merchants.peaks(-flagged))
        return hours


def unseen_frauds(detector: Detector, split: Split, reference: Real) -> UnseenFrauds:
    """`reference` is the detector's score of each calibration row."""

    def scored(function: Callable[[Tensor], Tensor], values: Matrix) -> Real:
        return in_chunks(function, torch.from_numpy(values)).double().numpy()

    frauds, ordinary = split.every_fraud, split.calibration
    p_values = np.full(len(frauds), np.nan)
    if (own := split.fraud_is_held_out | (not detector.supervised)).any():
        p_values[own] = tail_shares(
            reference, ordinary.weight, scored(detector, frauds.values[own])
        )
    if len(frauds) and (scores := scored(detector.members, frauds.values)).shape[1] > 1:
        # The members agree roughly, so a few of the lower rows can stand for all of those.
        top, lower = np.split(np.argsort(-reference, kind="stable"), [TOP_ROWS])
        step = len(lower) // LOWER_ROWS + 1
        chosen = np.append(top, lower[::step])
        weight = np.append(ordinary.weight[top], step * ordinary.weight[lower[::step]])
        references = scored(detector.members, ordinary.values[chosen])
        for member in range(scores.shape[1]):
            own = split.every_fold == member
            p_values[own] = tail_shares(references[:, member], weight, scores[own, member])
    tested = ~np.isnan(p_values)
    return UnseenFrauds(frauds[tested], p_values[tested])
