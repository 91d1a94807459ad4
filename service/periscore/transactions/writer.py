"""Taking transactions into the ledger."""

import asyncio
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager, nullcontext
from functools import partial

from sqlalchemy import Connection

from periscore.database.engine import DEADLINE_SECONDS, Database
from periscore.settings import Settings
from periscore.transactions import currency, store
from periscore.transactions.payers import PayerKey, agree_on_key
from periscore.transactions.pending import Lane
from periscore.transactions.sent import LedgerRow
from periscore.zones import DAY

# How often the time of the last arrival is written.
NOTE_SECONDS = 5
SECONDS_A_ROW = 0.002
FILES_AT_ONCE = 2
# A file's next request is expected this soon after the last.
GAP_SECONDS = 0.3


class LedgerWriter:
    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database = settings, database
        self._key: PayerKey | None = None
        self._days, self._noted = set[int](), 0.0
        # Files leave connections free for live traffic and payout checks.
        self._files = asyncio.Semaphore(1 if database.embedded else FILES_AT_ONCE)
        self._loading, self._loaded = 0, -GAP_SECONDS

    @property
    def is_loading(self) -> bool:
        return self._loading > 0 or time.monotonic() < self._loaded + GAP_SECONDS

    async def payer_key(self) -> PayerKey:
        if self._key is None:
            self._key = await self._database.write(partial(agree_on_key, settings=self._settings))
        return self._key

    async def append(self, rows: Sequence[LedgerRow], lane: Lane, *, adopting: bool) -> int:
        """How many were new or changed. On return all are on disk.

        `adopting` makes their most usual currency the ledger's, unless it has one.
        """
        if not rows:
            return 0
        new_days, now = {row.time // DAY for row in rows} - self._days, time.monotonic()
        noting = now > self._noted + NOTE_SECONDS
        code = currency.most_usual(row.currency for row in rows) if adopting else None

        def write(connection: Connection) -> int:
            changed = store.append(connection, rows, lane)
            if new_days:
                store.note_days(connection, new_days)
            if noting:
                store.note_arrival(connection)
            if code:
                currency.adopt(connection, code)
            return changed

        async with self._turn_for_a_file() if lane == Lane.BULK else nullcontext():
            changed = await self._database.write(
                write, DEADLINE_SECONDS + len(rows) * SECONDS_A_ROW
            )
        self._days |= new_days
        if noting:
            self._noted = now
        return changed

    @asynccontextmanager
    async def _turn_for_a_file(self) -> AsyncIterator[None]:
        self._loading += 1
        try:
            async with self._files:
                yield
        finally:
            self._loading, self._loaded = self._loading - 1, time.monotonic()
