"""Bringing merchants up to date: from the queue, or at once for a check before a payout."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from weakref import WeakValueDictionary

import anyio
from sqlalchemy import Connection

from periscore.database.engine import DEADLINE_SECONDS, Database, DatabaseUnavailableError
from periscore.engine.engine import Engine
from periscore.transactions import unsummarised
from periscore.transactions.deciding import decisions_on, unobserved
from periscore.transactions.flags import FlagRecorder
from periscore.transactions.merchant_batch import (
    MerchantBatch,
    drop_if_empty,
    read_batch,
    save,
    set_aside,
)
from periscore.transactions.merchant_moment import MerchantMoment
from periscore.transactions.scoring_setup import ScoringSetup
from periscore.transactions.setup_follower import SetupFollower
from periscore.transactions.times import END, horizon
from periscore.transactions.unsummarised import Unsummarised

# A merchant with more, or with a larger summary, is worked on by itself.
MANY_UNSUMMARISED, LARGE_SUMMARY = 5000, 2**20
SLOW_DEADLINE = 60.0


class MerchantScorer:
    def __init__(self, database: Database, engine: Engine, setups: SetupFollower) -> None:
        self._database, self._engine, self._setups = database, engine, setups
        self._flags = FlagRecorder(engine)
        self._turns = WeakValueDictionary[str, asyncio.Lock]()
        # Large merchants take turns, a part each, so that memory is bounded.
        self._one_part = asyncio.Lock()

    async def work_on(self, merchant_ids: Sequence[str]) -> None:
        """Score merchants from the queue, and pass the large ones to their own lane."""
        batch = await self._read(partial(read_batch, merchant_ids=merchant_ids))
        await self._score(batch, batch.few)
        await self._score_the_rest(batch)
        if large := [merchant.merchant_id for merchant in batch.large]:
            await self._database.write(partial(set_aside, merchant_ids=large))

    async def work_on_large(
        self, merchant_id: str, *, asked: bool = False
    ) -> MerchantMoment | None:
        async with self._turns.setdefault(merchant_id, asyncio.Lock()):
            batch = await self._read(partial(read_batch, merchant_ids=[merchant_id]))
            for merchant in batch.merchants:
                read = partial(
                    unsummarised.read_part, merchant=merchant, made_with=batch.setup.made_with
                )
                while True:
                    async with self._one_part:
                        part = await self._database.read(read, SLOW_DEADLINE)
                        await self._score(batch, part, asked=asked)
                    if part.whole:
                        break
                if not part.merchants:
                    await self._database.write(partial(drop_if_empty, merchant=merchant))
            return batch.moment

    async def check[T](
        self, merchant_id: str, database: Database, read_outcome: Callable[[Connection], T]
    ) -> tuple[MerchantMoment | None, T]:
        """Score one merchant now, whoever else has taken it, and read what its flags have led to.

        Entries leave the queue after their flags are stored. So if those that are left give no
        flag, an outcome that was read after the queue is up to date.
        """
        outcomes = []

        def read(connection: Connection, setup: ScoringSetup) -> MerchantBatch:
            batch = read_batch(connection, [merchant_id], setup)
            outcomes.append(read_outcome(connection))
            return batch

        batch = await self._read(read, database)
        await self._score(batch, batch.few, asked=True)
        await self._score_the_rest(batch, asked=True)
        if in_parts := batch.merchants and batch.moment is None:
            batch.moment = await self.work_on_large(merchant_id, asked=True)
        if in_parts or batch.alerting:
            outcomes.append(await database.read(read_outcome))
        return batch.moment, outcomes[-1]

    async def at(self, merchant_id: str, until: int) -> MerchantMoment | None:
        """As of the last transaction up to `until`. Nothing is recorded."""

        def read(connection: Connection, setup: ScoringSetup) -> MerchantBatch:
            batch = read_batch(connection, [merchant_id], setup)
            batch.few = unsummarised.read_last(connection, merchant_id, setup.recipe, until)
            return batch

        batch = await self._read(read, deadline=SLOW_DEADLINE)
        if not (part := batch.few).merchants:
            return None
        rows = await anyio.to_thread.run_sync(part.advance, batch.setup.recipe, batch.begins, [END])
        return MerchantMoment.of_last(rows, await decisions_on(batch, part, rows, [-1]))

    async def _read(
        self,
        read: Callable[..., MerchantBatch],
        database: Database | None = None,
        deadline: float = DEADLINE_SECONDS,
    ) -> MerchantBatch:
        """A promotion or a rule that was made before the reading is in force for it."""
        database = database or self._database
        setup = self._setups.setup
        batch = await database.read(partial(read, setup=setup), deadline)
        if batch.change != setup.change:
            current = await self._setups.refresh(batch.change)
            if not current.scores_like(setup):
                return await database.read(partial(read, setup=current), deadline)
        return batch

    async def _score_the_rest(self, batch: MerchantBatch, *, asked: bool = False) -> None:
        done = {merchant.merchant_id for merchant in batch.few.merchants}
        if not (rest := [m for m in batch.merchants if m.merchant_id not in done]):
            return
        sizes = await self._database.read(
            partial(unsummarised.lengths, merchants=rest, most=MANY_UNSUMMARISED)
        )
        ordinary, their_sizes = [], []
        for merchant, size in zip(rest, sizes, strict=True):
            if not 0 < size < MANY_UNSUMMARISED or merchant.base.size > LARGE_SUMMARY:
                batch.large.append(merchant)
            else:
                ordinary.append(merchant)
                their_sizes.append(size)
        for group in unsummarised.in_groups(ordinary, their_sizes):
            read = partial(unsummarised.read_all, merchants=group, made_with=batch.setup.made_with)
            await self._score(batch, await self._database.read(read), asked=asked)

    async def _score(
        self, batch: MerchantBatch, part: Unsummarised, *, asked: bool = False
    ) -> None:
        """Flags are stored before their entries leave the queue, so a crash repeats them at worst.

        A check leaves the entries to the queue, unless it has made a checkpoint worth keeping.
        """
        if not part.merchants:
            return
        setup, recent = batch.setup, horizon()
        since = [max(m.since, recent) if setup.live else END for m in part.merchants]
        advance = partial(part.advance, setup.recipe, batch.begins, since)
        # One merchant's few transactions take about as long as going to a thread and back.
        is_brief = part is batch.few and len(part.merchants) == 1
        rows = advance() if is_brief else await anyio.to_thread.run_sync(advance)
        saving = not asked or bool(part.merchants[0].made)
        is_due = rows.time >= (recent if part.whole else since[0])
        decide = self._engine.decide if saving else unobserved
        due = await decisions_on(batch, part, rows, is_due.nonzero()[0].tolist(), decide)
        first_versions = {m.merchant_id: m.first_version for m in part.merchants}
        flags = [(first_versions[d.merchant_id], d) for d in due if d.alerting]
        batch.alerting |= bool(flags)
        await self._flags.store(flags)
        if asked and part.whole:
            last = due or await decisions_on(batch, part, rows, [-1])
            batch.moment = MerchantMoment.of_last(rows, last)
        if saving and part.whole:
            with suppress(DatabaseUnavailableError) if asked else nullcontext():
                await self._database.write(partial(save, part=part, setup=setup), SLOW_DEADLINE)
