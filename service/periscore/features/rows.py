"""Feature rows: a merchant at a moment, from nothing later."""

from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import polars as pl
from numpy.typing import NDArray

from periscore.features.activity import MICROSECONDS_A_MINUTE, UNKNOWN, Activity, read_activity
from periscore.features.arrays import Real, Whole, run_starts, running
from periscore.features.catalogue import FEATURES, WINDOWED
from periscore.features.definitions import OF_THE_MOMENT
from periscore.features.formulas import WINDOW, Moments, windowed_features
from periscore.features.history import History
from periscore.features.moments import moments_of
from periscore.features.totals import WindowTotals
from periscore.features.trades import current_codes, last_trades
from periscore.features.windows import HISTORY_DAYS, OLDEST_DAYS, OPENING_DAYS, ROLLING
from periscore.inference.recipe import Recipe

__all__ = ["FEATURES", "HISTORY_DAYS", "feature_names", "feature_rows", "features_at"]

MICROSECONDS_AN_HOUR = 60 * MICROSECONDS_A_MINUTE
# Few enough for their totals to stay in the processor's cache.
MOMENTS_AT_ONCE = 512
MONEY = ("volume", "refunded", "paid_out", "unpriced")


class Measured(NamedTuple):
    """A column for each moment, and a row for each of `FEATURES` and of the month's `MONEY`."""

    features: NDArray[np.float32]
    money: Real


def feature_names(fields: Collection[str]) -> list[str]:
    """The numeric columns of a table whose transactions have these optional fields."""
    needs = {name: feature.measure.needs for name, feature in WINDOWED.items()}
    return [name for name in FEATURES if needs.get(name) in (None, *fields)]


def hours_since(times: Whole, activity: Activity, at: Whole) -> Real:
    hours = np.minimum((activity.time[at] - times) / MICROSECONDS_AN_HOUR, OLDEST_DAYS * 24)
    return np.where(activity.hour[at] == UNKNOWN, np.nan, hours)


def previous_times(history: History, activity: Activity, at: Whole) -> Whole:
    """The merchant's last instant before each of these."""
    instants = run_starts(activity.merchant, activity.time).nonzero()[0]
    before = instants[instants.searchsorted(at, "right") - 1] - 1
    is_own = (before >= 0) & (activity.merchant[before] == activity.merchant[at])
    return np.where(is_own, activity.time[before], history.last_time[activity.merchant[at]])


def features_at(history: History, activity: Activity, at: Whole, begins: int) -> Measured:
    """As of each of the transactions `at`. `begins` is the first day of the whole file or ledger."""
    cuts = np.append(run_starts(activity.merchant, activity.day), True)
    cuts[at + 1] = True
    for window in ROLLING.values():
        cuts[activity.window_starts(window, at)] = True
    periods, period = history.extended(activity, cuts[:-1])
    first_time, first_day = history.openings(activity)
    merchant, hour = activity.merchant[at], activity.hour[at]
    age = activity.day[at] - first_day[merchant]
    was_trading = first_day[merchant] < begins + OPENING_DAYS
    day_passed = np.where(hour == UNKNOWN, 1, (hour + 1) / 24)

    features = np.empty((len(FEATURES), len(at)), np.float32)
    features[0] = np.minimum(age, OLDEST_DAYS)
    features[1] = hours_since(first_time[merchant], activity, at)
    features[:2, was_trading & (age < OLDEST_DAYS)] = np.nan
    features[2] = hours_since(previous_times(history, activity, at), activity, at)
    features[2, first_time[merchant] == activity.time[at]] = np.nan
    totals, money = WindowTotals(periods, first_day), np.empty((len(MONEY), len(at)))
    for start in range(0, len(at), MOMENTS_AT_ONCE):
        some = slice(start, start + MOMENTS_AT_ONCE)
        within = totals.at(period[at[some]], activity.minute[at[some]])
        moments = Moments(age[some], was_trading[some], day_passed[some])
        features[len(OF_THE_MOMENT) :, some] = windowed_features(within, moments)
        money[:, some] = [within[name][WINDOW["30d"]] for name in MONEY]
    return Measured(features, money)


def labels_at(labels: pl.Series, activity: Activity, at: Whole) -> pl.Series:
    """Fraud if a transaction so far that day is, and unknown if none of them has a label."""
    today = activity.days.searchsorted(activity.days[at])
    flags = np.array([labels.fill_null(False), labels.is_not_null()], np.int64)
    before = running(flags)
    frauds, known = before[:, at + 1] - before[:, today]
    return pl.Series("label", frauds > 0).set(pl.Series(known == 0), None)


def feature_rows(prepared: pl.DataFrame, recipe: Recipe, begins: int) -> pl.DataFrame:
    """Daily or live rows for whole merchants, whose transactions are in order of merchant and time.

    A daily row is the row at the day's last transaction.
    """
    activity = read_activity(prepared)
    history = History.empty(activity.merchant[-1] + 1)
    at = moments_of(history.periods, activity, live=recipe.live)
    features = dict(zip(FEATURES, features_at(history, activity, at, begins).features, strict=True))
    date = pl.Series("date", activity.day[at]).cast(pl.Int32).cast(pl.Date)
    columns = [
        prepared["merchant"].gather(at),
        prepared["time"].gather(at) if recipe.live else date,
        *(
            pl.Series(name, features[name], nan_to_null=True)
            for name in feature_names(recipe.fields)
        ),
    ]
    if "mcc" in recipe.fields:
        trades = last_trades(prepared["mcc"], activity, at)
        columns.append(pl.Series("mcc", current_codes(trades, activity.day[at]), pl.String))
    if "label" in prepared.columns:
        columns.append(labels_at(prepared["label"], activity, at))
    return pl.DataFrame(columns)
