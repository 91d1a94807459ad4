"""Putting flagged decisions on disk before they are acknowledged."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial

import anyio

from periscore.alerts.policy import AlertPolicy
from periscore.database.engine import Database, DatabaseUnavailableError
from periscore.decisions import spool
from periscore.decisions.decision import Decision
from periscore.decisions.record import Record
from periscore.engine.batching import Batcher
from periscore.errors import PeriscoreError
from periscore.inference.reasons import explain
from periscore.monitoring.metrics import Counters
from periscore.settings import Settings

log = logging.getLogger(__name__)

# Few enough that a transaction is well inside its deadline.
MAX_GROUP = 250


class NotStoredError(PeriscoreError):
    """Neither the database nor the spool took a flagged decision."""


class Recorder:
    """Decisions that arrive during one commit share the next.

    It has its own connections, so that slow pages never hold up scoring.
    """

    def __init__(
        self, settings: Settings, database: Database, policy: AlertPolicy, counters: Counters
    ) -> None:
        self._database = database
        self.spool = spool.Spool(settings.data_path(spool.FILE))
        self._policy, self._counters = policy, counters
        self._deadline = settings.database_timeout_seconds
        self._batcher = Batcher(self._store, MAX_GROUP)
        # Set from a failed write until the spool is empty again, so that only one group waits.
        self.spooling = False

    async def save(self, flagged: Sequence[Decision]) -> None:
        stored = list(map(self._batcher.submit, flagged))
        # Gathering takes a turn of the event loop, which under load is milliseconds.
        await (stored[0] if len(stored) == 1 else asyncio.gather(*stored))

    async def _store(self, decisions: list[Decision]) -> list[None]:
        for decision in decisions:
            if decision.alerting:
                decision.reasons = explain(decision.scorer, decision.row)
        records = [decision.record() for decision in decisions]
        if self.spooling or not await self._to_database(records):
            try:
                await self.spool.write(partial(spool.append, records=records))
            except DatabaseUnavailableError as error:
                log.exception("The spool cannot be written")
                self.spooling = False
                raise NotStoredError from error
            self._counters.degraded["database"].inc(len(decisions))
            for decision in decisions:
                decision.degraded.append("database")
        return [None] * len(decisions)

    async def _to_database(self, records: list[Record]) -> bool:
        try:
            await self._database.write(lambda c: self._policy.receive(c, records), self._deadline)
        except Exception as error:
            log.warning("Flagged decisions are going to the spool", exc_info=error)
            self.spooling = True
        return not self.spooling

    async def drain(self) -> None:
        """Move the spool to the database, including what earlier processes left there."""
        drain_batch = partial(self.spool.drain_batch, self._database, self._policy.receive)
        while await anyio.to_thread.run_sync(drain_batch, abandon_on_cancel=True):
            self.spooling = False
        self.spooling = False

    async def spool_sizes(self) -> dict[str, int]:
        return await self.spool.read(spool.sizes, 3)

    def close(self) -> None:
        self.spool.engine.dispose()
