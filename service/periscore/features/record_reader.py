"""From the rows of a file to records, before repeats and steps are merged."""

from collections.abc import Iterator

import polars as pl

from periscore.errors import PeriscoreError
from periscore.features.account import Account
from periscore.features.currencies import to_currencies, with_marks
from periscore.features.identity import with_refund_ids
from periscore.features.layout import FileLayout, find_roles
from periscore.features.money import MOST_CURRENCIES, to_amounts
from periscore.features.record import TYPE
from periscore.features.refunds import RefundColumn
from periscore.features.vocabulary import Vocabulary
from periscore.inference.frames import CellError, to_categories
from periscore.tables.cells import to_countries, to_ids, to_labels, to_words
from periscore.tables.money_cells import marks_of
from periscore.tables.reader import Table
from periscore.tables.times import to_moments, usual_clock
from periscore.zones import zone_named

READERS = {
    "id": to_ids,
    "refund_id": to_ids,
    "payer": to_ids,
    "channel": to_words,
    "country": to_countries,
    "mcc": to_categories,
    "label": to_labels,
}
NUMERIC_ROLES = ("amount", "refund", "mcc", "label")
ROW = "periscore_row"


class RecordReader:
    """Beside the record's fields, a row has its `stage`, `step` and sign, and any `refunded` part."""

    def __init__(self, table: Table, layout: FileLayout, account: Account) -> None:
        zone_named(layout.timezone)
        zone_named(layout.clock or layout.timezone)
        self._table, self._layout, self._account = table, layout, account
        self._vocabulary = Vocabulary(layout.means, layout.approved, layout.declined)
        self.roles = find_roles(table, layout)
        self.time_columns = [table.require(name) for name in layout.time]
        self.clock = layout.clock or usual_clock(self.time_columns, layout.timezone)
        self._refunds = RefundColumn(self.roles["refund"]) if "refund" in self.roles else None
        self.currencies: set[str] = set()

    def batches(self) -> Iterator[pl.DataFrame]:
        columns = [*self.roles.values(), *self.time_columns]
        verbatim = [column for role, column in self.roles.items() if role not in NUMERIC_ROLES]
        money = {self.roles[role] for role in ("amount", "refund") if role in self.roles}
        for source, batch in self._table.map_sources(self._convert, columns, verbatim, money=money):
            if len(batch):
                yield batch.with_columns(source=pl.lit(source, pl.UInt32))
        with self._table.blamed():
            self._vocabulary.check_options()
            if self._vocabulary.has_step_rows and "id" not in self.roles:
                raise PeriscoreError(
                    "has a row for each step of a payment. Name the column that ties the steps "
                    "together with --id."
                )

    def _convert(self, batch: pl.DataFrame) -> pl.DataFrame:
        """Rows are skipped before their other cells are read, which may hold anything."""
        self._account.rows += len(batch)
        merchants = to_ids(batch[self.roles["merchant"]])
        self._account.skip("no merchant", merchants.null_count())
        named = merchants.is_not_null()
        batch = batch.with_row_index(ROW).filter(named)
        if not len(batch):
            return batch
        try:
            read = self._read_words(batch).with_columns(merchant_id=merchants.filter(named))
            for word, rows in read["skipped"].drop_nulls().value_counts().rows():
                self._account.skip(f"bookkeeping ({word})", rows)
            kept = read["skipped"].is_null()
            batch = batch.filter(kept)
            return self._records(batch, read.filter(kept)) if len(batch) else batch
        except CellError as error:
            error.index = batch[error.index, ROW]
            raise

    def _text(self, batch: pl.DataFrame, role: str) -> pl.Series:
        if role in self.roles:
            return to_categories(batch[self.roles[role]])
        return pl.repeat(None, len(batch), dtype=pl.String, eager=True)

    def _read_words(self, batch: pl.DataFrame) -> pl.DataFrame:
        types = self._text(batch, "type")
        if self._refunds:
            marked = self._refunds.types(batch)
            types = types.fill_null(marked) if "type" in self.roles else marked
        return self._vocabulary.read(types, self._text(batch, "status"))

    def _records(self, batch: pl.DataFrame, read: pl.DataFrame) -> pl.DataFrame:
        layout, cells = self._layout, {role: batch[name] for role, name in self.roles.items()}
        first_time = self._table.time_column(self.time_columns[0])
        times = [batch[name] for name in self.time_columns]
        moments = to_moments(times, first_time, layout.timezone, layout.clock)
        marks = batch[marks_of(self.roles["amount"])]
        currencies = with_marks(to_currencies(self._text(batch, "currency")), marks)
        self.currencies.update(currencies.drop_nulls().unique())
        if len(self.currencies) > MOST_CURRENCIES:
            raise PeriscoreError(f"column {currencies.name!r} does not hold currencies.")
        fields = {role: reader(cells[role]) for role, reader in READERS.items() if role in cells}
        if "currency" in cells or not self._table.schema[self.roles["amount"]].is_numeric():
            fields["currency"] = currencies
        fields["amount"] = to_amounts(cells["amount"], currencies, minor_units=layout.minor_units)
        if self._refunds:
            parts = self._refunds.parts(batch, cells["amount"])
            fields["refunded"] = to_amounts(parts, currencies, minor_units=layout.minor_units).abs()
        rows = read.with_columns(time=moments.instants, timed=moments.timed, **fields)
        outgoing = rows["either_way"] & (rows["amount"] < 0).fill_null(False)
        self._account.skip("paid by the merchant", int(outgoing.sum()))
        rows = with_refund_ids(with_types(rows.filter(~outgoing)))
        return rows.drop("either_way", "typed_by_status", "skipped")


def with_types(rows: pl.DataFrame) -> pl.DataFrame:
    """Settle each row's type by its words, its sign and its refunded part."""
    payment, refund = pl.lit("payment", TYPE), pl.lit("refund", TYPE)
    amount, kind = pl.col("amount"), pl.col("type").fill_null(payment)
    if "refunded" in rows.columns:
        part = pl.col("refunded")
        # A sale whose status says that it was refunded is still a sale.
        is_sale = (part > 0) & (amount > 0) & pl.col("typed_by_status") & (kind == refund)
        only_refund = (part > 0) & (amount.fill_null(0) == 0) & (kind == payment)
        kind = pl.when(is_sale).then(payment).when(only_refund).then(refund).otherwise(kind)
        amount = pl.when(only_refund).then(part).otherwise(amount)
    kind = pl.when((kind == payment) & (amount < 0)).then(refund).otherwise(kind)
    return rows.with_columns(type=kind, amount=amount.abs(), negative=(amount < 0).fill_null(False))
