"""What ordinary rows look like, and which columns give the label away."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from periscore.features.catalogue import FEATURES
from periscore.inference.histograms import MAX_EDGES, histogram
from periscore.inference.manifest import Feature
from periscore.inference.values import LARGEST, Matrix, readable
from periscore.wording import percent
from periscore_training.data.dataset import Rows
from periscore_training.data.measured import is_measured

USUAL_RANGE = (0.05, 0.95)
LEAK_AUROC = 0.995
MIN_FRAUDS_FOR_LEAKS = 5
LEAK_ROWS, LEAK_RATIO = 50_000, 50


def quantiles(values: Matrix, levels: Sequence[float], weight: NDArray[np.float64]) -> list[float]:
    found = np.quantile(values, levels, weights=weight, method="inverted_cdf")
    return [value or 0.0 for value in readable(np.asarray(found, np.float32))]


def describe(feature: Feature, values: Matrix, weight: NDArray[np.float64]) -> Feature:
    known = ~np.isnan(values)
    facts: dict[str, object] = {}
    edges: list[float] = []
    if feature.kind == "category":
        edges = [code + 0.5 for code in range(min(len(feature.categories), MAX_EDGES))]
        totals = np.bincount(values[known].astype(int), weight[known], len(feature.categories) + 1)
        facts["typical"] = feature.categories[totals[:-1].argmax()] if feature.categories else None
    elif known.any():
        levels = [*USUAL_RANGE, *(i / (MAX_EDGES + 1) for i in range(1, MAX_EDGES + 1))]
        low, high, *deciles = quantiles(values[known], levels, weight[known])
        facts = {"typical": deciles[MAX_EDGES // 2], "usual_range": (low, high)}
        # A value that many rows share gets a bin of its own, so that leaving it shows as drift.
        shared = {edge for edge in deciles if deciles.count(edge) > 1}
        above = [min(edge + max(abs(edge) * 1e-6, 1e-30), LARGEST) for edge in shared]
        edges = sorted({*deciles, *above})
    return feature.model_copy(update={**facts, "histogram": histogram(values, edges, weight)})


def separation(ordinary: Matrix, frauds: Matrix) -> float:
    """The area under the ROC curve, a hundred times faster than scikit-learn gives it."""
    ordered = np.sort(ordinary)
    below = np.searchsorted(ordered, frauds) + np.searchsorted(ordered, frauds, side="right")
    return float(below.mean() / (2 * len(ordered)))


def leaks(features: Sequence[Feature], ordinary: Rows, frauds: Rows) -> list[str]:
    """Features whose value, or whose absence, tells the classes apart all by itself."""
    if frauds.merchants < MIN_FRAUDS_FOR_LEAKS:
        return []
    values = np.vstack([ordinary.values[:5000], frauds.values[:5000]])
    fraud = np.arange(len(values)) >= min(len(ordinary), 5000)
    found = []
    for feature, column in zip(features, values.T, strict=True):
        if feature.kind == "category":
            codes = np.nan_to_num(column + 1).astype(int)
            views = [(np.bincount(codes, fraud) / np.bincount(codes).clip(1))[codes]]
        else:
            views = [np.nan_to_num(column, nan=side) for side in (-np.inf, np.inf)]
        if any(
            abs(separation(view[~fraud], view[fraud]) - 0.5) >= LEAK_AUROC - 0.5 for view in views
        ):
            found.append(feature.name)
    return found


def leaking_gaps(features: Sequence[Feature], ordinary: Rows, frauds: Rows) -> dict[str, str]:
    """Features that are empty, or filled, in many frauds and hardly anywhere else.

    Periscore's own measures are not judged: they are empty because of what a merchant did.
    """
    found, ours = {}, FEATURES if is_measured(features) else ()
    empty, fraud_empty = np.isnan(ordinary.values[:LEAK_ROWS]), np.isnan(frauds.values)
    for state, usual, fraud in (("empty", empty, fraud_empty), ("filled", ~empty, ~fraud_empty)):
        shares = fraud.sum(axis=0) / max(len(frauds), 1)
        usual_shares = (usual.sum(axis=0) + 1) / (len(usual) + 1)
        for place in np.flatnonzero(shares >= LEAK_RATIO * usual_shares).tolist():
            merchants = len(np.unique(frauds.merchant[fraud[:, place]]))
            if merchants >= MIN_FRAUDS_FOR_LEAKS and features[place].name not in ours:
                found[features[place].name] = (
                    f"is {state} in {percent(shares[place], 0)} of fraud rows and hardly any others"
                )
    return found
