"""The one way from a merchant's features to a decision that is safe to act on."""

from collections.abc import Awaitable, Sequence
from itertools import groupby, islice

from periscore.cache.feature_cache import CacheDownError, FeatureCache
from periscore.decisions.decision import Decision
from periscore.engine.batching import Batcher
from periscore.engine.deciding import decide
from periscore.engine.job import Job
from periscore.engine.live import Live
from periscore.engine.recorder import Recorder
from periscore.inference.bundle import BundleError
from periscore.monitoring.intake import Intake

MAX_BATCH, WORTHWHILE_BATCH = 256, 64
Request = tuple[Live, Sequence[Job]]
Outcome = list[Decision] | Exception


class Engine:
    """Callers that come together share one call of the cache and one of the graph."""

    def __init__(self, cache: FeatureCache, recorder: Recorder, monitoring: Intake) -> None:
        self._cache, self._recorder, self._monitoring = cache, recorder, monitoring
        self._batcher = Batcher[Request, list[Decision]](
            self._merge_and_decide, MAX_BATCH, WORTHWHILE_BATCH
        )

    async def score(self, live: Live, jobs: Sequence[Job]) -> list[Decision]:
        """Complete the rows from the cache, decide, and store what must be, before answering."""
        decisions = await self.assess(live, jobs)
        await self.record(decisions)
        return decisions

    def assess(self, live: Live, jobs: Sequence[Job]) -> Awaitable[list[Decision]]:
        """The caller passes the decisions on to `record`."""
        return self._batcher.submit((live, jobs), len(jobs))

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
            raise CacheDownError

    async def _merge_and_decide(self, requests: list[Request]) -> list[Outcome]:
        outcomes: list[Outcome] = []
        for _, run in groupby(requests, lambda request: id(request[0])):
            group = list(run)
            outcomes += await self._score_together(group[0][0], [jobs for _, jobs in group])
        return outcomes

    async def _score_together(self, live: Live, callers: list[Sequence[Job]]) -> list[Outcome]:
        try:
            decisions = iter(await self._score(live, [job for jobs in callers for job in jobs]))
        except BundleError as error:
            if len(callers) == 1:
                return [error]
            # A row on which the model fails harms only its own caller.
            return [(await self._score_together(live, [jobs]))[0] for jobs in callers]
        return [list(islice(decisions, len(jobs))) for jobs in callers]

    async def _score(self, live: Live, jobs: list[Job]) -> list[Decision]:
        sent, decisions = [job.sent for job in jobs], list[Decision]()

        def decide_early() -> None:
            decisions[:] = decide(live, jobs, sent)

        # Full rows need nothing from the cache, so they are scored while it stores them.
        full = all(row.named is None for row in sent)
        merged = await self._cache.merge(live.layout, jobs, decide_early if full else None)
        decisions = decisions or decide(live, jobs, merged.rows if merged else sent)
        doubts = merged.doubts if merged else dict.fromkeys(range(len(jobs)), "cache")
        for i, doubt in doubts.items():
            if doubt and doubt not in decisions[i].degraded:
                decisions[i].degraded.insert(0, doubt)
        self._monitoring.add(decisions, shadowing=live.shadow is not None)
        return decisions
