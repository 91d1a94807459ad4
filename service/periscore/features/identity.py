"""Making one transaction of the rows that tell of it."""

from datetime import timedelta
from zlib import crc32

import polars as pl

from periscore.features.account import Account
from periscore.features.record import AMOUNT_UNITS, RECORD, TYPE
from periscore.features.vocabulary import UNFINISHED

REPEATED = "repeated"
KEY = ["merchant", "id", "type"]
# Several refunds or disputes may share their payment's id. This tells them apart.
NUMBER = "number"
PARTY_DIGESTS = 2**16


def with_refund_ids(rows: pl.DataFrame) -> pl.DataFrame:
    """A refund goes by its own id where the file has one beside its payment's."""
    if "refund_id" not in rows.columns or "id" not in rows.columns:
        return rows.drop("refund_id", strict=False)
    own = pl.when(pl.col("type") == "refund").then("refund_id")
    rows = rows.with_columns(
        pl.col("has_payments_id") & own.is_null(), id=own.fill_null(pl.col("id"))
    )
    return rows.drop("refund_id")


def merged(rows: pl.DataFrame, account: Account) -> pl.DataFrame:
    """The transactions in some merchants' rows. `order` is a row's place in the files."""
    rows = without_returns(rows, account).with_columns(pl.lit(0, pl.UInt32).alias(NUMBER))
    if "id" not in rows.columns:
        rows = without_overlap(rows, account)
    else:
        shared = rows.select(pl.struct(KEY).hash().is_duplicated()).to_series()
        nameless = rows["id"].is_null()
        if shared.any():
            rows = pl.concat(
                [
                    rows.filter(~shared & ~nameless),
                    one_for_each_id(rows.filter(shared & ~nameless), account),
                    without_overlap(rows.filter(nameless), account),
                ]
            )
    unfinished = rows["stage"] == UNFINISHED
    account.skip("begun but never tried", int(unfinished.sum()))
    rows = rows.filter(~unfinished)
    if "refunded" in rows.columns:
        rows = with_refunded_parts(rows, account)
    return rows.drop("stage", "step", "source", "order")


def without_returns(rows: pl.DataFrame, account: Account) -> pl.DataFrame:
    """A dispute that was won, or a payout that bounced, may come back with the opposite sign."""
    moved = pl.col("type").is_in(["dispute", "payout"])
    key = ["source", "merchant", "type", "amount"]
    taken = rows.filter(moved, pl.col("negative")).select(key)
    back = rows.filter(moved, ~pl.col("negative")).join(taken, key, "semi")
    if len(back):
        account.skip("money that came back", len(back))
        rows = rows.join(back, "order", "anti", maintain_order="left")
    return rows.drop("negative")


def without_overlap(rows: pl.DataFrame, account: Account) -> pl.DataFrame:
    """Equal rows without ids are different payments in one source, and the same in two."""
    if rows["source"].n_unique() < 2:
        return rows
    fields = ["merchant", *(name for name in RECORD if name in rows.columns)]
    occurrence = pl.int_range(pl.len()).over("source", *fields)
    kept = rows.filter(pl.struct(*fields, occurrence=occurrence).is_first_distinct())
    account.skip(REPEATED, len(rows) - len(kept))
    return kept


