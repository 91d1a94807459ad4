"""Writing transactions to the ledger, and reading them as records."""

from collections.abc import Collection, Sequence
from itertools import product, repeat
from typing import Any, NamedTuple

import polars as pl
from sqlalchemy import Connection, delete, select, update

from periscore.database.statements import Statement
from periscore.database.tables.transactions import (
    checkpoints,
    days,
    ledger,
    pending,
    progress,
    transactions,
)
from periscore.features.beginning import beginning
from periscore.features.record import RECORD, STATUS, STATUSES, TYPE, TYPES
from periscore.transactions import pending as queue
from periscore.transactions.sent import LedgerRow
from periscore.transactions.times import END, START, present

FIELDS, CHANGING = ", ".join(LedgerRow._fields), LedgerRow._fields[3:]
KEPT, SENT = (", ".join(f"{row}.{name}" for name in CHANGING) for row in ("t", "excluded"))
UPSERT = f"""INSERT INTO transactions AS t ({FIELDS}) SELECT * FROM given WHERE true
    ON CONFLICT (merchant_id, id, type) DO UPDATE
    SET earlier_time = t.time, ({", ".join(CHANGING)}) = ({SENT})
    WHERE ({KEPT}) {{differs}} ({SENT})
    RETURNING merchant_id, CASE WHEN earlier_time < time THEN earlier_time ELSE time END AS since"""  # noqa: S608
# Postgres gives a row for each merchant, and SQLite one for each transaction.
APPEND = Statement(
    f""", changed AS ({UPSERT.format(differs="IS DISTINCT FROM")})
    SELECT merchant_id, min(since), count(*) FROM changed GROUP BY merchant_id""",  # noqa: S608
    given="""merchant_id text, id text, type smallint, time bigint, timed boolean, amount float8,
    declined boolean, payer bigint, currency text, channel text, country text, mcc text""",
    sqlite=UPSERT.format(differs="IS NOT") + ", 1",
)
ADD_DAYS = Statement(
    "INSERT INTO ledger_days SELECT * FROM given WHERE true ON CONFLICT DO NOTHING",
    given="day integer",
)
NOTE_ARRIVAL = Statement(
    "UPDATE ledger SET last_received = :now WHERE id = (SELECT id FROM ledger FOR UPDATE SKIP LOCKED)",
    sqlite="UPDATE ledger SET last_received = :now",
)

WITHIN = """FROM transactions WHERE merchant_id = given.merchant_id
    AND time > given.after AND time <= given.until"""
SPANS = "merchant integer, merchant_id text, after bigint, until bigint"
READ_SCHEMA = pl.Schema(
    {
        "merchant": pl.Int64(),
        "time": RECORD["time"],
        "timed": pl.Boolean(),
        "amount": pl.Float64(),
        "type": pl.UInt8(),
        "declined": pl.UInt8(),
        "payer": pl.Int64(),
    }
)
READ_SCHEMA.update({name: RECORD[name] for name in ("currency", "channel", "country", "mcc")})
# A sequence for each column of `READ_SCHEMA`.
Cells = dict[str, Sequence[Any]]
TYPE_NAMES, STATUS_NAMES = pl.Series(TYPES, dtype=TYPE), pl.Series(STATUSES, dtype=STATUS)
EXTENTS = Statement(
    """SELECT (SELECT min(time) FROM transactions WHERE merchant_id = given.merchant_id),
    (SELECT max(time) FROM transactions WHERE merchant_id = given.merchant_id AND time <= given.until)
    FROM given""",
    given="merchant_id text, until bigint",
)
COUNTS = Statement(
    f"""SELECT (SELECT count(*) FROM (SELECT 1 {WITHIN} ORDER BY time LIMIT :most) AS counted)
    FROM given""",  # noqa: S608
    given=SPANS,
)
NTH_TIME = Statement(
    f"SELECT (SELECT time {WITHIN} ORDER BY time LIMIT 1 OFFSET :skipped) FROM given",  # noqa: S608
    given=SPANS,
)


def reading(columns: Sequence[str], choice: str) -> Statement:
    """Up to `most` transactions of each span, by the index, whatever the table's statistics say."""
    head = f"SELECT given.merchant, {', '.join(f't.{name}' for name in columns)} FROM given"  # noqa: S608
    chosen = f"{WITHIN} {choice} LIMIT :most"
    in_order = "ORDER BY given.merchant, t.time"
    return Statement(
        f"{head} CROSS JOIN LATERAL (SELECT * {chosen}) AS t {in_order}",
        given=SPANS,
        sqlite=f"{head} CROSS JOIN transactions AS t ON t.rowid IN (SELECT rowid {chosen}) {in_order}",
    )


