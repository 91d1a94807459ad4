"""Why a row scored as it did."""

import numpy as np
from typing_extensions import TypedDict

from periscore.inference.rows import Row
from periscore.inference.scorer import Scorer
from periscore.inference.values import Matrix, Value

MAX_REASONS = 5
SMALLEST_EFFECT = 0.005
# More features than this are probed in as many groups, and the strongest groups are probed again.
GROUPS, GROUPS_KEPT = 48, 12


class Reason(TypedDict):
    feature: str
    value: Value
    typical: Value | None
    effect: float


def effects(scorer: Scorer, row: Matrix) -> Matrix:
    """How much each known value raises the score, against the typical value in its place.

    It is the mean of two probes: the fall when the value is taken out of this row, and the rise
    when it is put into a typical row. The first alone misses causes that back each other up.
    Values in a group that was not kept get 0.
    """
    typical = scorer.typical.copy()
    typical[np.isnan(row)] = np.nan
    own, usual = scorer.graph(np.stack([row, typical]))
    columns = np.flatnonzero((row != typical) & ~np.isnan(row))
    while True:
        count = min(len(columns), GROUPS)
        group = np.arange(len(columns)) * count // max(len(columns), 1)
        probed = np.zeros((count, len(row)), np.bool_)
        probed[group, columns] = True
        fall = own - scorer.graph(np.where(probed, typical, row))
        rise = scorer.graph(np.where(probed, row, typical)) - usual
        effect = (fall + rise) / 2
        if count == len(columns):
            break
        columns = columns[np.isin(group, np.argsort(-effect, kind="stable")[:GROUPS_KEPT])]
    result = np.zeros_like(row)
    result[columns] = effect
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
