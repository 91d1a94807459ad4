"""The one scorer behind the API, files, evaluation, calibration and the Python API."""

import math
from functools import cached_property
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from periscore.inference.bundle import GRAPH, Bundle, BundleError
from periscore.inference.graph import Graph
from periscore.inference.responses import Responses
from periscore.inference.rows import Columns
from periscore.inference.values import Matrix

# Other processors round differently; a damaged graph is off by far more.
SELF_CHECK_TOLERANCE = 0.02
ROOT_HALF = math.sqrt(0.5)


class Scores(NamedTuple):
    """One entry a row. `score` and `p_value` are NaN for a row with no known feature."""

    score: NDArray[np.float64]
    p_value: NDArray[np.float64]
    known: NDArray[np.intp]

    def flagged(self, fpr: float) -> NDArray[np.bool_]:
        return self.p_value <= fpr


def threshold(fpr: float) -> float:
    """The lowest score that is flagged."""
    return -NormalDist().inv_cdf(fpr)


def run_graph(graph: Graph, rows: Matrix, threads: int = 1) -> Scores:
    """Works on lists where it can: for a lone request each NumPy call costs several microseconds."""
    known = np.add.reduce(rows == rows, 1)  # noqa: PLR0124 - NaN differs from itself
    scores = graph(rows, threads).tolist()
    if not math.isfinite(sum(scores)):
        raise BundleError("The model gave a score that is not finite. Train it again.")
    scores = [s if count else math.nan for s, count in zip(scores, known.tolist(), strict=True)]
    # 1 - Φ(score), exact in the far tail.
    tails = [math.erfc(score * ROOT_HALF) / 2 for score in scores]
    return Scores(np.array(scores), np.array(tails), known)


class Scorer:
    """A bundle that is loaded and has passed its self-check."""

    def __init__(self, bundle: Bundle) -> None:
        self.bundle, self.id, self.manifest = bundle, bundle.id, bundle.manifest
        self.columns = Columns(self.manifest.features)
        self.typical_values = {
            feature.name: feature.typical
            for feature in self.manifest.features
            if feature.typical is not None
        }
        self.typical = self.columns.bind_stored(self.typical_values).array
        check = self.manifest.self_check
        try:
            self.graph = Graph(bundle.graph)
            scores = self.graph(np.array(check.rows, np.float32))
            agrees = np.allclose(scores, check.scores, rtol=0, atol=SELF_CHECK_TOLERANCE)
        except Exception as error:  # noqa: BLE001 - onnxruntime has no narrower base class
            raise BundleError(f"{bundle.origin}: {GRAPH} does not run: {error}") from None
        if not agrees:
            raise BundleError(f"{bundle.origin}: {GRAPH} does not give the manifest's scores")

    @cached_property
    def responses(self) -> Responses:
        """Made when the first reason is asked for, by scoring up to 20 rows a feature."""
        return Responses(self.graph, self.manifest.features, self.typical)

    def scores(self, rows: Matrix, threads: int = 1) -> Scores:
        return run_graph(self.graph, rows, threads)
