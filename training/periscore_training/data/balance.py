"""Drawing the rows to fit, so that merchants weigh alike however many rows each has."""

import numpy as np
from numpy.typing import NDArray

from periscore_training.data.dataset import Rows

# No merchant weighs more than this many times the median one.
MAX_WEIGHT = 3


def capped_weights(merchant: NDArray[np.int64]) -> NDArray[np.float64]:
    _, place, counts = np.unique(merchant, return_inverse=True, return_counts=True)
    weights: NDArray[np.float64] = np.minimum(MAX_WEIGHT * np.median(counts) / counts, 1)[place]
    return weights


def ordinary_draw(
    rows: Rows, chosen: NDArray[np.intp], rng: np.random.Generator
) -> NDArray[np.intp]:
    """In random order. Sampled rows are drawn by their weight, so that fitting needs none."""
    weight = rows.weight[chosen]
    if np.ptp(weight):
        return rng.choice(chosen, 2 * len(chosen), p=weight / weight.sum())
    kept = capped_weights(rows.merchant[chosen])
    if kept.min() < 1:
        chosen = chosen[rng.random(len(chosen)) < kept]
    return rng.permutation(chosen)


def fraud_draw(
    frauds: Rows, diluted: NDArray[np.bool_], rng: np.random.Generator
) -> NDArray[np.intp]:
    """As many rows again, with an equal share for each merchant.

    Where a fraud is `diluted` by the honest trade before it, its first rows show little of it, and
    would teach that such trade is fraud. So that merchant's rows weigh more the later they come.
    """
    _, place, counts = np.unique(frauds.merchant, return_inverse=True, return_counts=True)
    if not len(frauds) or not (np.ptp(counts) or diluted.any()):
        return np.arange(len(frauds))
    order = np.lexsort((frauds.day, place))
    place = place[order]
    weight = 1 + diluted[order] * (np.arange(len(place)) - place.searchsorted(place))
    cumulative = np.cumsum(weight / np.bincount(place, weight)[place])
    steps = (np.arange(len(frauds)) + rng.random()) / len(frauds) * cumulative[-1]
    drawn: NDArray[np.intp] = order[np.searchsorted(cumulative, steps)]
    return drawn
