"""The loops that work through the queue. Every worker of every replica runs them."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable
from functools import partial

from periscore.database.engine import Database
from periscore.engine.follower import Follower
from periscore.errors import UnavailableError
from periscore.settings import Settings
from periscore.transactions import pending, retention
from periscore.transactions.pending import Lane
from periscore.transactions.scoring import MerchantScorer
from periscore.transactions.setup_follower import SetupFollower
from periscore.transactions.writer import LedgerWriter

log = logging.getLogger(__name__)
Step = Callable[[], Awaitable[bool]]

BATCH, ENTRIES_AT_ONCE, LARGE_AT_ONCE = 256, 1024, 4
PAUSE, LONG_PAUSE, EXPIRY_PAUSE = 0.2, 0.5, 600.0
# While a file is arriving, only this many of its entries are scored in this many seconds.
WHILE_LOADING, LOADING_SECONDS = 64, 2
# Some worker may yet finish a merchant with the earlier model, so the review is repeated.
SECOND_REVIEW_SECONDS, REVIEW_SECONDS = 5, 60


class QueueWorker:
    def __init__(
        self,
        settings: Settings,
        database: Database,
        scoring: MerchantScorer,
        setups: SetupFollower,
        writer: LedgerWriter,
    ) -> None:
        self._settings, self._database, self._writer = settings, database, writer
        self._scoring, self._setups = scoring, setups
        self._large: set[asyncio.Task[object]] = set()
        self._reviewed, self._next_review = pending.UNSCORED, 0.0
        self._bulk_turn = time.monotonic()

    async def run(self, follower: Follower) -> None:
        """Until cancelled. A step says whether more is waiting."""

        async def repeat(step: Step, pause: float) -> None:
            while True:
                await asyncio.sleep(pause)
                while follower.database_reachable and await logged(step()):  # noqa: ASYNC110
                    await asyncio.sleep(0)

        async with asyncio.TaskGroup() as group:
            group.create_task(repeat(partial(self.work, Lane.LIVE), PAUSE))
            group.create_task(repeat(self._work_in_bulk, PAUSE))
            group.create_task(repeat(partial(self._start_large, group), LONG_PAUSE))
            group.create_task(repeat(self.review, LONG_PAUSE))
            group.create_task(repeat(self.expire, EXPIRY_PAUSE))

    async def work(self, lane: Lane, most: int = ENTRIES_AT_ONCE) -> bool:
        """With two batches under way, the database reads one while the other is scored."""
        merchant_ids, entries = await self._take(lane, most)
        starts = range(0, len(merchant_ids), BATCH)
        batches = (merchant_ids[start : start + BATCH] for start in starts)

        async def work_through() -> None:
            for batch in batches:
                await logged(self._work_on(batch))

        await asyncio.gather(work_through(), work_through())
        return entries == most

    async def _work_in_bulk(self) -> bool:
        """Scoring a file while it arrives would slow it, and its next part may undo the work."""
        loading, now = self._writer.is_loading, time.monotonic()
        if loading and now < self._bulk_turn + LOADING_SECONDS:
            return False
        more = await self.work(Lane.BULK, WHILE_LOADING if loading else ENTRIES_AT_ONCE)
        self._bulk_turn = time.monotonic()
        return more

    async def _take(self, lane: Lane, most: int) -> tuple[list[str], int]:
        if not await self._database.read(partial(pending.any_due, lane=lane)):
            return [], 0
        taken = await self._database.write(partial(pending.take, lane=lane, most=most))
        return sorted(set(taken)), len(taken)

    async def _work_on(self, merchant_ids: list[str]) -> None:
        """A merchant that cannot be scored stays in the queue, and holds up no other."""
        try:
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
            self._large.add(group.create_task(logged(self._scoring.work_on_large(merchant_id))))
        return bool(merchant_ids)

    async def review(self) -> bool:
        """Queue the active merchants again when the model, its rate or the rules have changed."""
        setup = self._setups.setup
        if setup.change is None or time.monotonic() > self._next_review:
            setup = await self._setups.refresh()
        elif setup.scored_with == self._reviewed:
            return False
        if setup.live:
            await self._database.write(partial(pending.add_outdated, scored_with=setup.scored_with))
        wait = REVIEW_SECONDS if setup.scored_with == self._reviewed else SECOND_REVIEW_SECONDS
        self._reviewed, self._next_review = setup.scored_with, time.monotonic() + wait
        return False

    async def expire(self) -> bool:
        days = self._settings.ledger_retention_days
        more = await self._database.write(partial(retention.expire, days=days), 60)
        await asyncio.sleep(PAUSE)  # SQLite's other writers get a turn
        return more


async def logged(work: Awaitable[object]) -> object:
    """What fails stays in the queue. The follower reports an outage."""
    try:
        return await work
    except UnavailableError as error:
        log.debug("The ledger's work is put off", extra={"reason": str(error)})
    except Exception:
        log.exception("The ledger's work failed")
    return None
