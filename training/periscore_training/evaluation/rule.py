"""The simple rule that a model should beat: one threshold on one column."""

from collections.abc import Sequence

import numpy as np

from periscore.inference.manifest import Feature
from periscore_training.evaluation.merchants import MerchantFigures, Merchants
from periscore_training.evaluation.metrics import ranked


class RuleFigures(MerchantFigures):
    rule: str


def best_rule(features: Sequence[Feature], merchants: Merchants, rate: float) -> RuleFigures | None:
    """The rule that catches most while alerting at most `rate` of honest merchants.

    It is chosen on the rows that measure it, which flatters it.
    """
    rows, candidates = merchants.rows, []
    weight = merchants.frauds.first(rows.weight)
    for place, feature in enumerate(features):
        if feature.kind == "number":
            column = np.ascontiguousarray(rows.values[:, place])
            for sign in (1, -1):
                threshold = merchants.threshold(sign * column, rate)
                caught = ranked(merchants.frauds.peaks(sign * column)) > threshold
                candidates.append((weight[caught].sum(), sign, place, threshold))
    if not candidates:
        return None
    _, sign, place, threshold = max(candidates)
    name, flagged = features[place].name, ranked(sign * rows.values[:, place]) > threshold
    rule = f"{name} {'>' if sign > 0 else '<'} {sign * threshold:.4g}"
    if (flagged == ~np.isnan(rows.values[:, place])).all():
        rule = f"{name} is given"
    return RuleFigures(rule=rule, **dict(merchants.figures(flagged)))
