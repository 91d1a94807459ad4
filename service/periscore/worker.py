"""Wiring one worker's parts together, and running its background jobs."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from functools import partial
from typing import Any

import anyio

from periscore.alerts.policy import AlertPolicy
from periscore.cache.feature_cache import FeatureCache
from periscore.database.engine import Database, DatabaseUnavailableError, database_url
from periscore.engine.engine import Engine
from periscore.engine.explainer import Explainer
from periscore.engine.follower import Follower
from periscore.engine.recorder import Recorder
from periscore.health import Health
from periscore.monitoring import retention
from periscore.monitoring.intake import Intake
from periscore.monitoring.journal import Journal
from periscore.monitoring.metrics import Counters
from periscore.monitoring.observer import Observer
from periscore.registry.loaded import LoadedModels
from periscore.settings import Settings
from periscore.startup import StartWhenReachable
from periscore.transactions.service import open_ledger
from periscore.webhooks.sender import Sender

log = logging.getLogger(__name__)
Task = Callable[[], Awaitable[None]]
LAST_FLUSH_SECONDS = 5


@asynccontextmanager
async def running(settings: Settings, deferred_model: str | None) -> AsyncIterator[dict[str, Any]]:
    """The parts that routes ask for, by name."""
    async with AsyncExitStack() as cleanup:

        def pool() -> Database:
            return cleanup.enter_context(Database(database_url(settings)))

        # Separate pools, so that slow pages delay neither a flag nor a key's revocation.
        database, control, flags = pool(), pool(), pool()
        counters, policy = Counters(), AlertPolicy(settings)
        models = LoadedModels(settings, control)
        follower = Follower(settings, control, models)
        cache = FeatureCache(settings)
        cleanup.push_async_callback(cache.close)
        recorder = Recorder(settings, flags, policy, counters)
        intake = Intake(Observer(settings.audit_sample, counters), counters)
        journal, explainer = Journal(database, intake), Explainer(models)
        engine = Engine(cache, recorder, intake)
        health = Health(follower, recorder, cache, [control, database, flags])
        start = StartWhenReachable(control, models, deferred_model)

        async def follow() -> None:
            await start.finish()
            await follower.refresh()
            await health.probe_database()

        async def flush() -> None:
            live = follower.live
            await journal.flush(live.shadow if live else None)

        async def finish() -> None:
            with anyio.move_on_after(LAST_FLUSH_SECONDS), suppress(DatabaseUnavailableError):
                if follower.database_reachable:
                    await recorder.drain()
                    await flush()

        await follower.start()
        await health.probe_cache()
        cleanup.push_async_callback(finish)
        ledger = await cleanup.enter_async_context(open_ledger(settings, follower, engine))
        tasks: list[tuple[Task, float]] = [
            (recorder.drain, 1),
            (flush, 2),
            (partial(retention.expire_all, database, settings), 3600),
        ]
        if settings.webhook_url:
            sender = await cleanup.enter_async_context(Sender(database, settings))
            tasks.append((sender.send_due, 1))
        jobs = [repeat(task, 1, follower, always=True) for task in (follow, health.probe_cache)]
        jobs += [repeat(task, seconds, follower) for task, seconds in tasks]
        cleanup.push_async_callback(cancel, list(map(asyncio.create_task, jobs)))
        yield {
            "settings": settings,
            "counters": counters,
            "database": database,
            "policy": policy,
            "models": models,
            "follower": follower,
            "cache": cache,
            "engine": engine,
            "explainer": explainer,
            "health": health,
            "ledger": ledger,
            "flush": flush,
            "password_checks": anyio.CapacityLimiter(1),  # each takes 19 MiB
        }


async def repeat(task: Task, seconds: float, follower: Follower, *, always: bool = False) -> None:
    """Tasks rest while the database is away; the follower looks out for it."""
    while True:
        await asyncio.sleep(1)
        if not (was_reachable := follower.database_reachable) and not always:
            continue
        try:
            await task()
        except DatabaseUnavailableError as error:
            if was_reachable and not follower.database_reachable:
                cause = type(error.__cause__ or error).__name__
                log.warning("The database is unavailable", extra={"cause": cause})
        except Exception:
            log.exception("A background job failed")
        await asyncio.sleep(seconds - 1)


async def cancel(tasks: list[asyncio.Task[None]]) -> None:
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
