"""Building the table of features."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from datetime import date
from pathlib import Path

import polars as pl

from periscore.features.frauds import FraudList
from periscore.features.money import rates_for, read_rates
from periscore.features.onboarding import Onboarding
from periscore.features.record import prepare
from periscore.features.rows import feature_rows
from periscore.features.transactions import Transactions
from periscore.inference.recipe import Recipe
from periscore.progress import Report, silent
from periscore.tables.reader import Table, TableError
from periscore.tables.roles import ID, LABEL, LISTED
from periscore.tables.times import to_clock
from periscore.tables.writer import check_output, write_table


@dataclass(frozen=True)
class TableOptions:
    """Only the days within `span` are written, but earlier ones still count as their past."""

    live: bool = False
    rates: Table | None = None
    onboarding: Onboarding | None = None
    frauds: FraudList | None = None
    span: tuple[date, date] = (date.min, date.max)


@dataclass
class Built:
    rows: int = 0
    frauds: int = 0
    warnings: list[str] = field(default_factory=list)


def build_features(
    transactions: Transactions,
    out: Path,
    options: TableOptions = TableOptions(),
    report: Report = silent,
) -> Built:
    table, zone = transactions.table, transactions.layout.timezone
    lists = [given.table for given in (options.frauds, options.onboarding) if given]
    check_output(out, *(path for t in (table, options.rates, *lists) if t for path in t.paths))
    rates = read_rates(options.rates) if options.rates else None
    out.parent.mkdir(parents=True, exist_ok=True)
    # Beside the output, because the system's temporary folder may be in memory.
    with transactions.sorted(out.parent, "Building features", report, rated=rates or ()) as found:
        if rates and not found.currencies:
            raise TableError(
                f"{table.name}: names no currency, which --rates needs. Name its column with --currency."
            )
        with table.blamed():
            recipe = Recipe(
                timezone=zone,
                rates=rates_for(found.currencies, rates),
                live=options.live,
                fields=transactions.fields,
                attributes=options.onboarding.names if options.onboarding else (),
            )
        built = Built(warnings=list(unmatched(options, found.merchants)))

        def rows_of(batch: pl.DataFrame) -> pl.DataFrame:
            first = batch[0, "merchant"]
            prepared = prepare(batch.with_columns(pl.col("merchant") - first), recipe)
            rows = feature_rows(prepared, recipe, found.begins)
            ids = found.merchants.gather(rows["merchant"] + first)
            rows = finished(rows.with_columns(merchant=ids).rename({"merchant": ID}), options, zone)
            built.frauds += int(rows[LABEL].sum()) if LABEL in rows.columns else 0
            return rows

        built.rows = write_table(map(rows_of, found.batches), out, recipe)
    return built


def finished(rows: pl.DataFrame, options: TableOptions, zone: str) -> pl.DataFrame:
    """The rows that were asked for, with onboarding columns and labels."""
    days = to_clock(rows["time"], zone).dt.date() if options.live else rows["date"]
    wanted = days.is_between(*options.span)
    if not wanted.all():
        rows, days = rows.filter(wanted), days.filter(wanted)
    if options.onboarding:
        rows = options.onboarding.joined(rows)
    if options.frauds:
        rows = options.frauds.labelled(rows, days)
    return rows.with_columns(rows[n].cast(pl.Int8) for n in (LABEL, LISTED) if n in rows.columns)


def unmatched(options: TableOptions, merchants: pl.Series) -> Iterator[str]:
    """Warnings of merchants that a list and the transactions do not share."""

    def shared_with(table: Table, listed: pl.Series, name: str) -> int:
        if count := int(listed.is_in(merchants.implode()).sum()):
            return count
        raise TableError(
            f"{table.name}: No merchant of the {name}, such as {listed[0]!r}, has transactions, "
            f"whose ids look like {merchants[0]!r}."
        )

    if frauds := options.frauds:
        idle = len(frauds.dates) - shared_with(frauds.table, frauds.dates[ID], "fraud list")
        if idle:
            yield f"{idle:,} listed merchants have no transactions"
    if onboarding := options.onboarding:
        absent = len(merchants) - shared_with(onboarding.table, onboarding.rows[ID], "table")
        if absent:
            yield f"{absent:,} merchants are not in {onboarding.table.name}"
