"""Forgetting a merchant, also in what workers have gathered and not written yet."""

from collections import defaultdict
from collections.abc import Iterable

from sqlalchemy import Connection

from periscore.database.engine import lock
from periscore.merchants.store import erasure_times
from periscore.monitoring import daily_scores, drift_rows, shadow_days

# Whoever writes to monitoring's tables holds this, so totals stay in step with their rows.
LOCK = ["monitoring"]


def erase(connection: Connection, merchant_id: str) -> None:
    """Afterwards every figure is as if the merchant had never been scored."""
    lock(connection, LOCK)
    drift_rows.erase(connection, merchant_id)
    daily_scores.erase(connection, merchant_id)
    shadow_days.erase(connection, merchant_id)


def begin_writing(connection: Connection, merchant_ids: Iterable[str]) -> dict[str, float]:
    """Take the lock, and say for each merchant up to when it was erased, or 0."""
    lock(connection, LOCK)
    erased = erasure_times(connection, merchant_ids)
    return defaultdict(float, {merchant_id: at.timestamp() for merchant_id, at in erased.items()})
