"""Writing what the observer has gathered."""

from functools import partial

from sqlalchemy import Connection

from periscore.database.engine import Database
from periscore.decisions import store as decisions
from periscore.engine.follower import Live
from periscore.monitoring import store
from periscore.monitoring.observer import Gathered, Observer
from periscore.registry import shadow

# Short transactions, because SQLite makes flagged decisions wait for them.
HIGHS_AT_ONCE = 2000


def write_counts(connection: Connection, gathered: Gathered) -> None:
    store.save_tallies(connection, gathered.tallies)
    decisions.add_sampled(connection, [d.record(chance) for d, chance in gathered.samples])


async def flush(database: Database, observer: Observer, live: Live) -> None:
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
    if gathered.shadowed and (candidate := live.shadow):
        await database.write(
            partial(
                shadow.score_and_store,
                shadow=candidate,
                fpr=live.shadow_fpr,
                weighted=gathered.shadowed,
            )
        )
