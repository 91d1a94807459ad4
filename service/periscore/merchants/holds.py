"""SQL for holds on payouts, and for the rate past which a score places one."""

from collections.abc import Collection, Sequence
from dataclasses import asdict, dataclass, fields
from datetime import datetime, timedelta
from typing import Any, Literal

from pydantic import Field
from sqlalchemy import Connection, delete, exists, func, insert, select, update

from periscore.changes import store as changes
from periscore.clock import now
from periscore.database.engine import lock
from periscore.database.tables.merchants import hold_rate, holds, merchants
from periscore.fields import Text
from periscore.paging import IdPageFilters

Source = Literal["person", "rule", "score"]


@dataclass(slots=True)
class Hold:
    """`alert_id` is the alert that it waits on, if any."""

    id: int
    merchant_id: str
    source: Source
    actor: str
    note: str | None
    alert_id: int | None
    held_at: datetime
    released_at: datetime | None = None
    released_by: str | None = None
    release_note: str | None = None


class Filters(IdPageFilters):
    status: Literal["held", "released", "all"] = "held"
    merchant_id: Text | None = None
    older_than_days: float | None = Field(None, ge=0, le=36_500)
    frauds: bool = Field(True, description="If false, confirmed frauds are left out.")


SELECT = select(*(holds.c[field.name] for field in fields(Hold)))
IN_FORCE = holds.c.released_at.is_(None)
OF_A_FRAUD = exists().where(merchants.c.id == holds.c.merchant_id, merchants.c.standing == "fraud")
RATE = select(hold_rate.c.rate)


def get_many(connection: Connection, hold_ids: Collection[int]) -> list[Hold]:
    if not hold_ids:
        return []
    return [Hold(*row) for row in connection.execute(SELECT.where(holds.c.id.in_(hold_ids)))]


def of_merchant(connection: Connection, merchant_id: str) -> list[Hold]:
    """Newest first."""
    query = SELECT.where(holds.c.merchant_id == merchant_id).order_by(holds.c.id.desc())
    return [Hold(*row) for row in connection.execute(query)]


def add(connection: Connection, hold: Hold) -> None:
    """Insert the hold and give it its id."""
    values = {name: value for name, value in asdict(hold).items() if name != "id"}
    hold.id = connection.scalars(insert(holds).returning(holds.c.id), values).one()
    changes.add(connection, hold.actor, "hold", "held", hold.merchant_id, hold.note)


def save(connection: Connection, hold: Hold, seen: Any = None) -> None:
    """`seen` is what the person who released it had before them."""
    connection.execute(update(holds).where(holds.c.id == hold.id), {**asdict(hold), "seen": seen})


def seen_at_releases(connection: Connection, merchant_id: str, since: datetime) -> Sequence[Any]:
    query = select(holds.c.seen).where(
        holds.c.merchant_id == merchant_id, holds.c.seen.is_not(None)
    )
    return connection.scalars(query.where(holds.c.released_at >= since)).all()


def page(connection: Connection, filters: Filters) -> tuple[list[Hold], int | None]:
    """Matching holds, oldest first, and the cursor of the next page if there is one."""
    query = SELECT.order_by(holds.c.id).limit(filters.limit + 1)
    if filters.status != "all":
        query = query.where(IN_FORCE if filters.status == "held" else ~IN_FORCE)
    if filters.merchant_id:
        query = query.where(holds.c.merchant_id == filters.merchant_id)
    if not filters.frauds:
        query = query.where(~OF_A_FRAUD)
    if filters.older_than_days is not None:
        query = query.where(holds.c.held_at <= now() - timedelta(days=filters.older_than_days))
    if filters.cursor is not None:
        query = query.where(holds.c.id > filters.cursor)
    found = [Hold(*row) for row in connection.execute(query)]
    shown = found[: filters.limit]
    return shown, shown[-1].id if len(found) > len(shown) else None


def summary(connection: Connection, *, frauds: bool = True) -> tuple[int, datetime | None]:
    """How many holds are in force, and since when the oldest has been."""
    query = select(func.count(), func.min(holds.c.held_at)).where(IN_FORCE)
    count, oldest = connection.execute(query if frauds else query.where(~OF_A_FRAUD)).one()
    return count, oldest


def rate(connection: Connection) -> float | None:
    """A flag whose `p_value` is at most this holds payouts."""
    return connection.scalars(RATE).first()


def set_rate(connection: Connection, new: float | None, *, actor: str) -> None:
    lock(connection, ["hold rate"])
    if new == rate(connection):
        return
    connection.execute(delete(hold_rate))
    if new is None:
        detail = "No score holds payouts."
    else:
        connection.execute(insert(hold_rate), {"rate": new})
        detail = f"A flag with a p-value of {new:g} or less holds payouts."
    changes.add(connection, actor, "threshold", "set", "hold rate", detail)
