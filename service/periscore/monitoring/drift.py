"""Histograms of live traffic, and their distance from those of the training rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from periscore.decisions.decision import Decision
from periscore.inference.histograms import BINS, MISSING, bins_of, shares_of
from periscore.inference.manifest import Histogram, Manifest

Bins = NDArray[np.uint8]
Shares = NDArray[np.float64]

# Added to the bin of a value that the caller left out, whether or not the cache had one.
UNSENT = 128
# Sampling alone gives a PSI of about bins / rows, which is 0.02 here: well short of any alarm.
MIN_ROWS = 500
SMALLEST_SHARE = 1e-3
MODERATE, LARGE = 0.1, 0.25


@dataclass
class Drift:
    """`psi` is None until there are enough rows. The rest are shares of the rows."""

    name: str
    psi: float | None
    missing: float
    expected_missing: float
    unsent: float
    cached: float

    @property
    def level(self) -> Literal["unknown", "steady", "moderate", "large"]:
        if self.psi is None:
            return "unknown"
        return "large" if self.psi >= LARGE else "moderate" if self.psi >= MODERATE else "steady"


def references(manifest: Manifest) -> list[Histogram]:
    """The features' histograms, then the score's: the order of every row of bins."""
    return [*(feature.histogram for feature in manifest.features), manifest.score_histogram]


def binned(decisions: Sequence[Decision]) -> Bins:
    """A row for each of one model's decisions."""
    scorer = decisions[0].scorer
    scores = np.array([decision.score for decision in decisions], np.float32)
    columns = [*scorer.columns.stack([decision.row for decision in decisions]).T, scores]
    pairs = zip(columns, references(scorer.manifest), strict=True)
    bins = np.column_stack([bins_of(column, reference.edges) for column, reference in pairs])
    for row, decision in zip(bins, decisions, strict=True):
        if decision.row.named is not None:
            row[:-1][~decision.row.named] += UNSENT
    return bins


def drifts(manifest: Manifest, bins: Bins) -> list[Drift]:
    """Each feature's, and last the score's."""
    names = [*(feature.name for feature in manifest.features), "score"]
    found = []
    for name, column, reference in zip(names, bins.T, references(manifest), strict=True):
        counts = np.bincount(column, minlength=UNSENT + BINS)
        unsent = counts[UNSENT:]
        seen = counts[:BINS] + unsent
        found.append(
            Drift(
                name=name,
                psi=stability_index(seen, shares_of(reference)) if len(bins) >= MIN_ROWS else None,
                missing=int(seen[MISSING]) / len(bins),
                expected_missing=reference.missing,
                unsent=int(unsent.sum()) / len(bins),
                cached=int(unsent[:MISSING].sum()) / len(bins),
            )
        )
    return found


def stability_index(counts: NDArray[np.intp], expected: Shares) -> float:
    """The population stability index of the known values, plus that of any rise in missing ones.

    Fewer gaps are no drift: a training table's first weeks lack history that live rows have. For
    the same reason the known values count only as far as both sides have them.
    """
    known, index = counts[:MISSING], 0.0
    missing, usual = counts[MISSING] / counts.sum(), expected[MISSING]
    if missing > usual:
        index += divergence(np.array([missing, 1 - missing]), np.array([usual, 1 - usual]))
    if known.any() and usual < 1:
        shift = divergence(known / known.sum(), expected[:MISSING] / (1 - usual))
        index += (1 - max(missing, usual)) * shift
    return float(index)


def divergence(seen: Shares, expected: Shares) -> float:
    p, q = np.maximum(seen, SMALLEST_SHARE), np.maximum(expected, SMALLEST_SHARE)
    return float(((p - q) * np.log(p / q)).sum())
