"""The schema of a bundle's `manifest.json`."""

from typing import Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, JsonValue

from periscore.inference.recipe import Recipe

FORMAT_VERSION = 1
MAX_FPR = 0.5
MAX_NAME_LENGTH = 80


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, allow_inf_nan=False)


class Histogram(Frozen):
    """Where ordinary rows fall, as a reference for drift.

    A value lies in bin `i` when `i` edges are at or below it. `shares` and `missing` sum to 1.
    """

    edges: list[float]
    shares: list[float]
    missing: float


class Feature(Frozen):
    """One input column of the graph.

    A category's code is its place in `categories`; any other category has the next code.
    """

    name: str
    kind: Literal["number", "category"]
    categories: list[str] = []
    description: str | None = None
    typical: float | str | None = None
    usual_range: tuple[float, float] | None = None
    histogram: Histogram = Histogram(edges=[], shares=[1.0], missing=0.0)


class SelfCheck(Frozen):
    """Synthetic rows, with null for missing, and the scores that the graph must give them."""

    rows: list[list[float | None]]
    scores: list[float]


class Estimate(Frozen):
    """A figure with its 95% interval."""

    value: float
    low: float
    high: float


class Validation(Frozen):
    calibration_rows: int
    calibration_merchants: int
    recall: Estimate | None = None
    precision: Estimate | None = None
    fpr: Estimate | None = None
    fpr_by_blanked_share: dict[str, float] = {}
    alerted_merchants_per_30_days: float | None = None
    fraudulent_merchants: int | None = None
    caught: Estimate | None = None
    hours_to_alert: Estimate | None = None
    honest_alerted: Estimate | None = None
    # Evenly spaced quantiles of the p-value at which each labelled merchant is first caught.
    catching_p_values: list[float] = []


class Fingerprints(Frozen):
    """The training rows' hashes up to a bound, by which `evaluate` knows such rows again."""

    hashes: list[int]
    up_to: int


class Training(Frozen):
    model: str
    preset: str
    seed: int
    device: str
    version: str
    rows: int
    frauds: int
    hidden_fraud: float
    simulated: bool
    columns: list[str]
    label_column: str
    id_column: str | None
    time_column: str | None
    left_out: dict[str, str]
    warnings: list[str]
    settings: dict[str, JsonValue]
    fingerprints: Fingerprints | None = None


class AlertCurve(Frozen):
    """Flagging `fpr[i]` of ordinary rows alerts `alert_rate[i]` of honest merchants in 30 days.

    Both rise strictly.
    """

    fpr: list[float] = Field(min_length=1)
    alert_rate: list[float] = Field(min_length=1)


def along(value: float, known: list[float], wanted: list[float]) -> float:
    """Straight between the points on logarithmic axes, and in proportion below the first."""
    if value <= known[0]:
        return value * wanted[0] / known[0]
    return float(np.exp(np.interp(np.log(value), np.log(known), np.log(wanted))))


class Manifest(Frozen):
    """`alert_rate` is set where the promise is per merchant; `fpr` is then the rate that keeps it.

    A model without a `name` goes by the name of its folder.
    """

    format_version: int = FORMAT_VERSION
    sha256: str
    features: list[Feature] = Field(min_length=1)
    fpr: float = Field(gt=0, lt=1)
    extrapolated_above: float
    max_missing_share: float
    self_check: SelfCheck
    score_histogram: Histogram
    validation: Validation
    training: Training
    recipe: Recipe | None = None
    alert_rate: float | None = None
    alert_curve: AlertCurve | None = None
    name: str | None = None

    def fpr_for(self, alert_rate: float) -> float | None:
        """The share of ordinary rows to flag, to alert this share of honest merchants in 30 days."""
        curve = self.alert_curve
        return along(alert_rate, curve.alert_rate, curve.fpr) if curve else None

    def alert_rate_for(self, fpr: float) -> float | None:
        curve = self.alert_curve
        return along(fpr, curve.fpr, curve.alert_rate) if curve else None

    def recall_at(self, fpr: float) -> float | None:
        """The share of fraudulent merchants that training expects to be caught at this rate."""
        p_values = self.validation.catching_p_values
        return sum(p_value <= fpr for p_value in p_values) / len(p_values) if p_values else None
