"""Why a row scored as it did."""

import numpy as np
from typing_extensions import TypedDict

from periscore.scoring.rows import Row
from periscore.scoring.scorer import Scorer
from periscore.scoring.values import Matrix, Value

MAX_REASONS = 5
SMALLEST_EFFECT = 0.005
# Wide models are probed this many features at a time, so that memory stays linear in the width.
BLOCK = 128


class Reason(TypedDict):
    feature: str
    value: Value
    typical: Value | None
    effect: float


def effects(scorer: Scorer, row: Matrix) -> Matrix:
    """How much each known value raises the score, against the typical value in its place.

    It is the mean of two probes: the fall when the value is taken out of this row, and the rise
    when it is put into a typical row. The first alone misses causes that back each other up.
    """
    typical = scorer.typical.copy()
    typical[np.isnan(row)] = np.nan
    own, usual = scorer.graph(np.stack([row, typical]))
    result = np.zeros_like(row)
    differing = np.flatnonzero((row != typical) & ~np.isnan(row))
    for start in range(0, len(differing), BLOCK):
        columns = differing[start : start + BLOCK]
        probed = columns[:, None] == np.arange(len(row))
        fall = own - scorer.graph(np.where(probed, typical, row))
        rise = scorer.graph(np.where(probed, row, typical)) - usual
        result[columns] = (fall + rise) / 2
    return result


def explain(scorer: Scorer, row: Row) -> list[Reason]:
    """The values that raise the score most, strongest first."""
    effect = effects(scorer, row.array)
    values = scorer.columns.by_name(row)
    features = scorer.manifest.features
    return [
        Reason(
            feature=features[i].name,
            value=values[features[i].name],
            typical=features[i].typical,
            effect=round(float(effect[i]), 3),
        )
        for i in np.argsort(-effect, kind="stable")[:MAX_REASONS]
        if effect[i] >= SMALLEST_EFFECT
    ]


def spelled(value: Value | None) -> str:
    """A value as a person would write it: three significant digits, and thousands in full."""
    if value is None:
        return "unknown"
    if isinstance(value, str):
        return value
    return f"{value:,.0f}" if 100 <= abs(value) < 1e15 else f"{value:.3g}"


def in_words(reason: Reason) -> str:
    return (
        f"{reason['feature']} = {spelled(reason['value'])} (typical {spelled(reason['typical'])})"
    )
