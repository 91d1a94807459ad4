"""Keeping the model and the rules current without waiting for the follower's next look."""

import asyncio

from sqlalchemy import Connection, select

from periscore.database.engine import Database
from periscore.database.statements import Statement
from periscore.database.tables.transactions import ledger
from periscore.engine.follower import Follower
from periscore.merchants import holds
from periscore.rules import store as rules
from periscore.transactions.scoring_setup import ScoringSetup, StoredChoices

# Changes may commit out of order, so the highest id alone could miss one.
STATE = Statement(
    """SELECT coalesce(first_day, 0), coalesce(length(currency), 0)
    + coalesce((SELECT max(id) FROM rollouts), 0) + (
        SELECT CAST(coalesce(sum(id), 0) AS bigint)
        FROM (SELECT id FROM changes ORDER BY id DESC LIMIT 32) AS latest
    ) FROM ledger"""
)


def read_state(connection: Connection) -> tuple[int, int]:
    """The ledger's first day, and a number that differs once the model or a choice has."""
    state: tuple[int, int] = STATE.run(connection)[0]
    return state


def read_choices(connection: Connection) -> StoredChoices:
    _, change = read_state(connection)
    return StoredChoices(
        rules=[rule.id for rule in rules.active(connection)],
        hold_rate=holds.rate(connection),
        currency=connection.scalar(select(ledger.c.currency)),
        change=change,
    )


class SetupFollower:
    def __init__(self, database: Database, follower: Follower) -> None:
        self._database, self._follower = database, follower
        self._live = follower.live
        self._setup = ScoringSetup.of(self._live, StoredChoices())
        self._turn = asyncio.Lock()

    @property
    def setup(self) -> ScoringSetup:
        """If the follower has moved on first, the rest is to be read again."""
        if self._follower.live is not self._live:
            self._live = self._follower.live
            self._setup = ScoringSetup.of(self._live, self._setup.choices._replace(change=None))
        return self._setup

    async def refresh(self, seen: int | None = None) -> ScoringSetup:
        """Callers that have `seen` the same change share one reading."""
        async with self._turn:
            if seen is not None and seen == self.setup.change:
                return self.setup
            choices = await self._database.read(read_choices)
            await self._follower.refresh()
            self._live = self._follower.live
            self._setup = ScoringSetup.of(self._live, choices)
            return self._setup
