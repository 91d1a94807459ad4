"""SQL for merchants: their names, onboarding facts and standing."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from datetime import datetime
from hashlib import sha256
from typing import Any, NamedTuple
from zlib import crc32

from sqlalchemy import ColumnElement, Connection, bindparam, delete, exists, select

from periscore.database.engine import lock
from periscore.database.statements import Statement
from periscore.database.tables.labels import labels
from periscore.database.tables.merchants import merchant_terms, merchants
from periscore.database.upserts import put
from periscore.merchants.standing import Standing, StandingName
from periscore.merchants.terms import MAX_WORDS, fold, terms_of

SELECT = select(*merchants.c["id", "name", "attributes", "standing", "alert_id", "hold_id"])
ONE = SELECT.where(merchants.c.id == bindparam("id"))
KNOWN = SELECT.outerjoin_from(
    merchant_terms, merchants, merchants.c.id == merchant_terms.c.merchant_id
)
KNOWN = KNOWN.where(merchant_terms.c.merchant_id == bindparam("id")).limit(1)
AMONG = merchants.c.id.in_(bindparam("ids", expanding=True))
LABELLED_FRAUD = exists().where(
    labels.c.merchant_id == merchants.c.id,
    labels.c.label == "fraud",
    labels.c.taken_back_at.is_(None),
    labels.c.reinstated_at.is_(None),
)
STATES = select(*merchants.c["id", "standing", "alert_id", "hold_id", "erased_at"])
STATES = STATES.add_columns(LABELLED_FRAUD.label("labelled_fraud")).where(AMONG)
FOUND = Statement("SELECT id FROM given JOIN merchants USING (id)", given="id text")
ERASED = select(merchants.c.id, merchants.c.erased_at).where(AMONG)
ADD_TERMS = Statement(
    "INSERT INTO merchant_terms SELECT * FROM given WHERE true ON CONFLICT DO NOTHING",
    given="merchant_id text, term text",
)
# SQLite takes 32,766 values a statement.
IDS_AT_ONCE = 10_000
LAST_CHARACTER = "\U0010ffff"


@dataclass
class Merchant:
    id: str
    name: str | None = None
    attributes: dict[str, Any] = field(default_factory=dict)
    standing: StandingName = "clear"
    alert_id: int | None = None
    hold_id: int | None = None

    @property
    def state(self) -> Standing:
        return Standing.of(self.id, self.standing, self.alert_id, self.hold_id)


class State(NamedTuple):
    """What a writer needs to know of a merchant's row."""

    standing: Standing
    erased_at: datetime | None
    labelled_fraud: bool


def lock_merchants(connection: Connection, merchant_ids: Collection[str]) -> None:
    # Merchants share a few hundred locks, because Postgres has room for only some thousands.
    lock(connection, (f"merchant {crc32(id_.encode()) % 256}" for id_ in merchant_ids))


def read(connection: Connection, merchant_id: str) -> Merchant:
    """In one statement. A merchant of which nothing is known is clear."""
    row = connection.execute(ONE, {"id": merchant_id}).first()
    return Merchant(*row) if row else Merchant(merchant_id)


def get(connection: Connection, merchant_id: str) -> Merchant | None:
    """None for a merchant that was never described, alerted, labelled, held or remembered."""
    row = connection.execute(KNOWN, {"id": merchant_id}).first()
    if row is None:
        return None
    return Merchant(*row) if row.id else Merchant(merchant_id)


def get_many(connection: Connection, merchant_ids: Collection[str]) -> dict[str, Merchant]:
    ids = list(merchant_ids)
    return {
        row.id: Merchant(*row)
        for start in range(0, len(ids), IDS_AT_ONCE)
        for row in connection.execute(
            SELECT.where(AMONG), {"ids": ids[start : start + IDS_AT_ONCE]}
        )
    }


