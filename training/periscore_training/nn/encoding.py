"""From raw values to the standardised columns that the networks read."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor, nn

from periscore.inference.manifest import Feature
from periscore.inference.values import Matrix
from periscore_training.nn.layers import column_quantiles, steady_log1p

# Numbers grow logarithmically beyond this share of their usual distance from the median.
LINEAR_REACH = 0.5
# Beyond this many reaches all values are alike, which keeps float32 finite.
FARTHEST = 1e9
# A column that is nearly constant is not blown up until its rare values drown all others.
MIN_NUMBER_DEVIATION, MIN_FLAG_DEVIATION = 0.45, 0.3
# Having a feature that is usually missing is a fact in itself, and gets a column.
USUALLY_MISSING = 0.7
# No imputed value is rarer than this: a guess far out in a logarithmic tail is wildly wrong.
EXTREME = 0.002


def centre_and_reach(column: Matrix) -> tuple[float, float]:
    known = column[~np.isnan(column)].astype(np.float64)
    centre = float(np.quantile(known, 0.5, method="lower")) if len(known) else 0.0
    distances = np.abs(known[known != centre] - centre)
    usual = float(np.median(distances)) if len(distances) else max(abs(centre), 1.0)
    return centre, float(np.clip(LINEAR_REACH * usual, 1e-30, 1e37))


def missing_share(raw: Tensor) -> Tensor:
    return raw.isnan().float().mean(1)


class Encoder(nn.Module):
    """The encoded columns are the numbers, then one-hot categories, then presence flags."""

    source: Tensor
    codes: Tensor
    centre: Tensor
    reach: Tensor
    mean: Tensor
    deviation: Tensor
    lowest: Tensor
    highest: Tensor

    def __init__(self, features: Sequence[Feature], sample: Matrix) -> None:
        super().__init__()
        numbers = [i for i, feature in enumerate(features) if feature.kind == "number"]
        levels = [
            (i, code)
            for i, feature in enumerate(features)
            if feature.kind == "category"
            for code in range(len(feature.categories) + 1)
        ]
        rare = np.flatnonzero(np.isnan(sample).mean(axis=0) > USUALLY_MISSING).tolist()
        source = [*numbers, *(i for i, _ in levels), *rare]
        self.sizes = (len(numbers), len(levels), len(rare))
        self.features, self.numbers, self.width = len(features), len(numbers), len(source)
        self.only_numbers = self.numbers == self.width
        scales = torch.tensor([centre_and_reach(sample[:, i]) for i in numbers]).reshape(-1, 2)
        buffers = {
            "source": torch.tensor(source),
            "codes": torch.tensor([float(code) for _, code in levels]),
            "centre": scales[:, 0].clone(),
            "reach": scales[:, 1].clone(),
            "mean": torch.zeros(self.width),
            "deviation": torch.ones(self.width),
        }
        for name, buffer in buffers.items():
            self.register_buffer(name, buffer)
        imputable = torch.arange(self.width) < self.width - len(rare)
        values, known = self(torch.from_numpy(sample))
        counted = self.widen(known)
        count = counted.sum(0).clamp_min(1)
        self.mean = values.sum(0) / count * imputable
        variance = ((values - self.mean).square() * counted).sum(0) / count * imputable
        is_number = torch.arange(self.width) < self.numbers
        least = torch.where(is_number, MIN_NUMBER_DEVIATION, MIN_FLAG_DEVIATION)
        self.deviation = variance.sqrt().maximum(least)
        values = (values - self.mean) / self.deviation * counted
        # The bounds of an imputed cell. A presence flag is never imputed.
        lowest, highest = column_quantiles(values, [EXTREME, 1 - EXTREME])
        self.register_buffer("lowest", lowest * imputable)
        self.register_buffer("highest", highest * imputable)

    def widen(self, per_feature: Tensor) -> Tensor:
        """Repeat each feature's column for every encoded column that comes from it."""
        return per_feature if self.only_numbers else per_feature.index_select(1, self.source)

    def forward(self, raw: Tensor) -> tuple[Tensor, Tensor]:
        """The encoded columns, zero where missing, and a 0/1 mask of the known features."""
        missing = raw.isnan()
        known = 1 - missing.float()
        numbers, categories, rare = self.widen(raw.masked_fill(missing, 0.0)).split(self.sizes, 1)
        distance = ((numbers - self.centre) / self.reach).clamp(-FARTHEST, FARTHEST)
        parts = [
            distance.sign() * steady_log1p(distance.abs()),
            (categories == self.codes).float(),
            (rare == rare).float(),  # noqa: PLR0124 - ones, in a form that exports to one node
        ]
        encoded = torch.cat([part for part, size in zip(parts, self.sizes, strict=True) if size], 1)
        return (encoded - self.mean) / self.deviation * self.widen(known), known

    def decode_numbers(self, values: Tensor) -> Tensor:
        """The number columns of encoded rows, back in their own units."""
        squashed = (values * self.deviation + self.mean)[:, : self.numbers]
        return squashed.sign() * squashed.abs().expm1() * self.reach + self.centre
