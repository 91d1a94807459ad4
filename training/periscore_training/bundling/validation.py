"""What the finished graph does on rows that it never fitted."""

from collections.abc import Sequence

import numpy as np

from periscore.inference.graph import Graph, offline_threads
from periscore.inference.manifest import Estimate, Feature, SelfCheck, Validation
from periscore.inference.scorer import run_graph
from periscore.inference.values import readable
from periscore.intervals import wilson
from periscore_training.blanking import blanked
from periscore_training.bundling.unseen import UnseenFrauds
from periscore_training.data.dataset import Rows
from periscore_training.evaluation.metrics import Flags, median, share

BLANKED_SHARES = (0.1, 0.2, 0.35, 0.5)
MAX_ROWS = 20_000
# The promise counts as kept up to this multiple of the rate.
PROMISE_SLACK = 1.5
CHECK_ROWS = 8


def under_gaps(
    graph: Graph, sample: Rows, fpr: float, hidden_fraud: float, rng: np.random.Generator
) -> tuple[dict[str, float], float]:
    """The rate at each share of blanked cells, and the share missing up to which the promise held."""
    sample = sample[np.arange(min(len(sample), MAX_ROWS))]
    usual = np.isnan(sample.values).mean(axis=1)
    max_missing, holding, rates = float(np.quantile(usual, 0.99)), True, {}
    for rate in BLANKED_SHARES:
        values = blanked(sample.values, rate, rng)
        flagged = run_graph(graph, values, offline_threads()).flagged(fpr)
        if estimate := share(flagged, sample.merchant, sample.weight):
            rates[str(rate)] = estimate.value
            holding &= estimate.low <= PROMISE_SLACK * fpr + hidden_fraud
        if holding:
            max_missing = max(max_missing, rate + (1 - rate) * float(usual.mean()))
    return rates, max_missing


def validate(
    ordinary: Rows, flagged: Flags, frauds: UnseenFrauds, fpr: float, honest: Estimate | None
) -> Validation:
    """`honest` is the share of honest merchants alerted in 30 days, where the table tells it."""
    found = Validation(
        calibration_rows=len(ordinary),
        calibration_merchants=ordinary.merchants,
        recall=share(frauds.p_values <= fpr, frauds.rows.merchant, frauds.rows.weight),
        fpr=share(flagged, ordinary.merchant, ordinary.weight),
        alerted_merchants_per_30_days=honest.value if honest else None,
        honest_alerted=honest,
        catching_p_values=frauds.catching_p_values(),
    )
    if honest is None or not len(frauds.rows):
        return found
    hours = frauds.hours_to_alert(fpr)
    caught = ~np.isnan(hours)
    by_merchant = {
        "fraudulent_merchants": len(hours),
        "caught": wilson(caught.mean(), len(hours)),
        "hours_to_alert": median(hours[caught]),
    }
    return found.model_copy(update=by_merchant)


def self_check(graph: Graph, features: Sequence[Feature], rng: np.random.Generator) -> SelfCheck:
    """Made-up rows, each value drawn apart from the others, so that none is a merchant's."""
    columns = [
        rng.integers(len(feature.categories) + 1, size=CHECK_ROWS)
        if feature.kind == "category"
        else np.interp(rng.random(CHECK_ROWS), (0, 1), feature.usual_range or (0, 1))
        for feature in features
    ]
    rows = np.column_stack(columns).astype(np.float32)
    rows[CHECK_ROWS // 2 :] = blanked(rows[CHECK_ROWS // 2 :], 0.3, rng)
    return SelfCheck(rows=[readable(row) for row in rows], scores=graph(rows).tolist())