def one_for_each_id(rows: pl.DataFrame, account: Account) -> pl.DataFrame:
    """A later row replaces an earlier one, unless they are different steps.

    The last step then gives the outcome, and the first with that outcome the time and the amount.
    """
    before = len(rows)
    rows = rows.sort("order").unique([*KEY, "step", "time", "amount"], keep="last")
    account.skip(REPEATED, before - len(rows))
    before = len(rows)
    may_be_several = (pl.col("type") != "payment") & (pl.col("step") > 0)
    # Two amounts at one instant are a correction, unless a report booked two steps together.
    is_correction = (
        pl.col("timed") & ~pl.col("has_payments_id") & (pl.col("time").diff() == timedelta(0))
    )
    is_another = ~is_correction.fill_null(False)
    number = (is_another.cum_sum() - 1).over(*KEY, "step", order_by=["time", "order"])
    rows = rows.with_columns(pl.when(may_be_several).then(number).otherwise(0).alias(NUMBER))
    key = [*KEY, NUMBER]
    rows = rows.sort("order").unique([*key, "step"], keep="last")
    account.skip("replaced by a later row with the same id", before - len(rows))

    outcome = pl.struct("stage", "status")
    latest = [
        pl.col(name).max().over(key) for name in ("refunded", "label") if name in rows.columns
    ]
    known = [
        pl.col(name).fill_null(pl.col(name).drop_nulls().first().over(key))
        for name in ("payer", "channel", "country", "mcc")
        if name in rows.columns
    ]
    kept = (
        rows.sort("stage", "time", "order")
        .with_columns(*latest, *known)
        .filter(outcome == outcome.last().over(key))
        .unique(key, keep="first")
    )
    account.skip("other steps of a transaction", len(rows) - len(kept))
    return kept


def with_refunded_parts(rows: pl.DataFrame, account: Account) -> pl.DataFrame:
    """A refund for the refunded part of each sale. Its own time is unknown, so it has the sale's.

    A refund that has a row of its own, with the sale's id or with this amount, is not added again.
    """
    is_sale = (pl.col("type") == "payment") & (pl.col("status") == "approved")
    refunds = rows.filter(is_sale, pl.col("refunded") > 0)
    refunds = refunds.with_columns(type=pl.lit("refund", TYPE), amount="refunded")
    if "id" in rows.columns:
        refunds = refunds.join(rows, KEY, "anti")
    place = pl.int_range(pl.len()).over("merchant", "amount", order_by="order").alias("place")
    listed = rows.filter(type="refund", status="approved")
    if "id" in rows.columns:
        listed = listed.join(rows.filter(is_sale), ["merchant", "id"], "anti")
    refunds = (
        refunds.with_columns(place)
        .join(listed.with_columns(place), ["merchant", "amount", "place"], "anti")
        .drop("place")
    )
    account.refunded_parts += len(refunds)
    return pl.concat([rows, refunds]).drop("refunded")


def with_stable_ids(records: pl.DataFrame) -> pl.DataFrame:
    """An id for each record, the same whenever the same rows are read.

    A refund with its payment's id gets its amount, which its steps share in whichever files they
    are. One that had none gets its time, amount and place among its equals. The digest of its payer is
    too short to give a card number away.
    """
    units = (pl.col("amount") * AMOUNT_UNITS).round().cast(pl.Int64).fill_null(-1)
    ids = pl.when(pl.col(NUMBER) == 0).then("id").otherwise(pl.format("{}#{}", "id", NUMBER))
    if records["has_payments_id"].any():
        place = pl.int_range(pl.len()).over("merchant_id", "id", "type", units, order_by=NUMBER)
        ids = (
            pl.when("has_payments_id")
            .then(pl.format("{}#{}-{}", "id", units, place))
            .otherwise(ids)
        )
    if records["id"].has_nulls():
        parties = records.select(
            pl.concat_str(pl.col("payer", "currency", "channel", "country").fill_null(""))
        ).to_series()
        digests = {party: crc32(party.encode()) % PARTY_DIGESTS for party in parties.unique()}
        records = records.with_columns(digest=parties.replace_strict(digests))
        equals = ("merchant_id", "id", "type", "time", "amount", "digest")
        place = pl.int_range(pl.len()).over(equals, order_by=["status", "payer"])
        ids = ids.fill_null(
            pl.format("{}-{}-{}-{}", pl.col("time").dt.epoch(), units, "digest", place)
        )
    return records.with_columns(id=ids).drop(NUMBER, "digest", strict=False)