def attributes_of(connection: Connection, ids: Collection[str]) -> dict[str, dict[str, Any]]:
    return {id_: m.attributes for id_, m in get_many(connection, ids).items() if m.attributes}


def names_of(connection: Connection, ids: Collection[str]) -> dict[str, str]:
    return {id_: m.name for id_, m in get_many(connection, ids).items() if m.name}


def describe(
    connection: Connection,
    merchant_id: str,
    name: str | None = None,
    attributes: Mapping[str, Any] | None = None,
) -> Merchant:
    """What is None stays as it is."""
    lock_merchants(connection, [merchant_id])
    merchant = read(connection, merchant_id)
    merchant.name = merchant.name if name is None else name
    merchant.attributes = merchant.attributes if attributes is None else dict(attributes)
    put(
        connection,
        merchants,
        [{"id": merchant_id, "name": merchant.name, "attributes": merchant.attributes}],
    )
    own = merchant_terms.c.merchant_id == merchant_id
    terms = terms_of(merchant_id, merchant.name)
    connection.execute(delete(merchant_terms).where(own, merchant_terms.c.term.not_in(terms)))
    add_terms(connection, {merchant_id: terms})
    return merchant


def remember(connection: Connection, merchant_ids: Collection[str]) -> None:
    """Let searches find these merchants."""
    add_terms(connection, {id_: terms_of(id_) for id_ in merchant_ids})


def add_terms(connection: Connection, terms: Mapping[str, Collection[str]]) -> None:
    ADD_TERMS.run(connection, sorted((id_, term) for id_, own in terms.items() for term in own))


def erasure_mark(merchant_id: str) -> str:
    """What stands for an erased merchant. Only someone who has the id can recognise it."""
    return f"erased-{sha256(merchant_id.encode()).hexdigest()[:32]}"


def erasure_times(connection: Connection, merchant_ids: Iterable[str]) -> dict[str, datetime]:
    """When each of these that was ever erased last was."""
    marked = {erasure_mark(id_): id_ for id_ in merchant_ids}
    marks = [mark for (mark,) in FOUND.run(connection, [(mark,) for mark in marked])]
    found = connection.execute(ERASED, {"ids": marks}).all() if marks else []
    return {marked[mark]: erased_at for mark, erased_at in found if erased_at}


def states(connection: Connection, merchant_ids: Collection[str]) -> dict[str, State]:
    marked = {erasure_mark(id_): id_ for id_ in merchant_ids}
    rows = connection.execute(STATES, {"ids": [*merchant_ids, *marked]}).all()
    erased = {marked[row.id]: row.erased_at for row in rows if row.id in marked and row.erased_at}
    return {id_: State(Standing.of(id_), at, False) for id_, at in erased.items()} | {
        row.id: State(Standing.of(*row[:4]), erased.get(row.id), row.labelled_fraud)
        for row in rows
        if row.id in merchant_ids
    }


def save_standings(connection: Connection, standings: Sequence[Standing]) -> None:
    rows = [
        {"id": s.merchant_id, "standing": s.standing, "alert_id": s.alert, "hold_id": s.hold}
        for s in standings
    ]
    put(connection, merchants, rows)


def starts_with(text: str) -> ColumnElement[bool]:
    """A condition on `merchant_terms`, as a range that its index serves."""
    return (merchant_terms.c.term >= fold(text)) & (
        merchant_terms.c.term <= fold(text) + LAST_CHARACTER
    )


def find(connection: Connection, text: str, limit: int) -> list[Merchant]:
    """Merchants whose id, or a word of whose name, starts with the text."""
    query = select(merchant_terms.c.merchant_id).where(starts_with(text))
    query = query.order_by(merchant_terms.c.term).limit(limit * (MAX_WORDS + 1))
    ids = list(dict.fromkeys(connection.scalars(query)))[:limit]
    described = get_many(connection, ids)
    return [described.get(id_) or Merchant(id_) for id_ in ids]
