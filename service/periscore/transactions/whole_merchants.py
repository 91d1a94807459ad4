"""The ledger as whole merchants' records, for training and for trying a rule on the past."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import polars as pl
from sqlalchemy import Connection, select, union

from periscore.database.engine import Database
from periscore.database.tables.transactions import ledger, pending, progress
from periscore.features.record import prepare
from periscore.features.rows import feature_rows
from periscore.inference.recipe import OPTIONAL_FIELDS, Recipe
from periscore.tables.roles import ID
from periscore.transactions import store
from periscore.transactions.store import Span
from periscore.transactions.times import START, from_micros, present
from periscore.transactions.unsummarised import NEEDED, PART
from periscore.zones import DAY

BATCH, COUNTED_AT_ONCE = 100_000, 100
SAMPLE = 300_000


@dataclass(frozen=True)
class Contents:
    """Rows before `complete_from` lack history that retention has dropped, and teach nothing."""

    merchant_ids: list[str]
    begins: int
    complete_from: datetime | None

    def rows_of(
        self, records: pl.DataFrame, names: pl.Series, recipe: Recipe, *, day_ends: bool = False
    ) -> pl.DataFrame:
        """The feature rows of one of `batches`, whose merchants have these names."""
        rows = feature_rows(prepare(records, recipe), recipe, self.begins, day_ends=day_ends)
        return rows.with_columns(merchant=names.gather(rows["merchant"])).rename({"merchant": ID})


class Sample(NamedTuple):
    """`rows` are those of `merchants` of the `of_merchants` that were active."""

    rows: pl.DataFrame
    merchants: int
    of_merchants: int


def contents(connection: Connection, active_since: int = START) -> Contents:
    known = union(
        select(progress.c.merchant_id).where(progress.c.last_time >= active_since),
        select(pending.c.merchant_id),
    )
    begins, expired = connection.execute(select(ledger.c.first_day, ledger.c.expired_before)).one()
    complete_from = None if expired is None else from_micros(expired + NEEDED)
    return Contents(sorted(connection.scalars(known)), begins or 0, complete_from)


def batches(
    database: Database, merchant_ids: Sequence[str], after: int = START
) -> Iterator[pl.DataFrame]:
    """Whole merchants' records, in order of `merchant`, a place in `merchant_ids`, and of time.

    They have no ids, and payers are hashes. Of those up to `after`, only the first is given.
    """
    for start in range(0, len(merchant_ids), COUNTED_AT_ONCE):
        some = merchant_ids[start : start + COUNTED_AT_ONCE]
        spans = [Span(start + i, merchant_id, after) for i, merchant_id in enumerate(some)]
        with database.transaction(write=False) as connection:
            sizes = store.counts(connection, spans, BATCH)
        group, total = [], 0
        for span, size in zip(spans, sizes, strict=True):
            group.append(span)
            total += size
            if total >= BATCH or span is spans[-1]:
                with database.transaction(write=False) as connection:
                    records = read_whole(connection, group)
                if len(records):
                    yield records
                group, total = [], 0


def read_whole(connection: Connection, spans: Sequence[Span]) -> pl.DataFrame:
    found = store.extents(connection, [span.merchant_id for span in spans])
    openings = [
        span._replace(after=START, until=extent[0])
        for span, extent in zip(spans, found, strict=True)
        if extent and extent[0] <= span.after
    ]
    return store.read(connection, [*openings, *spans])


def recent_rows(database: Database, recipe: Recipe, days: int) -> Sample:
    """The last days' rows of as many merchants, chosen at random, as can be read quickly."""
    since = present() - days * DAY
    with database.transaction(write=False) as connection:
        active = contents(connection, since)
        merchant_ids = random.Random(0).sample(active.merchant_ids, len(active.merchant_ids))  # noqa: S311
        chosen = within_budget(connection, merchant_ids, since - NEEDED)
    live = recipe.model_copy(update={"live": True, "fields": OPTIONAL_FIELDS})
    names, frames = pl.Series("merchant_id", chosen, pl.String), []
    for records in batches(database, chosen, since - NEEDED):
        # Rules apply at every moment, and a count may reach its limit after a day's last live row.
        rows = active.rows_of(records, names, live, day_ends=True)
        frames.append(rows.filter(pl.col("time") >= from_micros(since)))
    return Sample(pl.concat(frames) if frames else pl.DataFrame(), len(chosen), len(merchant_ids))


def within_budget(connection: Connection, merchant_ids: Sequence[str], after: int) -> list[str]:
    """A merchant that would take up much of the sample alone is passed over."""
    chosen, total, most = list[str](), 0, 4 * PART
    for start in range(0, len(merchant_ids), COUNTED_AT_ONCE):
        some = merchant_ids[start : start + COUNTED_AT_ONCE]
        sizes = store.counts(
            connection, [Span(0, merchant_id, after) for merchant_id in some], most
        )
        for merchant_id, size in zip(some, sizes, strict=True):
            if total >= SAMPLE:
                return chosen
            if size < most:
                chosen.append(merchant_id)
                total += size
    return chosen
