"""The schema of a bundle's `manifest.json`."""

from typing import Literal

from pydantic import BaseModel, ConfigDict, Field, JsonValue

from periscore.inference.recipe import Recipe

FORMAT_VERSION = 1
MAX_FPR = 0.5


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
    """A share with its 95% interval."""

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


class Manifest(Frozen):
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
