"""Surprises for a merchant with no past: its distances from others of its trade and age."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from periscore.features import catalogue
from periscore.inference.manifest import Feature
from periscore_training.detectors.merchant.groups import Membership, levels, new_merchants, trades
from periscore_training.nn.layers import steady_log1p

ROWS = 60_000
# Merchants differ from each other by more than one does from itself, so a distance counts for more.
STRETCH = 1.4
# Of the variance, this share is taken to remain however many transactions there are.
LASTING_SHARE, LEAST_VARIANCE = 0.1, 1e-3


class Norms(nn.Module):
    """In standard deviations that allow for how few transactions a window has. Zero if unknown."""

    value_places: Tensor
    count_places: Tensor
    is_share: Tensor
    mean: Tensor
    levels: Tensor
    lasting: Tensor
    passing: Tensor
    stretch: Tensor

    def __init__(
        self, features: Sequence[Feature], wanted: Sequence[catalogue.Feature], ordinary: Tensor
    ) -> None:
        super().__init__()
        known = {feature.name: place for place, feature in enumerate(features)}
        values = [known.get(f"{f.measure.name}_{f.window}", -1) for f in wanted]
        counts = [known.get(f"txn_count_{f.window}", -1) for f in wanted]
        places = torch.tensor([values, counts])
        self.register_buffer("value_places", places[0].relu())
        self.register_buffer("count_places", places[1].relu())
        self.register_buffer("stretch", STRETCH * (places >= 0).all(0))
        self.register_buffer("is_share", torch.tensor([f.measure.kind == "share" for f in wanted]))
        self.membership = Membership([*trades(features), *new_merchants(features)])
        self._fit(ordinary[:ROWS].cpu())

    def _fit(self, raw: Tensor) -> None:
        """The variance is a straight line in one over the number of transactions."""
        sizes, members = self._sizes(raw), self.membership(raw)
        mean = sizes.nanmean(0).nan_to_num()
        found = levels((sizes - mean).nan_to_num().numpy(), members.numpy() > 0, np.mean)
        squares = (sizes - mean - members @ torch.from_numpy(found)).square()
        fewness = 1 / self._counts(raw) + 0 * squares
        apart = fewness - fewness.nanmean(0)
        passing = ((apart * squares).nanmean(0) / apart.square().nanmean(0)).nan_to_num(0, 0, 0)
        variance = squares.nanmean(0)
        lasting = (variance - passing.relu() * fewness.nanmean(0)).maximum(LASTING_SHARE * variance)
        self.register_buffer("mean", mean)
        self.register_buffer("levels", torch.from_numpy(found))
        self.register_buffer("passing", passing.relu())
        self.register_buffer("lasting", lasting.nan_to_num(1).clamp_min(LEAST_VARIANCE))

    def _sizes(self, raw: Tensor) -> Tensor:
        values = raw.index_select(1, self.value_places).abs()
        return torch.where(self.is_share, values.sqrt(), steady_log1p(values))

    def _counts(self, raw: Tensor) -> Tensor:
        return raw.index_select(1, self.count_places).abs() + 0.5

    def forward(self, raw: Tensor) -> Tensor:
        apart = self._sizes(raw) - torch.addmm(self.mean, self.membership(raw), self.levels)
        distances = apart * self.stretch / (self.lasting + self.passing / self._counts(raw)).sqrt()
        return distances.masked_fill(distances.isnan(), 0.0)
