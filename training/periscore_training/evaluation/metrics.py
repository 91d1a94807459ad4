"""Measures of detection. A row with no score ranks below all others."""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import average_precision_score, roc_auc_score

from periscore.inference.manifest import Estimate
from periscore.intervals import Z, wilson

Flags = NDArray[np.bool_]
Numbers = NDArray[Any]


def ranked(scores: Numbers) -> Numbers:
    return np.nan_to_num(scores.astype(np.float64), nan=-1e300, posinf=1e300, neginf=-1e300)


def auroc(fraud: Flags, scores: Numbers, weight: Numbers | None = None) -> float:
    return float(roc_auc_score(fraud, ranked(scores), sample_weight=weight))


def average_precision(fraud: Flags, scores: Numbers, weight: Numbers | None = None) -> float:
    return float(average_precision_score(fraud, ranked(scores), sample_weight=weight))


def false_positives_at(recall: float, fraud: Flags, scores: Numbers) -> int:
    """Ordinary rows at or above the highest threshold that gives this recall."""
    scores = ranked(scores)
    cut = np.sort(scores[fraud])[::-1][math.ceil(recall * fraud.sum() - 1e-9) - 1]
    return int((scores[~fraud] >= cut).sum())


def share(hit: Flags, merchant: Numbers, weight: Numbers | None = None) -> Estimate | None:
    """The share of rows that are hits, with an interval that takes a merchant's rows as one."""
    if not len(hit):
        return None
    weight = np.ones(len(hit)) if weight is None else weight
    group = np.unique(merchant, return_inverse=True)[1]
    sizes, hits = np.bincount(group, weight), np.bincount(group, weight * hit)
    value = float(min(hits.sum() / sizes.sum(), 1.0))
    variance = ((hits - value * sizes) ** 2).sum() / sizes.sum() ** 2
    cases = value * (1 - value) / variance if variance > 1e-18 else len(sizes)
    return wilson(value, min(cases, len(hit)))


def median(values: Numbers) -> Estimate | None:
    """With an interval between two of the values, which assumes nothing of their distribution."""
    if not len(values):
        return None
    ordered = np.sort(values)
    outside = max(math.floor((len(values) - Z * math.sqrt(len(values))) / 2) - 1, 0)
    return Estimate(value=np.median(ordered), low=ordered[outside], high=ordered[-1 - outside])


def mean_difference(differences: Numbers, weight: Numbers | None = None) -> Estimate:
    """Of paired shares. Half a case is added each way, or agreeing pairs would leave no doubt."""
    weight = np.ones(len(differences)) if weight is None else weight / weight.mean()
    value = float(np.average(differences, weights=weight))
    reach = Z * math.sqrt(((weight * (differences - value)) ** 2).sum() + 1) / len(differences)
    return Estimate(value=value, low=max(value - reach, -1), high=min(value + reach, 1))
