"""Reading a transactions table into the few columns that features are made from."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import polars as pl

from periscore.errors import PeriscoreError
from periscore.inference.frames import parse_numbers, refuse, to_categories, to_numbers
from periscore.tables.cells import (
    YES_OR_NO,
    to_flags,
    to_ids,
    to_labels,
    to_merchants,
    to_words,
)
from periscore.tables.reader import Table
from periscore.tables.times import check_zone

# Amounts are summed as whole numbers of this fraction, so that no sum depends on its order.
AMOUNT_UNITS = 10_000
LARGEST_AMOUNT = 1e12
NIGHT_ENDS = 6

APPROVED = (
    *("approved", "accepted", "authorized", "authorised", "captured", "completed", "complete"),
    *("ok", "paid", "settled", "succeeded", "success", "successful", "pending", "00"),
)
DECLINED = ("declined", "decline", "denied", "error", "failed", "failure", "refused", "rejected")
REFUNDS = ("refund", "refunded", "reversal", "reversed", "return", "returned")
SALES = ("sale", "purchase", "payment", "charge")
USUAL_NAMES = {
    "payer": ("payer", "payer_id"),
    "status": ("status",),
    "refund": ("refund", "is_refund", "refunded"),
    "channel": ("channel",),
    "country": ("country",),
    "mcc": ("mcc",),
    "label": ("label",),
}


@dataclass(frozen=True)
class FileLayout:
    """Which column holds what. An optional one that is not named is looked for by its usual name.

    Days begin at midnight in `timezone`. Times that have no offset are in `clock`, or else in
    `timezone`. If `approved` or `declined` lists statuses, every other status is the opposite.
    """

    merchant: str
    time: str
    amount: str
    optional: dict[str, str | None] = field(default_factory=dict)
    timezone: str = "UTC"
    clock: str | None = None
    approved: tuple[str, ...] = ()
    declined: tuple[str, ...] = ()


def read_transactions(
    table: Table, layout: FileLayout
) -> tuple[dict[str, str], Iterator[pl.DataFrame]]:
    """The column used for each role, and the converted batches."""
    check_zone(layout.timezone)
    check_zone(layout.clock or layout.timezone)
    if layout.approved and layout.declined:
        raise PeriscoreError("Give --approved or --declined, not both.")
    roles = {role: table.require(getattr(layout, role)) for role in ("merchant", "time", "amount")}
    for role, names in USUAL_NAMES.items():
        if column := table.choose(layout.optional.get(role), *names):
            roles[role] = column

    def convert(batch: pl.DataFrame) -> pl.DataFrame:
        cells = {role: batch[column] for role, column in roles.items()}
        times = table.times(cells["time"], layout.timezone, layout.clock)
        amounts = to_numbers(cells["amount"]).cast(pl.Float64)
        refuse(cells["amount"], amounts.abs() > LARGEST_AMOUNT, "is too large for an amount.")
        columns = {
            "merchant": to_merchants(cells["merchant"]),
            "day": times.dt.date().cast(pl.Int32),
            "night": times.dt.hour() < NIGHT_ENDS,
            "amount": (amounts.abs() * AMOUNT_UNITS).round().cast(pl.Int64),
            "refund": (amounts < 0).fill_null(False),
        }
        if "status" in cells:
            columns["declined"] = is_declined(cells["status"], layout)
            columns["refund"] |= to_words(cells["status"]).is_in(REFUNDS).fill_null(False)
        if "refund" in cells:
            columns["refund"] |= is_refund(cells["refund"])
        if "payer" in cells:
            payers = to_ids(cells["payer"])
            columns["payer"] = payers.hash().set(payers.is_null(), None)
        readers = {
            "channel": to_words,
            "country": to_words,
            "mcc": to_categories,
            "label": to_labels,
        }
        columns |= {role: read(cells[role]) for role, read in readers.items() if role in cells}
        return pl.DataFrame(columns)

    verbatim = [roles[role] for role in ("merchant", "payer") if role in roles]
    return roles, table.map(convert, list(roles.values()), verbatim)


def is_declined(cells: pl.Series, layout: FileLayout) -> pl.Series:
    if listed := layout.approved or layout.declined:
        is_listed = to_words(cells).is_in(to_words(pl.Series(listed)).to_list())
        return is_listed if layout.declined else ~is_listed
    meanings = {**dict.fromkeys([*APPROVED, *REFUNDS], False), **dict.fromkeys(DECLINED, True)}
    reason = "is not a known status. List the statuses with --approved or with --declined."
    return to_flags(cells, meanings, reason)


def is_refund(cells: pl.Series) -> pl.Series:
    """The column may hold yes or no, a kind of transaction, or a refunded amount."""
    amounts, stray = parse_numbers(cells)
    if not stray.any():
        return amounts.fill_null(0) != 0
    meanings = {**YES_OR_NO, **dict.fromkeys(REFUNDS, True), **dict.fromkeys(SALES, False)}
    reason = "does not say whether this is a refund. Use yes or no."
    return to_flags(cells, meanings, reason).fill_null(False)
