"""Binning a column, in training and in monitoring alike."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from periscore.inference.manifest import Histogram
from periscore.inference.values import Matrix

MAX_EDGES = 9
BINS = MAX_EDGES + 2
MISSING = BINS - 1


def bins_of(values: Matrix, edges: Sequence[float]) -> NDArray[np.uint8]:
    """A value lies in bin `i` when `i` edges are at or below it."""
    bins = np.searchsorted(np.array(edges, np.float32), values, side="right")
    return np.where(np.isnan(values), MISSING, bins).astype(np.uint8)


def histogram(values: Matrix, edges: Sequence[float], weight: NDArray[np.float64]) -> Histogram:
    shares = (np.bincount(bins_of(values, edges), weight, BINS) / weight.sum()).round(6).tolist()
    return Histogram(edges=list(edges), shares=shares[: len(edges) + 1], missing=shares[MISSING])


def shares_of(reference: Histogram) -> NDArray[np.float64]:
    """The share of rows in each of the `BINS`."""
    shares = np.zeros(BINS)
    shares[: len(reference.shares)], shares[MISSING] = reference.shares, reference.missing
    return shares
