"""How the score of a typical row answers to each feature alone: a quick guess at a row's causes."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from periscore.inference.graph import Graph
from periscore.inference.manifest import Feature
from periscore.inference.values import LARGEST, Matrix

# Points beyond the usual range, in multiples of its reach from the typical value.
BELOW, ABOVE = (4, 1, 0.4, 0.15), (0.25, 0.5, 1, 2, 4, 12, 100)
# A feature that is nearly always the same says nothing of its scale.
ABOVE_CONSTANT = (0.001, 0.01, 0.1, 1, 10, 100, 10_000)
WITHIN = 9
POINTS = len(BELOW) + WITHIN + len(ABOVE)


def points_of(feature: Feature) -> NDArray[np.float64]:
    """The values at which the feature is tried, in rising order."""
    if feature.kind == "category":
        return np.minimum(np.arange(POINTS, dtype=np.float64), len(feature.categories))
    typical = feature.typical if isinstance(feature.typical, float) else 0.0
    low, high = feature.usual_range or (typical, typical)
    below = low - np.multiply(BELOW, typical - low or 1)
    above = np.add(high, np.multiply(ABOVE, high - typical) if high > typical else ABOVE_CONSTANT)
    within = np.quantile([low, *feature.histogram.edges, high], np.linspace(0, 1, WITHIN))
    return np.sort(np.concatenate([below, within, above])).clip(-LARGEST, LARGEST)


class Responses:
    """For each feature, straight lines between the scores at its points, flat beyond them."""

    def __init__(self, graph: Graph, features: Sequence[Feature], typical: Matrix) -> None:
        points = np.array([points_of(feature) for feature in features], np.float32)
        scores = np.empty(points.shape)
        for i, feature in enumerate(features):
            distinct, place = np.unique(points[i], return_inverse=True)
            rows = np.tile(typical, (len(distinct), 1))
            rows[:, i] = distinct
            scores[i] = graph(rows)[place]
            if len(feature.categories) >= POINTS:
                scores[i, -1] = LARGEST  # nothing is known of the later categories, so suspect them
        widths = np.diff(points.astype(np.float64))
        slopes = np.divide(np.diff(scores), widths, np.zeros_like(widths), where=widths > 0)
        self._typical, self._points = typical, points.T.copy()
        # A value's line is found by counting the points at or below it.
        self._lines = np.stack(
            [
                np.pad(points, ((0, 0), (1, 0)), "edge"),
                np.pad(scores, ((0, 0), (1, 0)), "edge"),
                np.pad(slopes, ((0, 0), (1, 1))),
            ]
        ).reshape(3, -1)
        self._first_line = np.arange(len(features)) * (POINTS + 1)

    def strongest(self, rows: Matrix, count: int) -> NDArray[np.intp]:
        """For each row, the `count` columns whose values would raise a typical row the most."""
        passed = np.add.reduce(rows[:, None] >= self._points, 1, np.uint8)
        start, score, slope = self._lines.take(self._first_line + passed, 1)
        guess = score + slope * (rows - start)
        guess[rows == self._typical] = np.nan
        # NaN sorts last, so missing and typical values come after all the others.
        order: NDArray[np.intp] = (-guess).argsort(1, kind="stable")
        return order[:, :count]
