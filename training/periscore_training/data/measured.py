"""Knowing a table of Periscore's own measures by its columns, which outlast any filtering."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from periscore.features.catalogue import FEATURES
from periscore.inference.manifest import Feature

AGE, TRADE = "merchant_age_days", "mcc"
# Of the time before a fraud, so that the fraud does not move its merchant to another group.
SIZES = ("txn_count_usual", "volume_usual")
LIVE_TIME = "time"
# A user's own table may well share a few names with ours.
MIN_MEASURES = 20
NEW_DAYS = 30


def are_measures(columns: Iterable[str]) -> bool:
    return len(set(FEATURES).intersection(columns)) >= MIN_MEASURES


def is_measured(features: Sequence[Feature]) -> bool:
    return are_measures(feature.name for feature in features)


def places(features: Sequence[Feature], names: Sequence[str]) -> list[int]:
    """Where those of the names stand that are features."""
    known = {feature.name: place for place, feature in enumerate(features)}
    return [known[name] for name in names if name in known]


def has_past(features: Sequence[Feature], values: NDArray[np.float32]) -> NDArray[np.bool_]:
    """False in a table's first weeks, when a merchant's age is unknown and its past is short."""
    return np.asarray(~np.isnan(values[:, places(features, [AGE])]).any(axis=1))
