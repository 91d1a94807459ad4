"""How far each merchant has been brought: its checkpoints, and the changes that still wait."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, insert

from periscore.database.engine import lock
from periscore.database.statements import Statement
from periscore.database.tables.transactions import checkpoints
from periscore.engine.job import id_from
from periscore.transactions import pending
from periscore.transactions.times import END, START, present

# A larger summary is read only when it is sure to be needed.
SMALL_SUMMARY = 64 * 1024
# A merchant with more transactions keeps older checkpoints too, so a late one costs little.
FEW_TRANSACTIONS = 2000


@dataclass(slots=True)
class Checkpoint:
    """A summary of `covers` transactions up to `cut`. `summary` is None while it is not read."""

    cut: int = START
    covers: int = 0
    size: int = 0
    summary: bytes | None = None


@dataclass(slots=True)
class Progress:
    """`entries` are the merchant's in the queue, and `since` is the earliest change among them.

    `checkpoints` are in order, and only those that no change has spoiled. `stored` has the cuts of
    all in the database. A merchant that was never saved has the `version` 0.
    """

    merchant_id: str
    version: int
    first_version: int
    scored_with: int
    entries: list[int]
    since: int
    checkpoints: list[Checkpoint] = field(default_factory=list)
    stored: set[int] = field(default_factory=set)
    made: set[int] = field(default_factory=set)
    last_time: int = START

    @property
    def base(self) -> Checkpoint:
        return self.checkpoints[-1] if self.checkpoints else Checkpoint()

    def go_back_before(self, time: int) -> None:
        self.checkpoints = [c for c in self.checkpoints if c.cut < time]

    def add(self, newest: Checkpoint) -> None:
        """Of the older checkpoints, one is kept for each fourfold distance from the newest."""
        spaced: dict[int, Checkpoint] = {}
        for older in self.checkpoints:
            if older.covers > FEW_TRANSACTIONS:
                spaced.setdefault(((newest.covers - older.covers) // 256).bit_length() // 2, older)
        self.checkpoints = [*spaced.values(), newest]
        self.made.add(newest.cut)


# One statement, so that the queue and the checkpoints are seen at one moment.
LOADING = """SELECT given.merchant_id, p.version, p.first_version, p.scored_with,
    (SELECT {joined} FROM ledger_pending WHERE merchant_id = given.merchant_id),
    c.made_with, c.cut, c.covers, length(c.summary),
    CASE WHEN length(c.summary) <= :small AND c.made_with = :made_with THEN c.summary END
    FROM given LEFT JOIN {progress} LEFT JOIN {checkpoints}"""
LOAD = Statement(
    LOADING.format(
        joined="string_agg(id || ' ' || since, ' ')",
        progress="""LATERAL (SELECT * FROM ledger_progress
        WHERE merchant_id = given.merchant_id OFFSET 0) AS p ON true""",
        checkpoints="""LATERAL (SELECT * FROM ledger_checkpoints
        WHERE merchant_id = given.merchant_id OFFSET 0) AS c ON true""",
    ),
    given="merchant_id text",
    sqlite=LOADING.format(
        joined="group_concat(id || ' ' || since, ' ')",
        progress="ledger_progress AS p ON p.merchant_id = given.merchant_id",
        checkpoints="ledger_checkpoints AS c ON c.merchant_id = given.merchant_id",
    ),
)
SUMMARY = Statement(
    """SELECT summary FROM ledger_checkpoints
    WHERE merchant_id = :merchant_id AND cut = :cut AND made_with = :made_with"""
)
# A new merchant's entry must still be there, or else it has been erased meanwhile.
ADVANCE = Statement(
    """INSERT INTO ledger_progress
    (merchant_id, version, first_version, scored_with, last_time, trimmed)
    SELECT merchant_id, :version, :version, :scored_with, last_time, :now FROM given
    WHERE seen = coalesce(
        (SELECT version FROM ledger_progress WHERE merchant_id = given.merchant_id),
        (SELECT 0 FROM ledger_pending WHERE id = given.entry)
    )
    ON CONFLICT (merchant_id) DO UPDATE SET
    version = excluded.version, scored_with = excluded.scored_with, last_time = excluded.last_time
    RETURNING merchant_id""",
    given="merchant_id text, seen bigint, entry bigint, last_time bigint",
)
DROP = Statement(
    "DELETE FROM ledger_checkpoints WHERE (merchant_id, cut) IN (SELECT * FROM given)",
    given="merchant_id text, cut bigint",
)


def number_for(*parts: object) -> int:
    """For `made_with` and `scored_with`."""
    return int(id_from(*parts)[:15], 16)


def hold(connection: Connection, merchant_ids: Sequence[str]) -> None:
    """Whoever changes a merchant's progress or its entries holds it first."""
    lock(connection, [f"ledger {merchant_id}" for merchant_id in merchant_ids])


