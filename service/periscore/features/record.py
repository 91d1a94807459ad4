"""The transaction record, for files and for the ledger, and what the measures read of it."""

from collections.abc import Sequence
from typing import Literal, get_args

import numpy as np
import polars as pl

from periscore.features.arrays import Flags, Real, Whole
from periscore.inference.recipe import Recipe
from periscore.zones import DAY, HOUR, offsets_at

TransactionType = Literal["payment", "refund", "dispute", "payout"]
Status = Literal["approved", "declined"]

TYPES: tuple[TransactionType, ...] = get_args(TransactionType)
STATUSES: tuple[Status, ...] = get_args(Status)
TYPE, STATUS = pl.Enum(TYPES), pl.Enum(STATUSES)

# Amounts are summed as whole numbers of this fraction, so that no sum depends on its order.
AMOUNT_UNITS = 10_000
LARGEST_AMOUNT = 1e12
LARGEST_UNITS = LARGEST_AMOUNT * AMOUNT_UNITS
ROUND_AMOUNT = 10
UNKNOWN = -1

RECORD = pl.Schema(
    {
        "id": pl.String(),
        "merchant_id": pl.String(),
        "time": pl.Datetime("us", "UTC"),
        # False where only the date is known. `time` is then the start of that local day.
        "timed": pl.Boolean(),
        # In whole units of `currency`, and never negative: `type` says which way it went.
        "amount": pl.Float64(),
        "type": TYPE,
        "status": STATUS,
        "currency": pl.String(),
        "payer": pl.String(),
        "channel": pl.String(),
        "country": pl.String(),
        "mcc": pl.String(),
    }
)
# A later record replaces an earlier one that agrees with it on these.
IDENTITY = ("merchant_id", "id", "type")
DEFAULTS = {"timed": True, "type": "payment", "status": "approved"}


def hashed(payers: pl.Series) -> pl.Series:
    """A number for each payer, good only for telling them apart within one run."""
    return payers.hash().reinterpret(signed=True).set(payers.is_null(), None)


def local_clock(instants: Whole, timed: Flags, recipe: Recipe) -> tuple[Whole, Whole]:
    """The day since 1970 and the hour, which is `UNKNOWN` for a plain date."""
    days, within_day = divmod(instants + offsets_at(instants, recipe.timezone), DAY)
    return days, np.where(timed, within_day // HOUR, UNKNOWN)


def converted(
    amounts: Real, currency: Whole, codes: Sequence[str], recipe: Recipe
) -> tuple[Whole, Flags]:
    """Each amount in `AMOUNT_UNITS`, or `UNKNOWN`, and whether it is round in its own currency.

    `currency` is a place in `codes`, counted from 1, or 0 for none.
    """
    rates = [recipe.rates.get(code, np.nan) if recipe.rates else 1.0 for code in codes]
    own = amounts * AMOUNT_UNITS
    units = np.rint((own * np.array([1.0, *rates])[currency]).clip(0, LARGEST_UNITS))
    known = ~np.isnan(units)
    whole = np.where(known, np.rint(own), 1).astype(np.int64)
    is_round = (whole % (ROUND_AMOUNT * AMOUNT_UNITS) == 0) & (own > 0)
    return np.where(known, units, UNKNOWN).astype(np.int64), is_round


def prepare(transactions: pl.DataFrame, recipe: Recipe) -> pl.DataFrame:
    """The records, in their order, as the measures read them. Other columns pass through.

    Only `time` and `amount` must be there. `payer` may already be a hash. The result has:

    - `day` since 1970 and `hour`, in the recipe's zone; `hour` is null for a plain date;
    - `amount` in `AMOUNT_UNITS` of the recipe's currency, null if it or its rate is unknown;
    - `round`, whether the amount is round in its own currency, null where `amount` is;
    - `type`, `declined`, `payer` as a number, `channel`, `country` and `mcc`.
    """
    given = transactions.schema

    def field(name: str) -> pl.Expr:
        if name in given:
            return pl.col(name)
        return pl.lit(DEFAULTS.get(name), pl.Int64 if name == "payer" else RECORD[name])

    codes = transactions["currency"].drop_nulls().unique().to_list() if "currency" in given else []
    instants, timed, amounts, currency = (
        column.to_numpy()
        for column in transactions.select(
            pl.col("time").to_physical(),
            field("timed").fill_null(False).alias("timed"),
            pl.col("amount").cast(pl.Float64),
            (field("currency").cast(pl.Enum(codes)).to_physical().cast(pl.Int64) + 1).fill_null(0),
        )
    )
    days, hours = local_clock(instants, timed, recipe)
    units, is_round = converted(amounts, currency, codes, recipe)
    priced, is_text = pl.Series(units != UNKNOWN), given.get("payer") == pl.String
    prepared = transactions.with_columns(
        day=pl.Series(days, dtype=pl.Int32),
        hour=pl.when(field("timed")).then(pl.Series(hours, dtype=pl.Int8)),
        amount=pl.when(priced).then(pl.Series(units)),
        round=pl.when(priced).then(pl.Series(is_round)),
        type=field("type").cast(TYPE),
        declined=field("status") == "declined",
        payer=hashed(transactions["payer"]) if is_text else field("payer"),
        **{name: field(name) for name in ("channel", "country", "mcc") if name not in given},
    )
    return prepared.drop("timed", "status", strict=False)
