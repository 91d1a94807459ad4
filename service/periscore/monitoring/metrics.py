"""Prometheus metrics: each worker's counters, summed, and figures read at each scrape."""

import os
from collections.abc import Iterable, Iterator, Mapping

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.metrics_core import GaugeMetricFamily, Metric
from prometheus_client.multiprocess import MultiProcessCollector

from periscore.clock import now
from periscore.monitoring.overview import Outcomes, Overview

TIMED_ROUTES = ("/score", "/score/batch", "/transactions", "/merchants")
LATENCY_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Counters:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self.scores = self._counter(
            "scores", "Decisions.", "result", ["flagged", "clear", "unassessed"]
        )
        self.values = self._counter(
            "feature_values", "Feature values scored.", "source", ["sent", "cached", "imputed"]
        )
        self.lookups = self._counter(
            "cache_lookups", "Requests that left features to the cache.", "result", ["hit", "miss"]
        )
        self.degraded = self._counter(
            "degraded",
            "Degraded decisions.",
            "cause",
            ["cache", "database", "features", "currency"],
        )
        self.transactions = self._counter(
            "transactions",
            "Transactions received.",
            "result",
            ["accepted", "duplicate", "rejected"],
        )
        self.refused = self._counter(
            "refused", "Error responses.", "reason", ["access", "input", "unavailable", "bug"]
        )
        self.dropped = self._counter(
            "dropped",
            "Monitoring data lost to a long outage.",
            "kind",
            ["score", "sample", "shadow", "drift"],
        )
        self.ignored = Counter(
            "periscore_ignored_features", "Values with an unknown name.", registry=self._registry
        )
        latency = Histogram(
            "periscore_request_duration_seconds",
            "From the start of a request's handling to its answer.",
            ["route"],
            buckets=LATENCY_BUCKETS,
            registry=self._registry,
        )
        self.latency = {route: latency.labels(route) for route in TIMED_ROUTES}

    def _counter(self, name: str, text: str, label: str, values: list[str]) -> dict[str, Counter]:
        counter = Counter(f"periscore_{name}", text, [label], registry=self._registry)
        return {value: counter.labels(value) for value in values}

    def exposition(self, gauges: Iterable[Metric]) -> bytes:
        """With several workers the counts are read from their files, which outlive them."""
        shared = "PROMETHEUS_MULTIPROC_DIR" in os.environ
        counters = MultiProcessCollector(None) if shared else self._registry  # type: ignore[no-untyped-call]
        return generate_latest(Collected([*counters.collect(), *gauges]))


class Collected:
    def __init__(self, metrics: list[Metric]) -> None:
        self._metrics = metrics

    def collect(self) -> list[Metric]:
        return self._metrics


def gauge(name: str, text: str, value: float | None) -> Metric:
    """A figure that is unknown has no sample."""
    return GaugeMetricFamily(f"periscore_{name}", text, value)


def gauges_by(name: str, text: str, label: str, values: Mapping[str, float | None]) -> Metric:
    family = GaugeMetricFamily(f"periscore_{name}", text, labels=[label])
    for key, value in values.items():
        if value is not None:
            family.add_metric([key], value)
    return family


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
    yield gauges_by("alerts", "Alerts.", "outcome", by_outcome(view.total))
    yield gauge("precision", "True positives among decided alerts.", precision(view.total))
    yield gauge("recent_precision", "Precision of the last 7 days' alerts.", precision(view.period))
    by_model = GaugeMetricFamily("periscore_model_alerts", "Alerts.", labels=["model", "outcome"])
    for model, outcomes in view.by_model.items():
        for outcome, count in by_outcome(outcomes).items():
            by_model.add_metric([model, outcome], count)
    yield by_model
    precisions = {model: precision(outcomes) for model, outcomes in view.by_model.items()}
    yield gauges_by("model_precision", "Precision.", "model", precisions)
    age = (now() - view.oldest_open).total_seconds() if view.oldest_open else 0
    yield gauge("oldest_open_alert_seconds", "The age of the oldest open alert.", age)
    wait = view.period.seconds_to_verdict
    yield gauge("seconds_to_verdict", "The mean wait of the last 7 days' alerts.", wait)
    recall = GaugeMetricFamily("periscore_recall", "Per merchant.", labels=["source", "bound"])
    for source, estimate in (
        ("labels", view.recall.from_labels),
        ("audit", view.recall.from_audit),
    ):
        for bound, value in estimate or ():
            recall.add_metric([source, bound], value)
    yield recall


def traffic_gauges(view: Overview) -> Iterator[Metric]:
    rates = view.flag_rates
    yield gauge("flag_rate", "The last 7 days' flagged share.", rates[0] if rates else None)
    score, features = view.score_drift, view.feature_drift
    yield gauge("score_psi", "Score drift, today and yesterday.", score.psi if score else None)
    psi = {drift.name: drift.psi for drift in features}
    yield gauges_by("feature_psi", "Drift, today and yesterday.", "feature", psi)
    missing = {drift.name: drift.missing for drift in features}
    yield gauges_by("feature_missing_share", "Today and yesterday.", "feature", missing)