def load(connection: Connection, merchant_ids: Sequence[str], made_with: int) -> list[Progress]:
    """Merchants of which the ledger knows nothing are left out."""
    given = [(merchant_id,) for merchant_id in merchant_ids]
    rows = LOAD.run(connection, given, small=SMALL_SUMMARY, made_with=made_with)
    found: dict[str, Progress] = {}
    for merchant_id, version, first_version, scored_with, queued, maker, *checkpoint in rows:
        if version is None and queued is None:
            continue
        if (merchant := found.get(merchant_id)) is None:
            numbers = list(map(int, (queued or "").split()))
            merchant = found[merchant_id] = Progress(
                merchant_id=merchant_id,
                version=version or 0,
                first_version=first_version or 0,
                scored_with=scored_with or pending.UNSCORED,
                entries=numbers[::2],
                since=min(numbers[1::2], default=END),
            )
        if maker is not None:
            merchant.stored.add(checkpoint[0])
        if maker == made_with and checkpoint[0] < merchant.since:
            merchant.checkpoints.append(Checkpoint(*checkpoint))
            merchant.checkpoints.sort(key=lambda c: c.cut)
    return list(found.values())


def read_base(connection: Connection, merchant: Progress, made_with: int) -> None:
    """Read the newest checkpoint's summary. Another replica may have dropped it since `load`."""
    while (base := merchant.base).size and base.summary is None:
        key = {"merchant_id": merchant.merchant_id, "cut": base.cut, "made_with": made_with}
        if rows := SUMMARY.run(connection, **key):
            base.summary = rows[0][0]
        else:
            merchant.checkpoints.pop()


def save(
    connection: Connection, merchants: Sequence[Progress], made_with: int, scored_with: int
) -> list[str]:
    """Keep the checkpoints and remove the entries that were seen. Later entries stay.

    Returns the merchants that someone else saved first, for which nothing is changed.
    """
    hold(connection, [merchant.merchant_id for merchant in merchants])
    given = [(m.merchant_id, m.version, min(m.entries, default=0), m.last_time) for m in merchants]
    version = random.randrange(1, END)  # noqa: S311 - unique, not secret
    advanced = ADVANCE.run(
        connection, given, version=version, scored_with=scored_with, now=present()
    )
    won = {merchant_id for (merchant_id,) in advanced}
    entries, dropped, added = [], [], []
    for merchant in (m for m in merchants if m.merchant_id in won):
        entries += merchant.entries
        kept = {c.cut for c in merchant.checkpoints} - merchant.made
        dropped += [(merchant.merchant_id, cut) for cut in merchant.stored - kept]
        key = {"merchant_id": merchant.merchant_id, "made_with": made_with}
        added += [
            {**key, "cut": c.cut, "covers": c.covers, "summary": c.summary}
            for c in merchant.checkpoints
            if c.cut in merchant.made
        ]
    pending.remove(connection, entries)
    DROP.run(connection, dropped)
    if added:
        connection.execute(insert(checkpoints), added)
    return [merchant.merchant_id for merchant in merchants if merchant.merchant_id not in won]
