"""Keeping the model and the rules current without waiting for the follower's next look."""

import asyncio

from sqlalchemy import Connection

from periscore.database.engine import Database
from periscore.database.statements import Statement
from periscore.engine.follower import Follower
from periscore.merchants import holds
from periscore.rules import store as rules
from periscore.transactions.scoring_setup import ScoringSetup

STATE = Statement(
    """SELECT coalesce(first_time, 0), coalesce((SELECT max(id) FROM changes), 0)
    + coalesce((SELECT max(id) FROM rollouts), 0) FROM ledger"""
)


def read_state(connection: Connection) -> tuple[int, int]:
    """The ledger's first time, and a number that differs once a model, rate or rule has changed."""
    state: tuple[int, int] = STATE.run(connection)[0]
    return state


def read_policy(connection: Connection) -> tuple[int, list[int], float | None]:
    _, change = read_state(connection)
    return change, [rule.id for rule in rules.active(connection)], holds.rate(connection)


class SetupFollower:
    def __init__(self, database: Database, follower: Follower) -> None:
        self._database, self._follower = database, follower
        self._live = follower.live
        self._setup = ScoringSetup.of(self._live, [], None, None)
        self._turn = asyncio.Lock()

    @property
    def setup(self) -> ScoringSetup:
        """If the follower has moved on first, the rest is to be read again."""
        if self._follower.live is not self._live:
            self._live, last = self._follower.live, self._setup
            self._setup = ScoringSetup.of(self._live, last.rules, last.hold_rate, None)
        return self._setup

    async def refresh(self, seen: int | None = None) -> ScoringSetup:
        """Callers that have `seen` the same change share one reading."""
        async with self._turn:
            if seen is not None and seen == self.setup.change:
                return self.setup
            change, rule_ids, hold_rate = await self._database.read(read_policy)
            await self._follower.refresh()
            self._live = self._follower.live
            self._setup = ScoringSetup.of(self._live, rule_ids, hold_rate, change)
            return self._setup
