"""A worker's part in the ledger."""

import asyncio
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from datetime import datetime
from functools import partial
from typing import Any

import anyio
from sqlalchemy import Connection

from periscore.database.engine import Database, database_url
from periscore.engine.engine import Engine
from periscore.engine.follower import Follower
from periscore.inference.recipe import Recipe
from periscore.merchants import store as merchant_store
from periscore.merchants.store import Merchant
from periscore.settings import Settings
from periscore.transactions import erasure, pending, store, whole_merchants
from periscore.transactions.merchant_moment import MerchantMoment
from periscore.transactions.queue_worker import QueueWorker
from periscore.transactions.scoring import MerchantScorer
from periscore.transactions.scoring_setup import ScoringSetup
from periscore.transactions.setup_follower import SetupFollower
from periscore.transactions.times import END, to_micros
from periscore.transactions.whole_merchants import Sample
from periscore.transactions.writer import LedgerWriter


class Ledger:
    """What routes and pages call. Those who wait have a pool apart from the queue's."""

    def __init__(
        self,
        settings: Settings,
        pools: tuple[Database, Database],
        follower: Follower,
        engine: Engine,
    ) -> None:
        self._requests, self._queue = pools
        self._setups = SetupFollower(self._requests, follower)
        self._scoring = MerchantScorer(self._queue, engine, self._setups)
        self.writer = LedgerWriter(settings, self._requests)
        self.queue_worker = QueueWorker(
            settings, self._queue, self._scoring, self._setups, self.writer
        )

    @property
    def setup(self) -> ScoringSetup:
        return self._setups.setup

    @property
    def recipe(self) -> Recipe:
        return self.setup.recipe

    @property
    def notice(self) -> str | None:
        """Why transactions are not scored, or what is assumed in scoring them."""
        return self.setup.notice

    @property
    def feeds_the_model(self) -> bool:
        return self.setup.live is not None

    async def check(self, merchant_id: str) -> tuple[MerchantMoment | None, Merchant]:
        """A merchant and its standing, after every transaction that has been acknowledged."""
        standing = partial(merchant_store.read, merchant_id=merchant_id)
        return await self._scoring.check(merchant_id, self._requests, standing)

    async def current(self, merchant_id: str) -> MerchantMoment | None:
        moment, _ = await self.check(merchant_id)
        return moment

    async def at(self, merchant_id: str, moment: datetime) -> MerchantMoment | None:
        return await self._scoring.at(merchant_id, to_micros(moment))

    async def recent_rows(self, days: int = 30) -> Sample:
        sample = partial(whole_merchants.recent_rows, self._queue, self.recipe, days)
        return await anyio.to_thread.run_sync(sample, abandon_on_cancel=True)

    async def describe(
        self, merchant_id: str, name: str | None, attributes: Mapping[str, Any] | None
    ) -> Merchant:
        def write(connection: Connection) -> Merchant:
            if attributes is not None and store.extents(connection, [merchant_id]) != [None]:
                pending.add(connection, {merchant_id: END})
            return merchant_store.describe(connection, merchant_id, name, attributes)

        return await self._requests.write(write)

    async def erase(self, merchant_id: str, actor: str) -> None:
        await self._queue.write(partial(erasure.erase, merchant_id=merchant_id, actor=actor), 300)
        if self._queue.embedded:
            await anyio.to_thread.run_sync(erasure.empty_the_log, self._queue)


@asynccontextmanager
async def open_ledger(
    settings: Settings, follower: Follower, engine: Engine
) -> AsyncIterator[Ledger]:
    with Database(database_url(settings)) as requests, Database(database_url(settings)) as queue:
        ledger = Ledger(settings, (requests, queue), follower, engine)
        task = asyncio.create_task(ledger.queue_worker.run(follower))
        try:
            yield ledger
        finally:
            task.cancel()
            await asyncio.wait([task])
