"""Writing what the observer has gathered."""

import asyncio
from functools import partial

from sqlalchemy import Connection

from periscore.database.engine import Database
from periscore.decisions import store as decisions
from periscore.inference.scorer import Scorer
from periscore.monitoring import store
from periscore.monitoring.intake import Intake
from periscore.monitoring.observer import Gathered, Observer
from periscore.registry import shadow

# Short transactions, because SQLite makes flagged decisions wait for them.
HIGHS_AT_ONCE = 2000


def write_counts(connection: Connection, gathered: Gathered) -> None:
    store.save_tallies(connection, gathered.tallies)
    decisions.add_sampled(connection, [d.record(chance) for d, chance in gathered.samples])


class Journal:
    def __init__(self, database: Database, intake: Intake) -> None:
        self._database, self._intake, self._turn = database, intake, asyncio.Lock()

    async def flush(self, candidate: Scorer | None, shadow_fpr: float) -> None:
        async with self._turn:
            self._intake.hand_over()
            await write(self._database, self._intake.observer, candidate, shadow_fpr)


async def write(
    database: Database, observer: Observer, candidate: Scorer | None, shadow_fpr: float
) -> None:
    gathered = observer.take()
    highs = list(gathered.highs.items())
    try:
        if gathered.tallies or gathered.samples:
            await database.write(partial(write_counts, gathered=gathered))
        for start in range(0, len(highs), HIGHS_AT_ONCE):
            await database.write(
                partial(store.raise_highs, highs=highs[start : start + HIGHS_AT_ONCE])
            )
    except BaseException:
        observer.put_back(gathered)
        raise
    if gathered.shadowed and candidate:
        await database.write(
            partial(
                shadow.score_and_store,
                shadow=candidate,
                fpr=shadow_fpr,
                weighted=gathered.shadowed,
            )
        )
