"""Moving a spool into the database."""

import logging
from collections.abc import Iterator, Sequence

import anyio

from periscore.alerts.policy import AlertPolicy
from periscore.database.engine import Database, DatabaseUnavailableError
from periscore.decisions import sqlite_spool
from periscore.decisions.record import Record
from periscore.decisions.spool import Spool, SpoolFile, State

log = logging.getLogger(__name__)
RECORDS_AT_ONCE = 200


def batches(groups: Iterator[SpoolFile]) -> Iterator[list[SpoolFile]]:
    batch, size = [], 0
    for group in groups:
        batch.append(group)
        if (size := size + group.count) >= RECORDS_AT_ONCE:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class Drain:
    """Delivering a record twice changes nothing, so workers need not take turns."""

    def __init__(self, spool: Spool, database: Database, policy: AlertPolicy) -> None:
        self._spool, self._database, self._policy = spool, database, policy

    async def waiting(self, state: State = "waiting") -> list[list[SpoolFile]]:
        def look() -> list[list[SpoolFile]]:
            sqlite_spool.take_over(self._spool)
            return list(batches(self._spool.groups(state)))

        return await anyio.to_thread.run_sync(look)

    async def everything(self) -> int:
        """Rejected records too. Returns how many were stored."""
        batches = await self.waiting("rejected") + await self.waiting()
        return sum([await self.deliver(batch) for batch in batches])

    async def deliver(self, batch: Sequence[SpoolFile]) -> int:
        """Store the groups and forget them. Returns how many records were stored."""
        lines = await anyio.to_thread.run_sync(lambda: [group.lines() for group in batch])
        together = await self._store([line for own in lines for line in own])
        stored = 0
        for group, own in zip(batch, lines, strict=True):
            rejected = 0 if together else [await self._store([line]) for line in own].count(False)
            if rejected:
                log.warning("Spooled decisions were set aside", extra={"file": group.path.name})
            group.settle(rejected)
            stored += max(group.count - rejected, 0)
        return stored

    async def _store(self, lines: Sequence[bytes]) -> bool:
        """False if any line cannot be read or stored."""
        try:
            records = [Record.model_validate_json(line) for line in lines]
            if records:
                await self._database.write(lambda c: self._policy.receive(c, records))
        except DatabaseUnavailableError:
            raise
        except Exception as error:
            log.debug("A spooled decision was rejected", exc_info=error)
            return False
        return True
