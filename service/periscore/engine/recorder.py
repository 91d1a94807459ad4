"""Putting flags, and corrections of them, on disk before they are acknowledged."""

import logging
from collections.abc import Sequence
from functools import partial
from itertools import groupby

import anyio
from sqlalchemy import Connection

from periscore.alerts.policy import AlertPolicy
from periscore.database.engine import Database
from periscore.decisions import store
from periscore.decisions.decision import Decision
from periscore.decisions.record import Record
from periscore.decisions.spool import Spool
from periscore.engine.batching import Batcher
from periscore.engine.draining import Drain
from periscore.errors import UnavailableError
from periscore.inference.reasons import explain_many
from periscore.monitoring.metrics import Counters
from periscore.settings import Settings

log = logging.getLogger(__name__)
# Few enough that a transaction is well inside its deadline.
MAX_GROUP = 250


class Recorder:
    """Decisions that arrive during one commit share the next."""

    def __init__(
        self, settings: Settings, database: Database, policy: AlertPolicy, counters: Counters
    ) -> None:
        self._database, self._policy, self._counters = database, policy, counters
        self._deadline = settings.database_timeout_seconds
        self.spool = Spool(settings.data_dir)
        self._drain = Drain(self.spool, database, policy)
        self._batcher = Batcher(self._store, MAX_GROUP)
        # Set from a failed write until one succeeds, so that only one group waits for a deadline.
        self.spooling = False
        self._spool_empty = True

    async def save(self, decisions: Sequence[Decision]) -> None:
        for start in range(0, len(decisions), MAX_GROUP):
            group = decisions[start : start + MAX_GROUP]
            await self._batcher.submit(group, len(group))

    async def _store(self, groups: list[Sequence[Decision]]) -> list[None]:
        decisions = [decision for group in groups for decision in group]
        alerting = [decision for decision in decisions if decision.alerting]
        # A correction must not overtake the flag that it corrects.
        in_order = self._spool_empty or len(alerting) == len(decisions)
        if self.spooling or not in_order or not await self._to_database(decisions):
            await self._to_spool(decisions)
            self._counters.degraded["database"].inc(len(alerting))
            for decision in alerting:
                decision.degraded.append("database")
        return [None] * len(groups)

    async def _to_database(self, decisions: list[Decision]) -> bool:
        try:
            await self._database.write(partial(self._commit, decisions=decisions), self._deadline)
        except Exception as error:
            log.warning("Flagged decisions are going to the spool", exc_info=error)
            self.spooling = True
        return not self.spooling

    def _commit(self, connection: Connection, decisions: list[Decision]) -> None:
        """An unflagged daily row matters only where it replaces a flagged one."""
        wanted = {decision.id for decision in decisions if decision.alerting}
        if others := [decision.id for decision in decisions if decision.id not in wanted]:
            wanted |= store.flagged_among(connection, others)
        self._policy.receive(connection, records_of([d for d in decisions if d.id in wanted]))

    async def _to_spool(self, decisions: list[Decision]) -> None:
        def append() -> None:
            self.spool.append(records_of(decisions))

        try:
            await anyio.to_thread.run_sync(append)
        except OSError as error:
            log.exception("The spool cannot be written")
            self.spooling = False
            message = "A flagged decision could not be stored. Send the request again."
            raise UnavailableError(message) from error
        self._spool_empty = False

    async def drain(self) -> None:
        """Move the spool to the database, including what other processes left there."""
        while waiting := await self._drain.waiting():
            self._spool_empty = False
            for batch in waiting:
                await self._drain.deliver(batch)
                self.spooling = False
        self.spooling, self._spool_empty = False, True


def records_of(decisions: Sequence[Decision]) -> list[Record]:
    """With reasons, which the alert, its webhook and the rule for quiet merchants all need."""
    wanting = [decision for decision in decisions if decision.alerting and decision.reasons is None]
    for scorer, run in groupby(wanting, lambda decision: decision.scorer):
        own = list(run)
        for decision, reasons in zip(own, explain_many(scorer, [d.row for d in own]), strict=True):
            decision.reasons = reasons
    return [decision.record() for decision in decisions]
