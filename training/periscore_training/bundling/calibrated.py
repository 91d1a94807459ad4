"""From a detector to a graph whose scores keep the promise."""

from dataclasses import dataclass, replace

import numpy as np

from periscore.errors import PeriscoreError
from periscore.inference.graph import Graph, offline_threads
from periscore.inference.manifest import MAX_FPR, AlertCurve, Estimate, along
from periscore.inference.scorer import Scores, run_graph
from periscore_training.blanking import blanked
from periscore_training.bundling.alert_curve import fit_alert_curve, over_a_month
from periscore_training.bundling.calibration import fit_curve, without_hidden_fraud
from periscore_training.bundling.onnx_graph import check_export, export_detector, with_calibration
from periscore_training.bundling.unseen import UnseenFrauds, unseen_frauds
from periscore_training.data.months import Months
from periscore_training.data.split import Split
from periscore_training.detectors.choice import Detector
from periscore_training.evaluation.metrics import share

CHECKED_ROWS = 300


@dataclass(frozen=True)
class Calibrated:
    """`scores` are the calibration rows'."""

    onnx: bytes
    graph: Graph
    scores: Scores
    frauds: UnseenFrauds


@dataclass(frozen=True)
class Threshold:
    fpr: float
    curve: AlertCurve | None = None
    honest_alerted: Estimate | None = None


def calibrate(
    detector: Detector, split: Split, hidden_fraud: float, rng: np.random.Generator
) -> Calibrated:
    """The curve is fitted to the exported graph's own output."""
    ordinary = split.calibration
    model = export_detector(detector, ordinary.values.shape[1])
    uncalibrated = Graph(model.SerializeToString())
    probes = np.vstack([ordinary.values[:CHECKED_ROWS], split.frauds.values[:CHECKED_ROWS]])
    check_export(uncalibrated, detector, np.vstack([probes, blanked(probes, 0.5, rng)]))
    reference = uncalibrated(ordinary.values, offline_threads()).astype(np.float64)
    frauds = unseen_frauds(detector, split, reference)
    if hidden_fraud and not len(frauds.rows):
        raise PeriscoreError("--hidden-fraud needs an estimate of recall, which this preset lacks.")
    onnx = with_calibration(
        model, fit_curve(reference, ordinary.weight, frauds.p_values, hidden_fraud)
    )
    if hidden_fraud:
        corrected = without_hidden_fraud(frauds.p_values, frauds.p_values, hidden_fraud)
        frauds = replace(frauds, p_values=corrected)
    graph = Graph(onnx)
    return Calibrated(onnx, graph, run_graph(graph, ordinary.values, offline_threads()), frauds)


def set_threshold(model: Calibrated, split: Split, hidden_fraud: float) -> Threshold:
    promise, scores = split.promise, model.scores
    if split.honest is None:
        return Threshold(promise.rate)
    if split.honest is not split.calibration:
        scores = run_graph(model.graph, split.honest.values, offline_threads())
    months = Months(split.honest)
    curve = fit_alert_curve(months, scores.p_value, model.frauds.lowest(), hidden_fraud)
    fpr = along(promise.rate, curve.alert_rate, curve.fpr) if promise.per_merchant else promise.rate
    fpr = min(fpr, MAX_FPR)
    alerted = share(months.peaks(scores.flagged(fpr)), months.merchant)
    if alerted and months.days:
        alerted = Estimate(**{name: over_a_month(value, months.days) for name, value in alerted})
    return Threshold(fpr, curve, alerted)
