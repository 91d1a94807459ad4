"""The features themselves, for the transactions of some merchants."""

import numpy as np
import polars as pl

from periscore.features.intake import AMOUNT_UNITS
from periscore.features.day_windows import DAYS_APART, Parties, Real, Window, running

WINDOWS = (1, 7, 30)
# A window is compared with the 30 days before it, once a week of them is known.
PAST_DAYS, MIN_PAST_DAYS = 30, 7
ROUND_AMOUNT = 10
LOG_UNITS = 1000
PER_DAY = frozenset({"txn_count", "volume"})
# These are compared with the past as ratios. The rest are shares, and compared as differences.
SIZES = frozenset({"avg_ticket", "max_ticket", "payer_count", "channel_count", "country_count"})


def ratio(part: Real, whole: Real) -> Real:
    result = np.full(len(whole), np.nan)
    np.divide(part, whole, out=result, where=whole > 0)
    return result


def if_known(total: Real, with_amount: Real, count: Real) -> Real:
    """The sum of no transactions is zero, but that of some without amounts is unknown."""
    return np.where((with_amount == 0) & (count > 0), np.nan, total)


def daily_totals(transactions: pl.DataFrame) -> pl.DataFrame:
    """A sale is a transaction that was neither declined nor a refund."""
    has = transactions.columns
    declined = pl.col("declined").fill_null(False) if "declined" in has else pl.lit(False)
    refund = pl.col("refund") & ~declined
    sold = ~declined & ~pl.col("refund")
    sale, refunded = pl.when(sold).then("amount"), pl.when(refund).then("amount")
    logged = ((sale / AMOUNT_UNITS).log1p() * LOG_UNITS).round().cast(pl.Int64)
    counts = {
        "txns": pl.col("place").is_not_null(),
        "night": pl.col("night"),
        "sales": sold,
        "priced_sales": sale.is_not_null(),
        "volume": sale,
        "logs": logged,
        "squared_logs": logged * logged,
        "round": (sale % (ROUND_AMOUNT * AMOUNT_UNITS) == 0) & (sale > 0),
        "refunds": refund,
        "priced_refunds": refunded.is_not_null(),
        "refunded": refunded,
    }
    if "declined" in has:
        counts |= {"declines": declined, "with_status": pl.col("declined").is_not_null()}
    kept = [pl.col(name).max() for name in ("label", "mcc") if name in has]
    return (
        transactions.lazy()
        .with_columns(largest=sale, **{name: e.cast(pl.Int64) for name, e in counts.items()})
        .group_by("place")
        .agg(pl.col(list(counts)).sum(), pl.col("largest").max().fill_null(-1), *kept)
        .sort("place")
        .collect()
    )


class Measures:
    def __init__(self, transactions: pl.DataFrame, days: pl.DataFrame, *, refunds: bool) -> None:
        self._refunds = refunds
        self._largest = days["largest"].to_numpy()
        summed = days.select(pl.col(pl.Int64)).drop("place", "largest")
        self._sums = {cells.name: running(cells.to_numpy()) for cells in summed}
        self._parties = {
            name: Parties(transactions, name, days["place"].to_numpy())
            for name in ("payer", "channel", "country")
            if name in transactions.columns
        }

    def over(self, window: Window) -> dict[str, Real]:
        total = {name: window.total(sums) for name, sums in self._sums.items()}
        sales = total["priced_sales"]
        volume = if_known(total["volume"], sales, total["sales"])
        scatter = np.maximum(total["squared_logs"] * sales - total["logs"] ** 2, 0)
        found = {
            "txn_count": total["txns"],
            "volume": volume / AMOUNT_UNITS,
            "avg_ticket": ratio(volume, sales) / AMOUNT_UNITS,
            "max_ticket": window.largest(self._largest) / AMOUNT_UNITS,
            "ticket_spread": np.sqrt(ratio(scatter, sales * (sales - 1))) / LOG_UNITS,
            "round_amount_share": ratio(total["round"], sales),
            "night_share": ratio(total["night"], total["txns"]),
        }
        if "declines" in total:
            found["decline_rate"] = ratio(total["declines"], total["with_status"])
        if self._refunds:
            found["refund_rate"] = ratio(total["refunds"], total["txns"])
            refunded = if_known(total["refunded"], total["priced_refunds"], total["refunds"])
            found["refund_volume_share"] = ratio(refunded, refunded + volume)
        for name, parties in self._parties.items():
            seen = window.total(parties.transactions)
            distinct, pairs = parties.distinct_and_pairs(window)
            found[f"{name}_count"] = np.where(seen > 0, distinct, np.nan)
            found[f"{name}_concentration"] = ratio(pairs, seen * (seen - 1))
            found[f"new_{name}_share"] = ratio(window.total(parties.first_visits), seen)
        return found


def merchant_days(transactions: pl.DataFrame, *, refunds: bool) -> pl.DataFrame:
    """One row for each day on which a merchant had a transaction. `merchant` is a number here."""
    place = pl.col("merchant").cast(pl.Int64) * DAYS_APART + pl.col("day")
    transactions = transactions.with_columns(place=place)
    days = daily_totals(transactions)
    line = days["place"].to_numpy()
    merchant = line // DAYS_APART
    age = line - line[np.searchsorted(merchant, merchant)]
    measures = Measures(transactions, days, refunds=refunds)
    # Capped, or it would drift for as long as the data goes on.
    features = {"merchant_age_days": np.minimum(age, PAST_DAYS).astype(np.float32)}
    for length in WINDOWS:
        present = measures.over(Window(line, length))
        past = measures.over(Window(line, PAST_DAYS, ago=length))
        past_days = np.minimum(age + 1 - length, PAST_DAYS)
        for name, value in present.items():
            if name in PER_DAY:
                change = ratio(value * past_days / length, past[name])
            else:
                change = ratio(value, past[name]) if name in SIZES else value - past[name]
            change[past_days < MIN_PAST_DAYS] = np.nan
            features[f"{name}_{length}d"] = value.astype(np.float32)
            features[f"{name}_{length}d_vs_past"] = change.astype(np.float32)
    date = pl.Series(line % DAYS_APART).cast(pl.Int32).cast(pl.Date)
    table = pl.DataFrame({"merchant": merchant, "date": date, **features}, nan_to_null=True)
    return table.with_columns(days[name] for name in ("mcc", "label") if name in days.columns)
