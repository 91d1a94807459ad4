"""What the finished graph does on rows that it never fitted."""

from collections.abc import Sequence

import numpy as np

from periscore.inference.graph import Graph, offline_threads
from periscore.inference.manifest import Feature, SelfCheck, Validation
from periscore.inference.scorer import Scores, run_graph
from periscore.inference.values import readable
from periscore_training.data.dataset import Rows
from periscore_training.evaluation.metrics import Flags, Numbers, alerted_per_month, blanked, share
from periscore_training.options import Options

BLANKED_SHARES = (0.1, 0.2, 0.35, 0.5)
MAX_ROWS = 20_000
# The promise counts as kept up to this multiple of the rate.
PROMISE_SLACK = 1.5
CHECK_ROWS = 8


def validate(
    graph: Graph,
    ordinary: Rows,
    scores: Scores,
    options: Options,
    caught: tuple[Flags, Numbers],
    rng: np.random.Generator,
) -> tuple[Validation, float]:
    """The figures, and the share of missing features up to which the promise was seen to hold.

    `caught` says for each fraud whether a model that never saw it flags it, and gives its merchant.
    """
    fpr = options.fpr
    sample = ordinary[np.arange(min(len(ordinary), MAX_ROWS))]
    usual = np.isnan(sample.values).mean(axis=1)
    max_missing, holding, rates = float(np.quantile(usual, 0.99)), True, {}
    for rate in BLANKED_SHARES:
        values = blanked(sample.values, rate, rng)
        flagged = run_graph(graph, values, offline_threads()).flagged(fpr)
        if estimate := share(flagged, sample.merchant, sample.weight):
            rates[str(rate)] = estimate.value
            holding &= estimate.low <= PROMISE_SLACK * fpr + options.hidden_fraud
        if holding:
            max_missing = max(max_missing, rate + (1 - rate) * float(usual.mean()))
    flagged = scores.flagged(fpr)
    figures = Validation(
        calibration_rows=len(ordinary),
        calibration_merchants=ordinary.merchants,
        recall=share(*caught),
        fpr=share(flagged, ordinary.merchant, ordinary.weight),
        fpr_by_blanked_share=rates,
        alerted_merchants_per_30_days=alerted_per_month(flagged, ordinary.merchant, ordinary.day)
        if ordinary.dated and not np.ptp(ordinary.weight)
        else None,
    )
    return figures, max_missing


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
