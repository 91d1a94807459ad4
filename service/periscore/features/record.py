"""The transaction record, for files and for the ledger, and what the measures read of it."""

from typing import Literal, get_args

import polars as pl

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
ROUND_AMOUNT = 10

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

    instants = transactions["time"].to_physical().to_numpy()
    days, within_day = divmod(instants + offsets_at(instants, recipe.timezone), DAY)
    own = pl.col("amount") * AMOUNT_UNITS
    converted = own
    if recipe.rates and "currency" in given:
        currencies = transactions["currency"]
        rate = currencies.replace_strict(recipe.rates, default=None, return_dtype=pl.Float64)
        converted = own * rate.set(currencies.is_null(), 1.0)
    is_round = (own.round().cast(pl.Int64) % (ROUND_AMOUNT * AMOUNT_UNITS) == 0) & (own > 0)
    is_text = given.get("payer") == pl.String
    prepared = transactions.with_columns(
        day=pl.Series(days, dtype=pl.Int32),
        hour=pl.when(field("timed")).then(pl.Series(within_day // HOUR, dtype=pl.Int8)),
        amount=converted.clip(0, LARGEST_AMOUNT * AMOUNT_UNITS).round().cast(pl.Int64),
        round=pl.when(converted.is_not_null()).then(is_round),
        type=field("type").cast(TYPE),
        declined=field("status") == "declined",
        payer=hashed(transactions["payer"]) if is_text else field("payer"),
        **{name: field(name) for name in ("channel", "country", "mcc") if name not in given},
    )
    return prepared.drop("timed", "status", strict=False)
