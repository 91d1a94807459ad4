"""Merchants far beyond anything ordinary on some one measure. No label has a say in this."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from periscore.inference.manifest import Feature
from periscore_training.data.dataset import Rows
from periscore_training.data.measured import places
from periscore_training.data.months import Months
from periscore_training.detectors.merchant.channel import tail_share
from periscore_training.detectors.merchant.groups import Membership, levels, new_merchants, trades
from periscore_training.nn.layers import steady_log1p

WATCHED = (
    # These need no past, so they cover a merchant's first day.
    *("volume_1d", "max_ticket_1d", "txn_count_1d", "txn_count_1h", "dispute_count_7d"),
    *("declined_count_1h", "declined_count_24h", "small_declined_count_24h"),
    *("volume_1d_vs_past", "max_ticket_1d_vs_past", "txn_count_1d_vs_past"),
    *("decline_rate_24h_surprise", "refund_rate_24h_surprise", "avg_ticket_24h_surprise"),
)
# A measure's bound is passed in this share of ordinary merchant-months, and in at least this many.
BEYOND_BOUND, BOUND_CASES = 0.01, 20
# A new merchant has no record to speak for it, and no past to be compared with.
NEW_MERCHANTS_BOUND = 0.5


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
        self.register_buffer("levels", torch.from_numpy(levels(peaks, members > 0, np.median)))
        level = 1 - tail_share(BEYOND_BOUND, BOUND_CASES, len(peaks))
        bounds = np.quantile(peaks - members @ self.levels.numpy(), level, axis=0)
        self.register_buffer("bounds", torch.from_numpy(bounds).float())
        self.levels[len(trades(features)) :] += math.log(NEW_MERCHANTS_BOUND)

    def _sizes(self, raw: Tensor) -> Tensor:
        values = raw.index_select(1, self.watched)
        return steady_log1p(values.masked_fill(values.isnan(), 0.0).relu())

    def forward(self, raw: Tensor) -> Tensor:
        bounds = torch.addmm(self.bounds, self.membership(raw), self.levels)
        return (self._sizes(raw) - bounds).amax(1)
