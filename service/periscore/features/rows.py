"""Feature rows: a merchant at a moment, from nothing later."""

from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from periscore.features.activity import MICROSECONDS_A_MINUTE, Activity, read_activity
from periscore.features.arrays import Real, Whole, run_starts, running
from periscore.features.catalogue import FEATURES, WINDOWED
from periscore.features.definitions import AGES
from periscore.features.formulas import WINDOW, Moments, windowed_features
from periscore.features.history import MerchantHistory
from periscore.features.moments import last_of_day, moments_of
from periscore.features.prepared import PreparedArrays
from periscore.features.record import UNKNOWN
from periscore.features.totals import WindowTotals
from periscore.features.trades import current_codes, last_trades
from periscore.features.windows import HISTORY_DAYS, OLDEST_DAYS, OPENING_DAYS, ROLLING
from periscore.inference.recipe import Recipe

__all__ = ["FEATURES", "HISTORY_DAYS", "feature_names", "feature_rows", "measured"]

MICROSECONDS_AN_HOUR = 60 * MICROSECONDS_A_MINUTE
# Few enough for their totals to stay in the processor's cache.
MOMENTS_AT_ONCE = 512
# Each takes about 500 bytes meanwhile.
TRANSACTIONS_AT_ONCE = 250_000
MONEY = ("volume", "refunded", "paid_out", "unpriced")


class Measured(NamedTuple):
    """A column for each moment, and a row for each of `FEATURES` and of the month's `MONEY`."""

    features: NDArray[np.float32]
    mcc: list[str | None]
    money: Real


def feature_names(fields: Collection[str]) -> list[str]:
    """The numeric columns of a table whose transactions have these optional fields."""
    needs = {name: feature.measure.needs for name, feature in WINDOWED.items()}
    return [name for name in FEATURES if needs.get(name) in (None, *fields)]


def measured(history: MerchantHistory, activity: Activity, at: Whole, begins: int) -> Measured:
    """As of each of the transactions `at`. `begins` is the first day of the whole file or ledger."""
    cuts = np.append(run_starts(activity.days), True)
    cuts[at + 1] = True
    for window in ROLLING.values():
        cuts[activity.window_starts(window, at)] = True
    periods, period = history.extended(activity, cuts[:-1])
    first_time, first_day = history.openings(activity)
    merchant, hour = activity.merchant[at], activity.hour[at]
    age = activity.day[at] - first_day[merchant]
    hours = (activity.time[at] - first_time[merchant]) / MICROSECONDS_AN_HOUR
    hours[hour == UNKNOWN] = np.nan
    was_trading = first_day[merchant] < begins + OPENING_DAYS
    day_passed = np.where(hour == UNKNOWN, 1, (hour + 1) / 24)

    features, money = (
        np.empty((len(FEATURES), len(at)), np.float32),
        np.empty((len(MONEY), len(at))),
    )
    ages, windowed = features[: len(AGES)], features[len(AGES) :]
    ages[:] = np.minimum(age, OLDEST_DAYS), np.minimum(hours, OLDEST_DAYS * 24)
    ages[:, was_trading & (age < OLDEST_DAYS)] = np.nan
    totals = WindowTotals(periods, first_day)
    for start in range(0, len(at), MOMENTS_AT_ONCE):
        some = slice(start, start + MOMENTS_AT_ONCE)
        within = totals.at(period[at[some]], activity.minute[at[some]])
        moments = Moments(age[some], was_trading[some], day_passed[some])
        windowed[:, some] = windowed_features(within, moments)
        money[:, some] = [within[name][WINDOW["30d"]] for name in MONEY]
    trades = last_trades(history.trades, activity, at)
    return Measured(features, current_codes(trades, activity.day[at]), money)


def labels_at(labels: pl.Series, activity: Activity, at: Whole) -> pl.Series:
    """Fraud if a transaction so far that day is, and unknown if none of them has a label."""
    today = activity.days.searchsorted(activity.days[at])
    before = running(np.array([labels.fill_null(False), labels.is_not_null()], np.int64))
    frauds, known = before[:, at + 1] - before[:, today]
    return pl.Series("label", frauds > 0).set(pl.Series(known == 0), None)


def parts_of(prepared: pl.DataFrame) -> Iterator[list[pl.DataFrame]]:
    """Runs of whole merchants. One with very many transactions comes alone, some days at a time."""
    merchant, day = (prepared[name].to_numpy() for name in ("merchant", "day"))
    bounds = np.append(run_starts(merchant).nonzero()[0], len(merchant))
    long = (np.diff(bounds) > TRANSACTIONS_AT_ONCE).nonzero()[0]
    for start, end in pairwise(sorted({0, *bounds[long], *bounds[long + 1], len(merchant)})):
        cuts = {start, end}
        if merchant[start] == merchant[end - 1]:
            days = np.maximum.accumulate(day[start:end])
            cuts.update(start + days.searchsorted(days[::TRANSACTIONS_AT_ONCE]))
        yield [prepared[int(first) : int(last)] for first, last in pairwise(sorted(cuts))]


def table_of(
    part: pl.DataFrame,
    history: MerchantHistory,
    activity: Activity,
    at: Whole,
    recipe: Recipe,
    begins: int,
) -> pl.DataFrame:
    found = measured(history, activity, at, begins)
    features = dict(zip(FEATURES, found.features, strict=True))
    date = pl.Series("date", activity.day[at]).cast(pl.Int32).cast(pl.Date)
    columns = [
        part["merchant"].gather(at),
        part["time"].gather(at) if recipe.live else date,
        *(
            pl.Series(name, features[name], nan_to_null=True)
            for name in feature_names(recipe.fields)
        ),
    ]
    if "mcc" in recipe.fields:
        columns.append(pl.Series("mcc", found.mcc, pl.String))
    if "label" in part.columns:
        columns.append(labels_at(part["label"], activity, at))
    return pl.DataFrame(columns)


def feature_rows(
    prepared: pl.DataFrame, recipe: Recipe, begins: int, *, day_ends: bool = False
) -> pl.DataFrame:
    """Daily or live rows for whole merchants, whose transactions are in order of merchant and time.

    With `day_ends`, live rows include each day's last moment.
    """
    tables = []
    for parts in parts_of(prepared):
        history = MerchantHistory.empty(parts[0]["merchant"].n_unique())
        for part in parts:
            activity = read_activity(PreparedArrays.of_frame(part), history.last_txn_time)
            at = moments_of(history.periods, activity, live=recipe.live)
            if day_ends:
                at = np.union1d(at, last_of_day(activity))
            tables.append(table_of(part, history, activity, at, recipe, begins))
            if part is not parts[-1]:
                history = history.after(activity)
    return pl.concat(tables)
