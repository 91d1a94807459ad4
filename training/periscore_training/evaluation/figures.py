"""The figures that `periscore evaluate` gives."""

import numpy as np
from pydantic import BaseModel

from periscore.inference.manifest import Estimate
from periscore.inference.scorer import Scores
from periscore_training.data.dataset import Rows
from periscore_training.evaluation import metrics
from periscore_training.evaluation.comparison import Comparison
from periscore_training.evaluation.merchants import MerchantFigures
from periscore_training.evaluation.rule import RuleFigures


class Counts(BaseModel):
    """What one threshold does. Counts are of rows; shares honour sampling weights."""

    promised_fpr: float
    tp: int
    fp: int
    fn: int
    tn: int
    recall: Estimate | None
    precision: Estimate | None
    fpr: Estimate | None


class Figures(Counts):
    """Those that need both classes are None without them. `merchants` needs ids and unsampled rows."""

    model: str
    rows: int
    frauds: int
    unassessed: int
    average_precision: float | None
    auroc: float | None
    fp_at_80_recall: int | None
    alerted_merchants_per_30_days: float | None
    promised_alert_rate: float | None
    merchants: MerchantFigures | None
    simple_rule: RuleFigures | None
    comparison: Comparison | None
    warnings: list[str]


def counts_at(fpr: float, rows: Rows, scores: Scores) -> Counts:
    flagged, fraud = scores.flagged(fpr), rows.fraud

    def share(hit: metrics.Flags, among: metrics.Flags) -> Estimate | None:
        return metrics.share(hit[among], rows.merchant[among], rows.weight[among])

    tn, fp, fn, tp = np.bincount(2 * fraud + flagged, minlength=4).tolist()
    return Counts(
        promised_fpr=fpr,
        tp=tp,
        fp=fp,
        fn=fn,
        tn=tn,
        recall=share(flagged, fraud),
        precision=share(fraud, flagged),
        fpr=share(flagged, ~fraud),
    )
