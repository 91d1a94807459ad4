"""The one way from a merchant's features to a decision that is safe to act on."""

from collections.abc import Sequence
from itertools import groupby

from periscore.cache.merging import FeatureCache
from periscore.decisions.decision import Decision
from periscore.engine.batching import Batcher
from periscore.engine.deciding import decide
from periscore.engine.job import Job
from periscore.engine.live import Live
from periscore.engine.recorder import Recorder
from periscore.errors import UnavailableError
from periscore.monitoring.intake import Intake

MAX_BATCH, WORTHWHILE_BATCH = 256, 64
Request = tuple[Live, Sequence[Job]]


class Engine:
    """Callers that come together share one call of the cache and one of the graph."""

    def __init__(self, cache: FeatureCache, recorder: Recorder, monitoring: Intake) -> None:
        self._cache, self._recorder, self._monitoring = cache, recorder, monitoring
        self._batcher = Batcher(self._merge_and_decide, MAX_BATCH, WORTHWHILE_BATCH)

    async def score(self, live: Live, jobs: Sequence[Job]) -> list[Decision]:
        """Complete the rows from the cache, decide, and store what must be, before answering."""
        decisions = await self._batcher.submit((live, jobs))
        await self.record(decisions)
        return decisions

    def decide(self, live: Live, jobs: Sequence[Job]) -> list[Decision]:
        """For rows that need no cache. The caller passes the decisions on to `record`."""
        decisions = decide(live, jobs, [job.sent for job in jobs])
        self._monitoring.add(decisions, shadowing=live.shadow is not None)
        return decisions

    async def record(self, decisions: Sequence[Decision]) -> None:
        """On return, each flag and each correction is in the database, or else in the spool."""
        if kept := [d for d in decisions if d.flagged or d.rules or (d.day and d.known)]:
            await self._recorder.save(kept)

    async def cache(self, live: Live, jobs: Sequence[Job]) -> None:
        """Keep the values without scoring them."""
        if await self._cache.merge(live.layout, jobs) is None:
            raise UnavailableError("The feature cache is unavailable. Send the request again.")

    async def _merge_and_decide(self, requests: list[Request]) -> list[list[Decision]]:
        results = []
        for _, run in groupby(requests, lambda request: id(request[0])):
            group = list(run)
            decisions = await self._score(group[0][0], [job for _, jobs in group for job in jobs])
            start = 0
            for _, jobs in group:
                results.append(decisions[start : start + len(jobs)])
                start += len(jobs)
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
        self._monitoring.add(decisions, shadowing=live.shadow is not None)
        return decisions
