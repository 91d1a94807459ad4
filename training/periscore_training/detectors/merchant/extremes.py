"""Merchants far beyond anything ordinary on some one measure. No label has a say in this."""

from collections.abc import Sequence

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from periscore.inference.manifest import Feature
from periscore.inference.values import Matrix
from periscore_training.data.dataset import Rows
from periscore_training.data.measured import places
from periscore_training.data.months import Months
from periscore_training.detectors.merchant.channel import tail_share
from periscore_training.detectors.merchant.groups import Membership, new_merchants, trades

WATCHED = (
    # These need no past, so they cover a merchant's first day.
    *("volume_1d", "max_ticket_1d", "txn_count_1d", "txn_count_1h", "dispute_count_7d"),
    *("declined_count_1h", "declined_count_24h", "small_declined_count_24h"),
    *("volume_1d_vs_past", "max_ticket_1d_vs_past", "txn_count_1d_vs_past"),
    *("decline_rate_24h_surprise", "refund_rate_24h_surprise", "avg_ticket_24h_surprise"),
)
# A measure's bound is passed in this share of ordinary merchant-months, and in at least this many.
BEYOND_BOUND, BOUND_CASES = 0.01, 20
# A group of this many merchant-months gets half of its own level, and half of everyone's.
HALF_TRUST = 10


def levels(peaks: Matrix, groups: NDArray[np.bool_]) -> Matrix:
    """How far each group's median lies from that of all. Groups are taken out one after another."""
    rest, found = peaks - np.median(peaks, axis=0), np.zeros((groups.shape[1], peaks.shape[1]))
    for group, own in enumerate(groups.T):
        if count := own.sum():
            found[group] = np.median(rest[own], axis=0) * count / (count + HALF_TRUST)
            rest[own] -= found[group]
    return found.astype(np.float32)


class Extremes(nn.Module):
    """The logarithm of the most times by which a measure passes its bound for the trade and age."""

    watched: Tensor
    levels: Tensor
    bounds: Tensor

    def __init__(self, features: Sequence[Feature], ordinary: Rows) -> None:
        super().__init__()
        self.membership = Membership([*trades(features), *new_merchants(features)])
        self.register_buffer("watched", torch.tensor(places(features, WATCHED)))
        raw, months = torch.from_numpy(ordinary.values), Months(ordinary)
        peaks = months.peaks(self._sizes(raw).numpy())
        members = months.peaks(self.membership(raw).numpy())
        self.register_buffer("levels", torch.from_numpy(levels(peaks, members > 0)))
        level = 1 - tail_share(BEYOND_BOUND, BOUND_CASES, len(peaks))
        bounds = np.quantile(peaks - members @ self.levels.numpy(), level, axis=0)
        self.register_buffer("bounds", torch.from_numpy(bounds).float())

    def _sizes(self, raw: Tensor) -> Tensor:
        values = raw.index_select(1, self.watched)
        # onnxruntime's float32 logarithm rounds by a row's position.
        return values.masked_fill(values.isnan(), 0.0).relu().double().log1p().float()

    def forward(self, raw: Tensor) -> Tensor:
        bounds = torch.addmm(self.bounds, self.membership(raw), self.levels)
        return (self._sizes(raw) - bounds).amax(1)
