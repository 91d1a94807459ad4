"""The loops that work through the queue. Every worker of every replica runs them."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Coroutine
from functools import partial
from typing import Any

from periscore.database.engine import Database
from periscore.engine.follower import Follower
from periscore.errors import UnavailableError
from periscore.settings import Settings
from periscore.transactions import pending, retention
from periscore.transactions.in_force import InForce
from periscore.transactions.pending import Lane
from periscore.transactions.rounds import set_aside
from periscore.transactions.scoring import Scoring

log = logging.getLogger(__name__)
Step = Callable[[], Awaitable[bool]]

ENTRIES_AT_ONCE, LARGE_AT_ONCE = 256, 4
LIVE_PAUSE, PAUSE, EXPIRY_PAUSE = 0.2, 0.5, 600.0
# A replica may finish a merchant under terms that have just ended, so all are looked over again.
REVIEW_SECONDS = 60


class Background:
    def __init__(
        self, settings: Settings, database: Database, scoring: Scoring, in_force: InForce
    ) -> None:
        self._settings, self._database = settings, database
        self._scoring, self._in_force = scoring, in_force
        self._large: set[asyncio.Task[None]] = set()
        self._reviewed = pending.UNSCORED, 0.0

    async def run(self, follower: Follower) -> None:
        """Until cancelled. A step says whether more is waiting."""

        async def repeat(step: Step, pause: float) -> None:
            while True:
                await asyncio.sleep(pause)
                while follower.database_reachable and await logged(step()):  # noqa: ASYNC110
                    await asyncio.sleep(0)

        async with asyncio.TaskGroup() as group:
            group.create_task(repeat(partial(self.work, Lane.LIVE), LIVE_PAUSE))
            group.create_task(repeat(partial(self.work, Lane.BULK), PAUSE))
            group.create_task(repeat(partial(self._start_large, group), PAUSE))
            group.create_task(repeat(self.review, PAUSE))
            group.create_task(repeat(self.expire, EXPIRY_PAUSE))

    async def work(self, lane: Lane) -> bool:
        merchant_ids, entries = await self._take(lane, ENTRIES_AT_ONCE)
        await self._work_on(merchant_ids)
        return entries == ENTRIES_AT_ONCE

    async def _take(self, lane: Lane, most: int) -> tuple[list[str], int]:
        if not await self._database.read(partial(pending.any_due, lane=lane)):
            return [], 0
        taken = await self._database.write(partial(pending.take, lane=lane, most=most))
        return sorted(set(taken)), len(taken)

    async def _work_on(self, merchant_ids: list[str]) -> None:
        """A merchant that cannot be scored stays in the queue, and holds up no other."""
        try:
            if merchant_ids:
                await self._scoring.work_on(merchant_ids)
        except UnavailableError:
            raise
        except Exception:
            if half := len(merchant_ids) // 2:
                await self._work_on(merchant_ids[:half])
                await self._work_on(merchant_ids[half:])
            else:
                log.exception("A merchant could not be scored")

    async def _start_large(self, group: asyncio.TaskGroup) -> bool:
        self._large = {task for task in self._large if not task.done()}
        if len(self._large) >= LARGE_AT_ONCE:
            return False
        merchant_ids, _ = await self._take(Lane.LARGE, 1)
        for merchant_id in merchant_ids:
            if self._scoring.is_busy_with(merchant_id):
                await self._database.write(partial(set_aside, merchant_ids=[merchant_id]))
            else:
                self._large.add(group.create_task(logged(self._scoring.work_on_large(merchant_id))))
                await asyncio.sleep(0)  # it is busy from here on
        return bool(merchant_ids)

    async def review(self) -> bool:
        """Queue the active merchants again when the model, its rate or the rules have changed."""
        terms, (reviewed, when) = self._in_force.terms, self._reviewed
        if terms.change is None or time.monotonic() > when + REVIEW_SECONDS:
            terms = await self._in_force.refresh()
        elif terms.scored_with == reviewed:
            return False
        if terms.live:
            await self._database.write(partial(pending.add_outdated, scored_with=terms.scored_with))
        self._reviewed = terms.scored_with, time.monotonic()
        return False

    async def expire(self) -> bool:
        days = self._settings.ledger_retention_days
        more = await self._database.write(partial(retention.expire, days=days), 60)
        await asyncio.sleep(LIVE_PAUSE)  # SQLite's other writers get a turn
        return more


async def logged(work: Coroutine[Any, Any, Any]) -> Any:
    """What fails stays in the queue. The follower reports an outage."""
    try:
        return await work
    except UnavailableError as error:
        log.debug("The ledger's work is put off", extra={"reason": str(error)})
    except Exception:
        log.exception("The ledger's work failed")
    return None