READ = reading(READ_SCHEMA.names()[1:], "ORDER BY time")
# `kinds` has a bit for each of `KINDS`.
KINDS = list(product(TYPES, STATUSES))
READ_NEWEST = reading(
    [*READ_SCHEMA.names()[1:], "id"],
    "AND (:kinds >> (2 * type + CAST(declined AS integer))) & 1 = 1 ORDER BY time DESC",
)


class Span(NamedTuple):
    """A merchant's transactions later than `after`, up to `until`. `merchant` numbers its rows."""

    merchant: int
    merchant_id: str
    after: int = START
    until: int = END


def append(connection: Connection, rows: Sequence[LedgerRow], lane: queue.Lane) -> int:
    """Store what is new or changed, queue its merchants, and say how much that was."""
    latest = {row[:3]: row for row in rows}
    # Every writer takes its row locks in one order, so none can deadlock.
    changed = APPEND.run(connection, sorted(latest.values()))
    since: dict[str, int] = {}
    for merchant_id, time, _ in changed:
        if time < since.get(merchant_id, END):
            since[merchant_id] = time
    queue.add(connection, since, lane)
    return sum(count for _, _, count in changed)


def note_days(connection: Connection, traded: Collection[int]) -> None:
    """Writers take turns at the ledger's row, so the last of them sees every day."""
    ADD_DAYS.run(connection, [(day,) for day in sorted(traded)])
    connection.execute(select(ledger.c.id).with_for_update())
    connection.execute(update(ledger).values(first_day=beginning(connection.scalars(select(days)))))


def note_arrival(connection: Connection) -> None:
    """It waits for no other writer."""
    NOTE_ARRIVAL.run(connection, now=present())


def extents(
    connection: Connection, merchant_ids: Sequence[str], until: int = END
) -> list[tuple[int, int] | None]:
    """The times of each merchant's first transaction, and of its last up to `until`."""
    found = EXTENTS.run(connection, [(merchant_id, until) for merchant_id in merchant_ids])
    return [None if last is None else (first, last) for first, last in found]


def counts(connection: Connection, spans: Sequence[Span], most: int) -> list[int]:
    return [count for (count,) in COUNTS.run(connection, spans, most=most)]


def first_part(connection: Connection, span: Span, size: int) -> Span:
    """The span's first `size` transactions, and any more of the same instant."""
    ((time,),) = NTH_TIME.run(connection, [span], skipped=size - 1)
    return span if time is None else span._replace(until=time)


def as_records(rows: list[Any], schema: pl.Schema) -> pl.DataFrame:
    frame = pl.DataFrame(rows, schema, orient="row")
    types = TYPE_NAMES[frame.drop_in_place("type")].alias("type")
    return frame.hstack([types, STATUS_NAMES[frame.drop_in_place("declined")].alias("status")])


def read_cells(connection: Connection, spans: Sequence[Span], most: int = END) -> Cells:
    """In order of `merchant` and time: the first `most` of each span."""
    rows = READ.run(connection, spans, most=most)
    return dict(zip(READ_SCHEMA, zip(*rows, strict=True) if rows else repeat(()), strict=False))


def read(connection: Connection, spans: Sequence[Span]) -> pl.DataFrame:
    """Records without ids, in order of `merchant` and time."""
    return as_records(READ.run(connection, spans, most=END), READ_SCHEMA)


def read_newest(
    connection: Connection, span: Span, most: int, kinds: Collection[tuple[str, str]] = KINDS
) -> pl.DataFrame:
    """The span's last `most` records of these types and statuses, with ids, in order of time."""
    bits = sum(1 << place for place, kind in enumerate(KINDS) if kind in kinds)
    rows = READ_NEWEST.run(connection, [span], most=most, kinds=bits)
    return as_records(rows, pl.Schema({**READ_SCHEMA, "id": RECORD["id"]}))


def erase(connection: Connection, merchant_id: str) -> int:
    """Remove all that the ledger has of a merchant, and say how many transactions that was."""
    removed = [
        connection.execute(delete(table).where(table.c.merchant_id == merchant_id)).rowcount
        for table in (pending, progress, checkpoints, transactions)
    ]
    return removed[-1]
