"""Hiding cells at random, to learn from gaps and to measure what they cost."""

import numpy as np
from numpy.typing import NDArray

from periscore.inference.values import Matrix


def blanked(values: Matrix, rate: float | NDArray[np.float64], rng: np.random.Generator) -> Matrix:
    """A copy in which each cell is missing by chance. `rate` is one for all, or one for each row."""
    hidden = rng.random(values.shape, np.float32) < np.reshape(rate, (-1, 1))
    return np.where(hidden, np.float32("nan"), values)
