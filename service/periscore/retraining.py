"""The ledger, with its verdicts and labels, as a table to train on.

It has every merchant, flagged or not, so frauds that the model missed are learned from too.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta
from pathlib import Path

import polars as pl
from sqlalchemy import Connection, func, select, union_all

from periscore.database.engine import Database
from periscore.database.tables.alerts import alerts
from periscore.database.tables.labels import labels
from periscore.database.tables.merchants import merchants
from periscore.errors import PeriscoreError
from periscore.features.frauds import FraudList
from periscore.features.layout import FileLayout
from periscore.features.money import rates_for
from periscore.features.onboarding import TAKEN, Onboarding
from periscore.features.table import TableOptions, finished
from periscore.inference.frames import fold
from periscore.inference.recipe import Recipe
from periscore.inference.values import category
from periscore.progress import Report
from periscore.tables.reader import Table
from periscore.tables.roles import ID
from periscore.tables.writer import write_table
from periscore.transactions import whole_merchants

# A flag or a label may mark a fraud's first day, so the days that follow may be fraud too.
DAYS_AFTER = 7


@dataclass(frozen=True)
class LedgerTable:
    path: Path
    recipe: Recipe


def fraud_list(connection: Connection, days_before: int, zone: str) -> FraudList | None:
    """Training learns which of the days around a merchant's first known fraud were fraud."""
    known = union_all(
        select(alerts.c.merchant_id, alerts.c.first_as_of.label("as_of")).where(
            alerts.c.status == "fraud", alerts.c.label_id.is_(None)
        ),
        select(labels.c.merchant_id, labels.c.as_of).where(
            labels.c.label == "fraud", labels.c.taken_back_at.is_(None)
        ),
    ).subquery()
    first = select(known.c.merchant_id, func.min(known.c.as_of)).group_by(known.c.merchant_id)
    rows = [(id_, as_of + timedelta(DAYS_AFTER)) for id_, as_of in connection.execute(first)]
    if not rows:
        return None
    table = Table(pl.DataFrame(rows, [ID, "date"], orient="row"))
    return FraudList(table, days_before + DAYS_AFTER, FileLayout(timezone=zone))


def onboarding(connection: Connection) -> Onboarding | None:
    described = connection.execute(select(merchants.c.id, merchants.c.attributes)).all()
    names = sorted({n for _, own in described for n in own or () if fold(n) not in TAKEN})
    if not names:
        return None
    rows = [(id_, *(category((own or {}).get(n)) for n in names)) for id_, own in described]
    schema = dict.fromkeys([ID, *names], pl.String)
    return Onboarding(Table(pl.DataFrame(rows, schema, orient="row")))


def only_currency(currencies: set[str]) -> dict[str, float]:
    try:
        return rates_for(currencies, None)
    except PeriscoreError as error:
        raise PeriscoreError(f"The ledger {error}") from None


def write_ledger_table(
    database: Database, recipe: Recipe, fraud_days: int, out: Path, report: Report
) -> LedgerTable:
    """Live rows, by the time zone and rates of `recipe`."""
    with database.transaction(write=False) as connection:
        contents = whole_merchants.contents(connection)
        options = TableOptions(
            live=True,
            onboarding=onboarding(connection),
            frauds=fraud_list(connection, fraud_days, recipe.timezone),
        )
    if not contents.merchant_ids:
        raise PeriscoreError("The service has no transactions. Send some with `periscore ingest`.")
    attributes = options.onboarding.names if options.onboarding else ()
    recipe = Recipe(timezone=recipe.timezone, rates=recipe.rates, live=True, attributes=attributes)
    ids, currencies = pl.Series(ID, contents.merchant_ids), set[str]()

    def tables() -> Iterator[pl.DataFrame]:
        for records in whole_merchants.batches(database, contents.merchant_ids):
            if not recipe.rates:
                currencies.update(records["currency"].drop_nulls().unique())
                only_currency(currencies)
            rows = contents.rows_of(records, ids, recipe)
            if contents.complete_from:
                rows = rows.filter(pl.col("time") >= contents.complete_from)
            yield finished(rows, options, recipe.timezone)
            report("Building features", records["merchant"][-1] + 1, len(ids))

    write_table(tables(), out, None)
    rates = recipe.rates or only_currency(currencies)
    return LedgerTable(out, recipe.model_copy(update={"rates": rates}))
