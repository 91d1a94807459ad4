"""Building the merchant-day table, a bounded share of the merchants at a time."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from periscore.errors import PeriscoreError
from periscore.features.intake import FileLayout, read_transactions
from periscore.features.measures import merchant_days
from periscore.progress import Report, counted, silent
from periscore.tables.cells import to_merchants
from periscore.tables.reader import Table
from periscore.tables.writer import check_output, write_table

TRANSACTIONS_AT_ONCE = 500_000
TIMEZONE_NOTE = "periscore.timezone"


@dataclass(frozen=True)
class FraudList:
    """Merchants with the date of their fraud. That day and the `days` before it are fraud."""

    table: Table
    days: int = 30


@dataclass
class Built:
    roles: dict[str, str]
    transactions: int = 0
    merchants: int = 0
    rows: int = 0
    frauds: int = 0
    unmatched_frauds: int = 0


def fraud_dates(frauds: Table, layout: FileLayout) -> pl.DataFrame:
    merchant = frauds.find(layout.merchant, "merchant_id", "merchant") or frauds.require(
        "merchant_id"
    )
    day = frauds.find("date", "fraud_date", layout.time) or frauds.require("date")

    def convert(batch: pl.DataFrame) -> pl.DataFrame:
        days = frauds.times(batch[day], layout.timezone, layout.clock).dt.date()
        return pl.DataFrame({"merchant_id": to_merchants(batch[merchant]), "fraud_date": days})

    listed = pl.concat(frauds.map(convert, [merchant, day], [merchant]))
    return listed.group_by("merchant_id").min()


def with_listed_labels(rows: pl.DataFrame, dates: pl.DataFrame, days: int) -> pl.DataFrame:
    """Later days are dropped: what a merchant does once it is caught says nothing of fraud."""
    before = (pl.col("fraud_date") - pl.col("date")).dt.total_days()
    label = (before <= days).fill_null(False) | (
        pl.col("label") if "label" in rows.columns else False
    )
    joined = rows.join(dates, "merchant_id", "left", maintain_order="left")
    return joined.filter(before.fill_null(0) >= 0).with_columns(label=label).drop("fraud_date")


def shares(parts: pl.LazyFrame, scratch: Path) -> tuple[pl.Series, list[Path]]:
    """Number the merchants in order, and sort their transactions into folders of bounded size."""
    counts = parts.group_by("merchant").len().sort("merchant").collect(engine="streaming")
    share = (pl.col("len").cast(pl.Int64).cum_sum() - pl.col("len")) // TRANSACTIONS_AT_ONCE
    numbered = counts.with_row_index("number").select("merchant", "number", share=share)
    sorted_out = (
        parts.join(numbered.lazy(), "merchant").drop("merchant").rename({"number": "merchant"})
    )
    sorted_out.sink_ipc(
        pl.PartitionBy(scratch, key="share", include_key=False),
        compression="lz4",
        record_batch_size=16_384,
        mkdir=True,
    )
    return counts["merchant"], [scratch / f"share={i}" for i in numbered["share"].unique().sort()]


def build_features(
    table: Table,
    layout: FileLayout,
    out: Path,
    frauds: FraudList | None = None,
    span: tuple[date, date] = (date.min, date.max),
    report: Report = silent,
) -> Built:
    """Only the days within `span` are written, but earlier ones still count as their past."""
    check_output(out, table.path, frauds.table.path if frauds else None)
    dates = fraud_dates(frauds.table, layout) if frauds else None
    roles, batches = read_transactions(table, layout)
    built = Built(roles)
    out.parent.mkdir(parents=True, exist_ok=True)
    # Beside the output, because the system's temporary folder may be in memory.
    with TemporaryDirectory(prefix=".periscore-", dir=out.parent) as scratch:
        parts: list[Path] = []
        refunds = "refund" in roles or "status" in roles
        for batch in batches:
            parts.append(Path(scratch, f"{len(parts)}.part"))
            batch.write_ipc(parts[-1], compression="lz4")
            built.transactions += len(batch)
            refunds |= batch["refund"].any()
            report("Reading transactions", built.transactions, table.rows)
        merchants, folders = shares(pl.scan_ipc(parts, glob=False), Path(scratch))
        built.merchants = len(merchants)
        if dates is not None:
            built.unmatched_frauds = int((~dates["merchant_id"].is_in(merchants.implode())).sum())
            if built.unmatched_frauds == len(dates):
                raise PeriscoreError(
                    f"No merchant of the fraud list, such as {dates[0, 0]!r}, is in {table.name}, "
                    f"whose ids look like {merchants[0]!r}."
                )

        def rows() -> Iterator[pl.DataFrame]:
            for folder in counted(folders, "Building features", len(folders), report):
                own = pl.scan_ipc(list(folder.iterdir()), glob=False, hive_partitioning=False)
                days = merchant_days(own.collect(), refunds=refunds).filter(
                    pl.col("date").is_between(*span)
                )
                days = days.with_columns(merchant=merchants[days["merchant"]])
                days = days.rename({"merchant": "merchant_id"})
                if frauds and dates is not None:
                    days = with_listed_labels(days, dates, frauds.days)
                if "label" in days.columns:
                    built.frauds += int(days["label"].sum())
                yield days.cast({pl.Boolean: pl.Int8})

        built.rows = write_table(rows(), out, {TIMEZONE_NOTE: layout.timezone})
    return built
