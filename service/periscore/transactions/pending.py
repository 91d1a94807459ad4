"""The queue of merchants to score. An entry is written with its transactions, and stays until
they are scored, so no work is lost with a process. Taking one only hides it for a while.
"""

from collections.abc import Mapping, Sequence
from datetime import datetime
from enum import IntEnum
from typing import NamedTuple

from sqlalchemy import Connection, case, exists, func, insert, literal, select

from periscore.database.statements import Statement
from periscore.database.tables.transactions import ledger, pending, progress
from periscore.transactions.times import END, from_micros, horizon, present
from periscore.zones import DAY, SECOND

# If the replica that took an entry dies, another takes it after this long.
LEASE = 15 * SECOND
# A large merchant is scored at most this often, unless someone asks.
LARGE_PAUSE = SECOND
MOST_COUNTED = 100_000
# The `scored_with` of a merchant for which there was no model.
UNSCORED = 0


class Lane(IntEnum):
    """Each is worked on by itself, so that a file or a large merchant delays no live traffic."""

    LIVE = 0
    BULK = 1
    LARGE = 2


class FeedState(NamedTuple):
    last_received: datetime | None
    pending: int
    oldest_pending: datetime | None


# Recent changes are dated back, so that they go before any history that waits in their lane.
ADD = Statement(
    """INSERT INTO ledger_pending (merchant_id, since, lane, queued, due)
    SELECT merchant_id, since, CASE WHEN since < :horizon THEN :bulk ELSE :lane END, :now,
    CASE WHEN since < :horizon THEN :now ELSE :urgent END FROM given""",
    given="merchant_id text, since bigint",
)
DUE = """SELECT id FROM ledger_pending WHERE lane = :lane AND due <= :now
    AND merchant_id NOT IN (SELECT merchant_id FROM ledger_pending WHERE lane = :lane AND due > :taken)
    ORDER BY due LIMIT :most"""
ANY_DUE = Statement(DUE)
TAKE = Statement(
    f"""UPDATE ledger_pending SET due = :until WHERE id = ANY(ARRAY({DUE} FOR UPDATE SKIP LOCKED))
    RETURNING merchant_id""",  # noqa: S608
    sqlite=f"UPDATE ledger_pending SET due = :until WHERE id IN ({DUE}) RETURNING merchant_id",  # noqa: S608
)
MOVE = Statement(
    """UPDATE ledger_pending SET lane = :lane, due = :due
    WHERE lane <> :staying AND merchant_id = ANY(ARRAY(SELECT merchant_id FROM given))""",
    given="merchant_id text",
    sqlite="""UPDATE ledger_pending SET lane = :lane, due = :due
    WHERE lane <> :staying AND merchant_id IN given""",
)
REMOVE = Statement(
    "DELETE FROM ledger_pending WHERE id = ANY(ARRAY(SELECT id FROM given))",
    given="id bigint",
    sqlite="DELETE FROM ledger_pending WHERE id IN given",
)


def add(connection: Connection, since: Mapping[str, int], lane: Lane = Lane.LIVE) -> None:
    """`since` has each merchant's earliest change, or `END` if no transaction changed."""
    lanes, now = {"lane": int(lane), "bulk": int(Lane.BULK)}, present()
    ADD.run(connection, list(since.items()), horizon=horizon(), now=now, urgent=now - DAY, **lanes)


def add_outdated(connection: Connection, scored_with: int) -> None:
    """Queue the recently active merchants that another model, rate or set of rules last scored."""
    queued = exists().where(pending.c.merchant_id == progress.c.merchant_id)
    now = literal(present())
    outdated = select(
        progress.c.merchant_id,
        case((progress.c.scored_with == UNSCORED, horizon()), else_=END),
        literal(int(Lane.BULK)),
        now.label("queued"),
        now.label("due"),
    ).where(progress.c.scored_with != scored_with, progress.c.last_time >= horizon(), ~queued)
    columns = ["merchant_id", "since", "lane", "queued", "due"]
    connection.execute(insert(pending).from_select(columns, outdated))


def due_now(lane: Lane) -> dict[str, int]:
    """A large merchant is worth keeping from a second worker, whatever new entries it gets."""
    now = present()
    return {"lane": int(lane), "now": now, "taken": now + LEASE // 4 if lane == Lane.LARGE else END}


def any_due(connection: Connection, lane: Lane) -> bool:
    return bool(ANY_DUE.run(connection, most=1, **due_now(lane)))


def take(connection: Connection, lane: Lane, most: int) -> list[str]:
    """The merchant of each of the `most` entries that have been due for longest."""
    taken = TAKE.run(connection, until=present() + LEASE, most=most, **due_now(lane))
    return [merchant_id for (merchant_id,) in taken]


def give_back(connection: Connection, merchant_ids: Sequence[str]) -> None:
    given = [(merchant_id,) for merchant_id in merchant_ids]
    MOVE.run(connection, given, lane=int(Lane.LIVE), due=present(), staying=-1)


def set_aside(connection: Connection, merchant_ids: Sequence[str]) -> None:
    """Entries that are already in the large merchants' lane keep their turn."""
    given, lane = [(merchant_id,) for merchant_id in merchant_ids], int(Lane.LARGE)
    MOVE.run(connection, given, lane=lane, due=present() + LARGE_PAUSE, staying=lane)


def remove(connection: Connection, entries: Sequence[int]) -> None:
    REMOVE.run(connection, [(entry,) for entry in entries])


def feed(connection: Connection) -> FeedState:
    first = select(pending.c.queued).order_by(pending.c.id).limit(MOST_COUNTED).subquery()
    count, oldest = connection.execute(select(func.count(), func.min(first.c.queued))).one()
    received = connection.scalar(select(ledger.c.last_received))
    return FeedState(received and from_micros(received), count, oldest and from_micros(oldest))
