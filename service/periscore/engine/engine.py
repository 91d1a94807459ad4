"""From bound requests to decisions: one cache call and one graph call for each batch."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby
from typing import Any

import numpy as np

from periscore.cache.merging import FeatureCache, SentFeatures
from periscore.decisions.decision import Decision
from periscore.engine.batching import Batcher
from periscore.engine.follower import Live
from periscore.inference.rows import Row
from periscore.monitoring.metrics import Counters
from periscore.monitoring.observer import Observer

MAX_BATCH, WORTHWHILE_BATCH = 256, 64
# Counting is cheapest in bulk, but holds the event loop: this many values at a time.
OBSERVE_VALUES = 100_000


@dataclass(slots=True)
class Job(SentFeatures):
    """A request that is ready. One without a `decision_id` only fills the cache."""

    live: Live
    received: float
    ignored: dict[str, Any]
    decision_id: str | None


def decide(live: Live, jobs: Sequence[Job], rows: Sequence[Row]) -> list[Decision]:
    scorer, columns = live.scorer, live.scorer.columns
    scores = scorer.scores(columns.stack(rows))
    known = scores.known.tolist()
    sent = known
    if any(job.sent is not row for job, row in zip(jobs, rows, strict=True)):
        sent = np.isfinite(columns.stack([job.sent for job in jobs])).sum(axis=1).tolist()
    enough = max(len(columns.names) * (1 - scorer.manifest.max_missing_share) - 1e-9, 1)
    return [
        Decision(
            job.decision_id or "",
            job.merchant_id,
            job.received,
            job.as_of,
            scorer,
            row,
            job.ignored if live.shadow else {},
            score,
            p_value,
            flagged,
            count,
            count - own,
            [] if count >= enough else ["features"],
        )
        for job, row, score, p_value, flagged, count, own in zip(
            jobs,
            rows,
            scores.score.tolist(),
            scores.p_value.tolist(),
            scores.flagged(live.fpr).tolist(),
            known,
            sent,
            strict=True,
        )
    ]


class Pipeline:
    def __init__(self, cache: FeatureCache, observer: Observer, counters: Counters) -> None:
        self._cache, self._observer, self._counters = cache, observer, counters
        self._unobserved: list[Decision] = []
        self._observed_with: Live | None = None
        # A job's result is its decision or, if it only fills the cache, whether that worked.
        self.submit = Batcher(self._run, MAX_BATCH, WORTHWHILE_BATCH).submit

    async def _run(self, jobs: list[Job]) -> list[Decision | bool]:
        results: list[Decision | bool] = []
        for _, run in groupby(jobs, lambda job: (id(job.live), job.decision_id is None)):
            group = list(run)
            if group[0].decision_id is None:
                results += [bool(await self._cache.merge(group[0].live.layout, group))] * len(group)
            else:
                results += await self._score(group[0].live, group)
        return results

    async def _score(self, live: Live, jobs: list[Job]) -> list[Decision]:
        sent, decisions = [job.sent for job in jobs], list[Decision]()
        # Full rows need nothing from the cache, so they are scored while it stores them.
        full = all(row.named is None for row in sent)
        early = (lambda: decisions.extend(decide(live, jobs, sent))) if full else None
        rows = await self._cache.merge(live.layout, jobs, early)
        decisions = decisions or decide(live, jobs, rows or sent)
        if rows is None:
            for decision in decisions:
                decision.degraded.insert(0, "cache")
        self._note(live, decisions)
        return decisions

    def _note(self, live: Live, decisions: list[Decision]) -> None:
        width = len(live.scorer.columns.names) + 100
        if live is not self._observed_with or len(self._unobserved) * width > OBSERVE_VALUES:
            self.observe()
            self._observed_with = live
        self._unobserved += decisions
        self._count(live, decisions)

    def observe(self) -> None:
        """Hand the latest decisions to the observer."""
        if self._unobserved and (live := self._observed_with):
            decisions, self._unobserved = self._unobserved, []
            self._observer.observe(decisions, live.fpr, shadowing=live.shadow is not None)

    def _count(self, live: Live, decisions: list[Decision]) -> None:
        counters = self._counters
        flagged = unassessed = known = cached = 0
        for decision in decisions:
            flagged += decision.flagged
            unassessed += not decision.known
            known += decision.known
            cached += decision.cached
            if decision.row.named is not None:
                counters.lookups["hit" if decision.cached else "miss"].inc()
            for cause in decision.degraded:
                counters.degraded[cause].inc()
        for counter, amount in (
            (counters.scores["flagged"], flagged),
            (counters.scores["unassessed"], unassessed),
            (counters.scores["clear"], len(decisions) - flagged - unassessed),
            (counters.values["sent"], known - cached),
            (counters.values["cached"], cached),
            (counters.values["imputed"], len(decisions) * len(live.scorer.columns.names) - known),
        ):
            if amount:
                counter.inc(amount)
