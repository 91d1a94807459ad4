"""Storing a merchant's flags, but not one for every transaction of a merchant that trades on."""

import math
from collections import OrderedDict
from collections.abc import Sequence

from periscore.decisions.decision import Decision
from periscore.engine.engine import Engine
from periscore.engine.job import id_from
from periscore.errors import UnavailableError
from periscore.transactions.scoring_setup import ScoringSetup

# A flag tells something new when its score or its money is on another step of this size.
SCORE_STEP, MONEY_STEP = 1.1, 1.5
REMEMBERED = 50_000


def step(value: float, size: float) -> int:
    return int(math.log(value, size)) if value > 1 else 0


def identify(decision: Decision, setup: ScoringSetup) -> str:
    """Decisions of one hour that ask for the same thing share an id, so only one is stored."""
    return id_from(
        decision.merchant_id,
        decision.scorer.id,
        int(decision.as_of // 3600),
        step(decision.score, SCORE_STEP),
        step(decision.money_at_risk or 0, MONEY_STEP),
        decision.flagged,
        decision.p_value <= (setup.choices.hold_rate or 0),
        decision.rules,
    )


class FlagRecorder:
    """It remembers what it has stored only to save work: the database ignores a repeated id."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._stored = OrderedDict[tuple[int, str], None]()

    async def store(self, flags: Sequence[tuple[int, Decision]]) -> None:
        """Each comes with its merchant's `first_version`, which an erasure ends.

        On return they are in the database, and not just in the spool.
        """
        new: dict[tuple[int, str], Decision] = {}
        for first_version, decision in flags:
            key = first_version, decision.id
            if key not in self._stored and (key not in new or decision.score > new[key].score):
                new[key] = decision
        await self._engine.record(list(new.values()))
        if any("database" in decision.degraded for decision in new.values()):
            raise UnavailableError("A flag has not reached the database yet. Try again shortly.")
        self._stored.update(dict.fromkeys(key for key in new if key[0]))
        while len(self._stored) > REMEMBERED:
            self._stored.popitem(last=False)
