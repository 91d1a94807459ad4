"""Recognising training rows later, from a sample of their hashes that gives no row away."""

import numpy as np
from numpy.typing import NDArray

from periscore.inference.manifest import Fingerprints
from periscore_training.data.dataset import Rows

KEPT = 1000
CHUNK_CELLS = 1_000_000
ODD = np.uint64(0x9E3779B97F4A7C15)
# A hash has 48 bits, so that two rows hardly ever share one and JSON keeps it exact.
DROPPED_BITS = np.uint64(16)


def mixed(numbers: NDArray[np.uint64]) -> NDArray[np.uint64]:
    for _ in range(2):
        numbers = (numbers ^ (numbers >> np.uint64(29))) * ODD
    return numbers


def hashes(rows: Rows) -> NDArray[np.uint64]:
    """Plain arithmetic, because the libraries' hashes change between their versions."""
    factors = mixed(np.arange(1, rows.values.shape[1] + 1, dtype=np.uint64)) | np.uint64(1)
    sums = [
        np.nan_to_num(chunk + np.float32(0), nan=-1.25e-30).view(np.uint32) @ factors
        for chunk in np.array_split(rows.values, rows.values.size // CHUNK_CELLS + 1)
    ]
    return mixed(np.concatenate(sums)) >> DROPPED_BITS


def fingerprints(rows: Rows) -> Fingerprints:
    """The lowest hashes are a fair sample of any table. Rows that repeat say nothing of their origin."""
    found, counts = np.unique(hashes(rows), return_counts=True)
    found, counts = found[:KEPT], counts[:KEPT]
    complete = len(found) < KEPT
    return Fingerprints(
        hashes=found[counts == 1].tolist(), up_to=2**48 if complete else int(found[-1])
    )


def trained_share(rows: Rows, trained: Fingerprints) -> float:
    """An estimate of the share of `rows` that were in the training table."""
    found = hashes(rows)
    sample = found[found <= trained.up_to]
    return (
        float(np.isin(sample, np.array(trained.hashes, np.uint64)).mean()) if len(sample) else 0.0
    )
