"""Which unflagged decisions are kept for audits and retraining."""

from datetime import date
from hashlib import blake2b

EPOCH = date(1970, 1, 1).toordinal()
# A merchant-day keeps this many decisions, and of the later ones ever fewer.
KEPT_IN_FULL = 10


def chance(p_value: float, scale: float) -> float:
    """Near misses say most about what the model overlooks. About 0.5% of traffic is kept in all."""
    return min(scale * (0.05 if p_value <= 0.05 else 0.01 if p_value <= 0.2 else 0.002), 1.0)


def lot(name: str, day: date) -> float:
    """A uniform number for a merchant's day. A decision is kept when this is below its chance.

    One lot for the whole day means that a retry cannot be sampled twice, and that the chance
    of seeing a merchant on a day is that of its highest score, however often it is scored.
    """
    digest = blake2b(f"{day.toordinal() - EPOCH}:{name}".encode(), digest_size=6).digest()
    return int.from_bytes(digest) / 2**48
