"""Histograms of live traffic, and their distance from the bundle's reference."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from periscore.inference.manifest import Histogram, Manifest
from periscore.inference.values import Matrix

Counts = NDArray[np.int64]

MAX_EDGES = 9
BINS = MAX_EDGES + 2
MISSING = BINS - 1
# Sampling alone gives a PSI of about bins / rows, which is 0.02 here: well short of any alarm.
MIN_ROWS = 500
SMALLEST_SHARE = 1e-3


def edge_table(edges: Sequence[Sequence[float]]) -> Matrix:
    table = np.full((MAX_EDGES, len(edges)), np.inf, np.float32)
    for column, own in enumerate(edges):
        table[: len(own), column] = own
    return table


def bin_counts(edges: Matrix, rows: Matrix) -> Counts:
    """For each column: its rows in each bin, and last its missing rows."""
    missing = np.isnan(rows).sum(axis=0, dtype=np.int32)
    at_least = [
        len(rows) - missing,
        *((rows >= edge).sum(axis=0, dtype=np.int32) for edge in edges),
    ]
    in_bins = -np.diff(at_least, axis=0, append=0)
    return np.vstack([in_bins, missing]).T.astype(np.int64)


def references(manifest: Manifest) -> list[Histogram]:
    """The features' histograms, then the score's: the order of every table of counts."""
    return [*(feature.histogram for feature in manifest.features), manifest.score_histogram]


@dataclass
class Drift:
    """`psi` is None until there are enough rows."""

    name: str
    psi: float | None
    missing: float
    expected_missing: float


def drifts(manifest: Manifest, counts: Counts) -> list[Drift]:
    """The population stability index of each feature, and last of the score."""
    expected = np.zeros(counts.shape)
    for row, reference in zip(expected, references(manifest), strict=True):
        row[: len(reference.shares)], row[MISSING] = reference.shares, reference.missing
    rows = int(counts[0].sum())
    seen = counts / max(rows, 1)
    p, q = np.maximum(seen, SMALLEST_SHARE), np.maximum(expected, SMALLEST_SHARE)
    psi = ((p - q) * np.log(p / q)).sum(axis=1).tolist()
    names = [*(feature.name for feature in manifest.features), "score"]
    return [
        Drift(name, psi[i] if rows >= MIN_ROWS else None, seen[i, MISSING], expected[i, MISSING])
        for i, name in enumerate(names)
    ]
