"""Figures as Prometheus gauges, made at each scrape."""

from collections.abc import Iterator, Mapping
from datetime import datetime

from prometheus_client.metrics_core import GaugeMetricFamily, Metric

from periscore.clock import now
from periscore.monitoring.outcomes import Outcomes
from periscore.monitoring.overview import Overview


def gauge(name: str, text: str, value: float | None) -> Metric:
    """A figure that is unknown has no sample."""
    return GaugeMetricFamily(f"periscore_{name}", text, value)


def gauges_by(name: str, text: str, label: str, values: Mapping[str, float | None]) -> Metric:
    family = GaugeMetricFamily(f"periscore_{name}", text, labels=[label])
    for key, value in values.items():
        if value is not None:
            family.add_metric([key], value)
    return family


def seconds_since(moment: datetime | None) -> float | None:
    return max((now() - moment).total_seconds(), 0) if moment else None


def by_outcome(outcomes: Outcomes) -> dict[str, float]:
    return {
        "open": outcomes.open,
        "true_positive": outcomes.fraud,
        "false_positive": outcomes.legitimate,
        "unsure": outcomes.unsure,
    }


def precision(outcomes: Outcomes) -> float | None:
    return outcomes.precision.value if outcomes.precision else None


def outcome_gauges(view: Overview) -> Iterator[Metric]:
    totals = by_outcome(view.total) | {"open": view.total.backlog}
    yield gauges_by("alerts", "Open alerts, and the model's closed episodes.", "outcome", totals)
    yield gauge("precision", "Frauds among the model's decided episodes.", precision(view.total))
    yield gauge("recent_precision", "Precision of the last 7 days.", precision(view.recent))
    by_model = GaugeMetricFamily("periscore_model_alerts", "Episodes.", labels=["model", "outcome"])
    for model, outcomes in view.by_model.items():
        for outcome, count in by_outcome(outcomes).items():
            by_model.add_metric([model, outcome], count)
    yield by_model
    precisions = {model: precision(outcomes) for model, outcomes in view.by_model.items()}
    yield gauges_by("model_precision", "Precision.", "model", precisions)
    age = seconds_since(view.oldest_open) or 0
    yield gauge("oldest_open_alert_seconds", "The age of the oldest open alert.", age)
    wait = view.recent.seconds_to_verdict
    yield gauge("seconds_to_verdict", "The last 7 days' mean wait for an analyst.", wait)
    recall = GaugeMetricFamily("periscore_recall", "Per merchant.", labels=["source", "bound"])
    for source, estimate in (
        ("labels", view.recall.from_labels),
        ("audit", view.recall.from_audit),
    ):
        for bound, value in estimate or ():
            recall.add_metric([source, bound], value)
    yield recall


def traffic_gauges(view: Overview) -> Iterator[Metric]:
    traffic, alerted, judged = view.traffic, view.alert_rate.share, view.alert_rate.judged_share
    yield gauge("merchant_days", "Scored in the last 7 days.", traffic.merchant_days)
    yield gauge("flag_rate", "The flagged share of those merchant-days.", traffic.flag_rate)
    yield gauge("honest_merchants", "Scored in the last 30 days.", view.alert_rate.honest)
    yield gauge("alert_rate", "The flagged share of those.", alerted.value if alerted else None)
    yield gauge(
        "judged_alert_rate", "The same without open alerts.", judged.value if judged else None
    )
    if view.drift is None:
        return
    yield gauge("score_psi", "Score drift, today and yesterday.", view.drift.score.psi)
    for name, text, field in (
        ("feature_psi", "Drift, today and yesterday.", "psi"),
        ("feature_missing_share", "Unknown when scored, today and yesterday.", "missing"),
        ("feature_unsent_share", "Left out of the request, today and yesterday.", "unsent"),
    ):
        values = {drift.name: getattr(drift, field) for drift in view.drift.features}
        yield gauges_by(name, text, "feature", values)
