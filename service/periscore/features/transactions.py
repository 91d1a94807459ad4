"""A table's transactions, a bounded share of the merchants at a time."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path
from tempfile import TemporaryDirectory

import polars as pl

from periscore.features.account import Account
from periscore.features.beginning import beginning
from periscore.features.currencies import symbol_meanings
from periscore.features.identity import NUMBER, merged, with_stable_ids
from periscore.features.layout import USUAL_LAYOUT, FileLayout, overlooked
from periscore.features.record import RECORD, hashed
from periscore.features.record_reader import RecordReader
from periscore.inference.recipe import OPTIONAL_FIELDS
from periscore.progress import Report, counted, silent
from periscore.tables.reader import Table, TableError
from periscore.zones import DAY

# Rows are sorted out on disk into shares of about this many, and handed on in smaller batches.
TRANSACTIONS_AT_ONCE, BATCHES_A_SHARE = 400_000, 4


@dataclass(frozen=True)
class Sorted:
    """`batches` hold whole merchants in order of time. `merchant` is a place in `merchants`."""

    merchants: pl.Series
    currencies: set[str]
    begins: int
    batches: Iterator[pl.DataFrame]


class Transactions:
    def __init__(self, table: Table, layout: FileLayout = USUAL_LAYOUT) -> None:
        self.table, self.layout, self.account = table, layout, Account()
        self._reader = RecordReader(table, layout, self.account)
        self.roles = self._reader.roles
        # A type such as Adyen's "Refused" tells the status too.
        told = {*self.roles, *["status"] * ("type" in self.roles)}
        self.fields = tuple(name for name in OPTIONAL_FIELDS if name in told)
        self.account.notes += self._notes()

    def _notes(self) -> Iterator[str]:
        times = self._reader.time_columns
        roles = {**self.roles, "time": " and ".join(times)}
        yield f"Used {', '.join(f'{column} as {role}' for role, column in roles.items())}"
        clock = self._reader.clock
        yield f"Days begin at midnight in {self.layout.timezone}; times without a zone are in {clock}"
        for warning in overlooked(self.table, self.layout, self.roles):
            yield f"Warning: {warning}"

    def records(self, report: Report = silent) -> Iterator[pl.DataFrame]:
        """Whole records, with any `label`. Each has an id, which is the same in every run."""
        with self.sorted(None, "Going through merchants", report, readable=True) as found:
            for batch in found.batches:
                absent = {n: pl.lit(None, dtype) for n, dtype in RECORD.items() if n not in batch}
                absent["merchant_id"] = pl.lit(found.merchants.gather(batch["merchant"]))
                records = with_stable_ids(batch.with_columns(**absent))
                yield records.select(*RECORD, *{"label"}.intersection(records.columns))

    @contextmanager
    def sorted(
        self,
        near: Path | None,
        stage: str,
        report: Report,
        *,
        readable: bool = False,
        rated: Collection[str] = (),
    ) -> Iterator[Sorted]:
        """Read everything into a scratch folder `near`. Ids and payers are hashed unless `readable`.

        `rated` are the currencies that have rates.
        """
        with TemporaryDirectory(prefix=".periscore-", dir=near) as scratch:
            parts: list[Path] = []
            days, kept = set[int](), 0
            for batch in self._reader.batches():
                hidden = [] if readable else [hashed(c) for c in batch if c.name in ("id", "payer")]
                parts.append(Path(scratch, f"{len(parts)}.part"))
                numbered = batch.with_columns(
                    *hidden, order=pl.int_range(kept, kept + len(batch), dtype=pl.Int64)
                )
                numbered.write_ipc(parts[-1], compression="lz4")
                days.update((batch["time"].to_physical() // DAY).unique())
                kept += len(batch)
                report("Reading transactions", self.account.rows, self.table.rows)
            if not parts:
                raise self._nothing_left()
            with self.table.blamed():
                symbols = symbol_meanings(self._reader.currencies, rated)
            self.account.notes += [f"Took {s} for {code}" for s, code in symbols.items() if code]
            currencies = {code for c in self._reader.currencies if (code := symbols.get(c, c))}
            merchants, folders = shares(parts, Path(scratch))
            batches = self._batches(
                counted(folders, stage, len(folders), report), symbols, readable=readable
            )
            yield Sorted(merchants, currencies, beginning(days), batches)

    def _batches(
        self, folders: Iterator[Path], symbols: dict[str, str | None], *, readable: bool
    ) -> Iterator[pl.DataFrame]:
        for folder in folders:
            rows = pl.scan_ipc(list(folder.iterdir()), glob=False, hive_partitioning=False)
            if not self._reader.currencies:
                rows = rows.drop("currency", strict=False)
            elif symbols:
                rows = rows.with_columns(pl.col("currency").replace(symbols))
            share = merged(rows.collect(), self.account)
            unused = () if readable else ("id", NUMBER, "has_payments_id")
            share = share.drop(unused, strict=False).sort("merchant", "time")
            self.account.add(share)
            sizes = share["merchant"].rle().struct["len"]
            self.account.merchants += len(sizes)
            groups = filled_in_turn(sizes, TRANSACTIONS_AT_ONCE // BATCHES_A_SHARE)
            starts = (sizes.cum_sum() - sizes).filter(groups.is_first_distinct())
            for start, end in pairwise([*starts, len(share)]):
                yield share[start:end]
        if not self.account.transactions:
            raise self._nothing_left()

    def _nothing_left(self) -> TableError:
        reasons = "; ".join(f"{why} ({rows:,})" for why, rows in self.account.skipped.items())
        return TableError(
            f"{self.table.name}: has no transactions. Every row was skipped: {reasons}."
        )


def filled_in_turn(sizes: pl.Series, room: int) -> pl.Series:
    """The group of each merchant, when a new group begins after every `room` transactions."""
    return (sizes.cast(pl.Int64).cum_sum() - sizes) // room


def shares(parts: list[Path], scratch: Path) -> tuple[pl.Series, list[Path]]:
    """Number the merchants in order, and sort their transactions into folders of bounded size."""
    rows = pl.scan_ipc(parts, glob=False)
    counts = rows.group_by("merchant_id").len().sort("merchant_id").collect(engine="streaming")
    share = filled_in_turn(counts["len"], TRANSACTIONS_AT_ONCE)
    numbered = counts.with_row_index("merchant").select("merchant_id", "merchant", share=share)
    rows.join(numbered.lazy(), "merchant_id").drop("merchant_id").sink_ipc(
        pl.PartitionBy(scratch, key="share", include_key=False),
        compression="lz4",
        record_batch_size=16_384,
        mkdir=True,
    )
    for part in parts:
        part.unlink()
    return counts["merchant_id"], [scratch / f"share={i}" for i in share.unique().sort()]
