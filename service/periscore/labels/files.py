"""Reading labels from a table."""

from dataclasses import dataclass
from datetime import UTC, datetime

import polars as pl

from periscore.errors import PeriscoreError
from periscore.fields import MAX_NOTE
from periscore.inference.frames import refuse, to_categories
from periscore.labels.store import SAME_DAY, Label, Truth
from periscore.tables.cells import LABELS, to_flags, to_merchants
from periscore.tables.reader import Table
from periscore.tables.roles import ID, LABEL, TIME

NOT_A_LABEL = "is not a label. Use fraud, 1, yes or true; or legitimate, 0, no or false."


@dataclass(frozen=True)
class LabelColumns:
    """The names of a file's columns, where they are not the usual ones.

    `every_row` is the label of a file that only lists merchants.
    """

    id: str | None = None
    time: str | None = None
    label: str | None = None
    every_row: Truth | None = None


def read_labels(
    table: Table, layout: LabelColumns, actor: str, at: datetime
) -> tuple[list[Label], int]:
    """The labels, and how many rows give none. A row without a date is as of `at`."""
    merchant = table.choose(layout.id, ID, "merchant") or table.require(ID)
    time = table.choose(layout.time, "as_of", "first_date", TIME, "fraud_date", "time")
    truth, note = table.choose(layout.label, LABEL), table.find("note")
    if truth and layout.every_row:
        raise PeriscoreError(f"The file has a column {truth!r}, so leave out --as.")
    if not truth and not layout.every_row:
        raise PeriscoreError(
            f"The file has no column {LABEL!r}. Name it with --label, or if every merchant in the "
            "file is a fraud, say --as fraud."
        )

    def convert(batch: pl.DataFrame) -> pl.DataFrame:
        nothing = pl.Series([None] * len(batch), dtype=pl.String)
        notes = batch[note].cast(pl.String).str.replace_all("\0", "") if note else nothing
        refuse(notes, notes.str.len_chars() > MAX_NOTE, f"is longer than {MAX_NOTE:,} characters.")
        meanings = {**LABELS, "unsure": None}
        frauds = (
            to_flags(batch[truth], meanings, NOT_A_LABEL)  # type: ignore[arg-type]
            if truth
            else pl.Series([layout.every_row == "fraud"] * len(batch), dtype=pl.Boolean)
        )
        times = to_times(table, batch[time], at) if time else nothing.cast(pl.Datetime("us"))
        return pl.DataFrame(
            {ID: to_merchants(batch[merchant]), "fraud": frauds, "as_of": times, "note": notes}
        )

    columns = [name for name in (merchant, time, truth, note) if name]
    rows = [
        row
        for batch in table.map(convert, columns, [merchant, note or merchant])
        for row in batch.rows()
    ]
    labels = [
        Label(
            merchant_id=merchant_id,
            label="fraud" if fraud else "legitimate",
            as_of=as_of.replace(tzinfo=UTC) if as_of else at,
            source="late",
            actor=actor,
            received_at=at,
            note=text or None,
        )
        for merchant_id, fraud, as_of, text in rows
        if fraud is not None
    ]
    # Frauds last, so that no other row of the same file takes one back.
    labels.sort(key=lambda label: label.label == "fraud")
    return labels, len(rows) - len(labels)


def to_times(table: Table, cells: pl.Series, at: datetime) -> pl.Series:
    """In UTC, and null where a cell is empty."""
    known = to_categories(cells.cast(pl.String)).is_not_null()
    if not known.any():
        return pl.Series([None] * len(cells), dtype=pl.Datetime("us"))
    # Empty cells borrow a neighbour's date, so that an error names the right row.
    filled = pl.select(pl.when(known).then(cells)).to_series().forward_fill().backward_fill()
    times = table.times(filled.alias(cells.name))
    # East of UTC it is tomorrow already.
    refuse(cells, known & (times > at.replace(tzinfo=None) + SAME_DAY), "lies in the future.")
    return pl.select(pl.when(known).then(times)).to_series()
