"""Which unflagged decisions are kept for audits and retraining."""

from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

# Near misses say most about what the model overlooks. About 0.5% of traffic is kept in all.
STRATA_P_VALUES = np.array([0.05, 0.2])
STRATA_CHANCES = np.array([0.05, 0.01, 0.002])


def chances(p_values: NDArray[np.float64], scale: float) -> NDArray[np.float64]:
    stratum = np.searchsorted(STRATA_P_VALUES, p_values)
    return np.asarray(STRATA_CHANCES[stratum] * scale).clip(max=1.0)


def lot(merchant_id: str, day: int) -> float:
    """A uniform number for a merchant's day. A decision is kept when this is below its chance.

    One lot for the whole day means that a retry cannot be sampled twice, and that the chance
    of seeing a merchant on a day is that of its highest score, however often it is scored.
    """
    digest = blake2b(f"{day}:{merchant_id}".encode(), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48
