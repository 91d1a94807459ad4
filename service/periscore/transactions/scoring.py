"""Bringing merchants up to date: from the queue, or at once for a check before a payout."""

import asyncio
from collections.abc import Callable, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import TypeVar
from weakref import WeakValueDictionary

import anyio
from sqlalchemy import Connection

from periscore.database.engine import DEADLINE_SECONDS, Database, DatabaseUnavailableError
from periscore.decisions.decision import Decision
from periscore.engine.deciding import decide
from periscore.engine.engine import Engine
from periscore.features.summary import Rows
from periscore.transactions import tails
from periscore.transactions.assessment import Assessment, money_at_risk
from periscore.transactions.flags import Flags, identify
from periscore.transactions.in_force import InForce
from periscore.transactions.rounds import Round, drop_if_empty, open_round, save, set_aside
from periscore.transactions.tails import Tails
from periscore.transactions.terms import Terms
from periscore.transactions.times import END, horizon

T = TypeVar("T")
# A merchant with a longer tail or a larger summary than this is worked on by itself.
LARGE_TAIL, LARGE_SUMMARY = 5000, 2**20
DECIDED_AT_ONCE = 256
SLOW_DEADLINE = 60.0


class Scoring:
    def __init__(self, database: Database, engine: Engine, in_force: InForce) -> None:
        self._database, self._engine, self._in_force = database, engine, in_force
        self._flags = Flags(engine)
        self._turns = WeakValueDictionary[str, asyncio.Lock]()
        # Large merchants take turns, a part each, so that memory is bounded.
        self._one_part = asyncio.Lock()

    async def work_on(self, merchant_ids: Sequence[str]) -> None:
        """Score merchants from the queue, and pass the large ones to their own lane."""
        begun = await self._open(partial(open_round, merchant_ids=merchant_ids))
        await self._finish(begun, begun.short)
        await self._finish_long(begun)
        if large := [merchant.merchant_id for merchant in begun.large]:
            await self._database.write(partial(set_aside, merchant_ids=large))

    def is_busy_with(self, merchant_id: str) -> bool:
        return merchant_id in self._turns

    async def work_on_large(self, merchant_id: str, *, asked: bool = False) -> Assessment | None:
        async with self._turns.setdefault(merchant_id, asyncio.Lock()):
            begun = await self._open(partial(open_round, merchant_ids=[merchant_id]))
            for merchant in begun.merchants:
                read = partial(tails.read_part, merchant=merchant, made_with=begun.terms.made_with)
                while True:
                    async with self._one_part:
                        part = await self._database.read(read, SLOW_DEADLINE)
                        await self._finish(begun, part, asked=asked)
                    if part.whole:
                        break
                if not part.merchants:
                    await self._database.write(partial(drop_if_empty, merchant=merchant))
            return begun.assessment

    async def check(
        self, merchant_id: str, database: Database, read_outcome: Callable[[Connection], T]
    ) -> tuple[Assessment | None, T]:
        """Score one merchant now, whoever else has taken it, and read what its flags have led to.

        Entries leave the queue after their flags are stored. So if those that are left give no
        flag, an outcome that was read after the queue is up to date.
        """
        outcomes = []

        def read(connection: Connection, terms: Terms) -> Round:
            begun = open_round(connection, [merchant_id], terms)
            outcomes.append(read_outcome(connection))
            return begun

        begun = await self._open(read, database)
        await self._finish(begun, begun.short, asked=True)
        await self._finish_long(begun, asked=True)
        if in_parts := begun.merchants and begun.assessment is None:
            begun.assessment = await self.work_on_large(merchant_id, asked=True)
        if in_parts or begun.alerting:
            outcomes.append(await database.read(read_outcome))
        return begun.assessment, outcomes[-1]

    async def at(self, merchant_id: str, until: int) -> Assessment | None:
        """As of the last transaction up to `until`. Nothing is recorded."""

        def read(connection: Connection, terms: Terms) -> Round:
            begun = open_round(connection, [merchant_id], terms)
            begun.short = tails.read_last(connection, merchant_id, terms.recipe, until)
            return begun

        begun = await self._open(read, deadline=SLOW_DEADLINE)
        if not (part := begun.short).merchants:
            return None
        rows = await anyio.to_thread.run_sync(part.advance, begun.terms.recipe, begun.begins, [END])
        return Assessment.of_last(rows, await self._decide(begun, part, rows, [-1], counted=False))

    async def _open(
        self,
        read: Callable[..., Round],
        database: Database | None = None,
        deadline: float = DEADLINE_SECONDS,
    ) -> Round:
        """A promotion or a rule that was made before the reading is in force for it."""
        database = database or self._database
        terms = self._in_force.terms
        begun = await database.read(partial(read, terms=terms), deadline)
        if begun.change != terms.change:
            current = await self._in_force.refresh()
            if (current.scored_with, current.live) != (terms.scored_with, terms.live):
                return await database.read(partial(read, terms=current), deadline)
        return begun

    async def _finish_long(self, begun: Round, *, asked: bool = False) -> None:
        done = {merchant.merchant_id for merchant in begun.short.merchants}
        if not (rest := [m for m in begun.merchants if m.merchant_id not in done]):
            return
        sizes = await self._database.read(partial(tails.lengths, merchants=rest, most=LARGE_TAIL))
        ordinary, their_sizes = [], []
        for merchant, size in zip(rest, sizes, strict=True):
            if not 0 < size < LARGE_TAIL or merchant.base.size > LARGE_SUMMARY:
                begun.large.append(merchant)
            else:
                ordinary.append(merchant)
                their_sizes.append(size)
        for group in tails.in_groups(ordinary, their_sizes):
            read = partial(tails.read_long, merchants=group, made_with=begun.terms.made_with)
            await self._finish(begun, await self._database.read(read), asked=asked)

    async def _finish(self, begun: Round, part: Tails, *, asked: bool = False) -> None:
        """Flags are stored before their entries leave the queue, so a crash repeats them at worst.

        A check leaves the entries to the queue, unless it has made a checkpoint worth keeping.
        """
        if not part.merchants:
            return
        terms, recent = begun.terms, horizon()
        since = [max(m.since, recent) if terms.live else END for m in part.merchants]
        rows = await anyio.to_thread.run_sync(part.advance, terms.recipe, begun.begins, since)
        saving = not asked or bool(part.merchants[0].made)
        is_due = rows.time >= (recent if part.whole else since[0])
        due = await self._decide(begun, part, rows, is_due.nonzero()[0].tolist(), counted=saving)
        first_versions = {m.merchant_id: m.first_version for m in part.merchants}
        flags = [(first_versions[d.merchant_id], d) for d in due if d.alerting]
        begun.alerting |= bool(flags)
        await self._flags.store(flags)
        if asked and part.whole:
            last = due or await self._decide(begun, part, rows, [-1], counted=False)
            begun.assessment = Assessment.of_last(rows, last)
        if saving and part.whole:
            with suppress(DatabaseUnavailableError) if asked else nullcontext():
                await self._database.write(partial(save, part=part, terms=terms), SLOW_DEADLINE)

    async def _decide(
        self, begun: Round, part: Tails, rows: Rows, chosen: list[int], *, counted: bool
    ) -> list[Decision]:
        """Monitoring sees those that are `counted`."""
        live, inputs = begun.terms.live, begun.terms.inputs
        if live is None or inputs is None:
            return []
        merchants = [
            (m.merchant_id, begun.attributes.get(m.merchant_id, {})) for m in part.merchants
        ]
        decisions = []
        for start in range(0, len(chosen), DECIDED_AT_ONCE):
            if start:
                await asyncio.sleep(0)
            some = chosen[start : start + DECIDED_AT_ONCE]
            jobs = inputs.jobs(rows, some, merchants, begun.received)
            made = (
                self._engine.decide(live, jobs)
                if counted
                else decide(live, jobs, [j.sent for j in jobs])
            )
            for row, decision in zip(some, made, strict=True):
                decision.money_at_risk = money_at_risk(rows, row)
                decision.id = identify(decision, begun.terms)
                if rows.unpriced[row]:
                    decision.degraded.append("currency")
            decisions += made
        return decisions
