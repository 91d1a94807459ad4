"""One worker's parts, and the jobs that it runs in the background."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from functools import partial

import anyio
from sqlalchemy import RowMapping

from periscore.alerts.policy import AlertPolicy
from periscore.cache.merging import FeatureCache
from periscore.database.engine import Database, DatabaseUnavailableError, database_url
from periscore.decisions import store as decisions
from periscore.engine.engine import Pipeline
from periscore.engine.follower import Follower
from periscore.engine.recorder import Recorder
from periscore.inference.reasons import Reason, explain
from periscore.inference.rows import Row
from periscore.inference.scorer import Scorer
from periscore.monitoring import journal, retention
from periscore.monitoring.metrics import Counters
from periscore.monitoring.observer import Observer
from periscore.registry.loaded import LoadedModels
from periscore.settings import Settings

log = logging.getLogger(__name__)

LAST_FLUSH_SECONDS = 5


class Worker:
    """Built inside the event loop."""

    def __init__(self, settings: Settings, pinned: str | None) -> None:
        self.settings = settings
        self.counters = Counters()
        self.database = Database(database_url(settings))
        self.policy = AlertPolicy(settings)
        self.library = LoadedModels(settings, self.database)
        # Its own connections, so that slow pages never delay a key's revocation or a rollout.
        self._control = Database(database_url(settings))
        self.follower = Follower(settings, self._control, self.library, pinned)
        self.cache = FeatureCache(settings)
        self.observer = Observer(settings.audit_sample, self.counters)
        self.pipeline = Pipeline(self.cache, self.observer, self.counters)
        self.recorder = Recorder(settings, self.counters)
        # Reasons and password hashes take one thread, however many are asked for.
        self.heavy_work = anyio.CapacityLimiter(1)
        self._flushing = asyncio.Lock()

    async def explain(self, scorer: Scorer, row: Row) -> list[Reason]:
        return await anyio.to_thread.run_sync(explain, scorer, row, limiter=self.heavy_work)

    async def reasons(self, decision: RowMapping) -> list[Reason]:
        """A stored decision's reasons, worked out by the model that scored it when first asked."""
        if decision["reasons"] is not None:
            return list(decision["reasons"])
        scorer = await self.library.get(decision["model"])
        reasons = await self.explain(scorer, scorer.columns.bind_stored(decision["features"]))
        keep = partial(decisions.keep_reasons, decision_id=decision["id"], reasons=reasons)
        await self.database.write(keep)
        return reasons

    async def flush(self) -> None:
        async with self._flushing:
            self.pipeline.observe()
            await journal.flush(self.database, self.observer, self.follower.live)

    async def _expire(self) -> None:
        more = True
        while more:
            more = await self.database.write(partial(retention.expire, settings=self.settings), 60)
            await asyncio.sleep(0.2)  # SQLite's other writers get a turn

    async def _repeat(self, job: Callable[[], Awaitable[None]], seconds: float) -> None:
        """Jobs that need the database rest while it is away; the follower looks out for it."""
        while True:
            await asyncio.sleep(1)
            if not self.follower.database_up and job != self.follower.refresh:
                continue
            was_up = self.follower.database_up
            try:
                await job()
            except DatabaseUnavailableError as error:
                if was_up:
                    cause = type(error.__cause__ or error).__name__
                    log.warning("The database is unavailable", extra={"cause": cause})
            except Exception:
                log.exception("A background job failed", extra={"job": job.__qualname__})
            await asyncio.sleep(seconds - 1)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        await self.follower.start()
        jobs: list[tuple[Callable[[], Awaitable[None]], float]] = [
            (self.follower.refresh, 1),
            (self.recorder.drain, 1),
            (self.flush, 2),
            (self._expire, 3600),
        ]
        if self.settings.webhook_url and self.settings.webhook_secret:
            from periscore.webhooks.sender import Sender

            secret = self.settings.webhook_secret.get_secret_value()
            jobs.append((Sender(self.database, str(self.settings.webhook_url), secret).send_due, 1))
        tasks = [asyncio.create_task(self._repeat(*job)) for job in jobs]
        try:
            yield
        finally:
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks)
            with anyio.move_on_after(LAST_FLUSH_SECONDS), suppress(DatabaseUnavailableError):
                if self.follower.database_up:
                    await self.recorder.drain()
                    await self.flush()
            await self.cache.close()
            self.recorder.close()
            self.database.engine.dispose()
            self._control.engine.dispose()
