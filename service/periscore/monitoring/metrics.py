"""Each worker's Prometheus counters. They count answers, so a retry counts again."""

import os
from collections.abc import Iterable

from prometheus_client import CollectorRegistry, Counter, Histogram, generate_latest
from prometheus_client.metrics_core import Metric
from prometheus_client.multiprocess import MultiProcessCollector

TIMED_ROUTES = ("/score", "/score/batch", "/transactions", "/merchants")
LATENCY_BUCKETS = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 10)


class Counters:
    def __init__(self) -> None:
        self._registry = CollectorRegistry()
        self.scores = self._counter(
            "scores", "Answers, retries included.", "result", ["flagged", "clear", "unassessed"]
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
            ["score", "sample", "drift"],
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
