"""Groups of merchants, each told by one column: a trade, an age or a size."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from periscore.inference.manifest import Feature
from periscore.inference.values import Matrix
from periscore_training.data.dataset import Rows
from periscore_training.data.measured import AGE, NEW_DAYS, SIZES, TRADE, places
from periscore_training.data.months import Months

# A group of this many cases gets half of its own level, and half of everyone's.
HALF_TRUST = 10


class Group(NamedTuple):
    place: int
    above: float
    below: float


def trades(features: Sequence[Feature]) -> list[Group]:
    return [
        Group(place, code - 0.5, code + 0.5)
        for place in places(features, [TRADE])
        for code in range(len(features[place].categories))
    ]


def new_merchants(features: Sequence[Feature]) -> list[Group]:
    return [Group(place, -math.inf, NEW_DAYS) for place in places(features, [AGE])]


def outer_quarters(features: Sequence[Feature], ordinary: Rows) -> list[Group]:
    """The smallest and the largest quarter of the merchants."""
    months, groups = Months(ordinary), []
    for place in places(features, SIZES):
        sizes = months.peaks(ordinary.values[:, place])
        if len(sizes := sizes[~np.isnan(sizes)]):
            small, large = np.quantile(sizes, [0.25, 0.75]).tolist()
            groups += [Group(place, -math.inf, small), Group(place, large, math.inf)]
    return groups


def levels(values: Matrix, groups: NDArray[np.bool_], middle: Callable[..., Matrix]) -> Matrix:
    """How far each group's middle lies from that of all. Groups are taken out one after another."""
    rest, found = values - middle(values, axis=0), np.zeros((groups.shape[1], values.shape[1]))
    for group, own in enumerate(groups.T):
        if count := own.sum():
            found[group] = middle(rest[own], axis=0) * count / (count + HALF_TRUST)
            rest[own] -= found[group]
    return found.astype(np.float32)


class Membership(nn.Module):
    """For each row and group, 1 or 0. With no groups there is one that is empty."""

    places: Tensor
    above: Tensor
    below: Tensor

    def __init__(self, groups: Sequence[Group]) -> None:
        super().__init__()
        place, above, below = zip(*groups or [Group(0, 0.0, 0.0)], strict=True)
        self.register_buffer("places", torch.tensor(place))
        self.register_buffer("above", torch.tensor(above).float())
        self.register_buffer("below", torch.tensor(below).float())

    def forward(self, raw: Tensor) -> Tensor:
        values = raw.index_select(1, self.places)
        return ((values > self.above) & (values < self.below)).float()
