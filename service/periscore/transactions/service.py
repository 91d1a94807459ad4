"""A worker's part in the ledger."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from periscore.engine.engine import Engine
from periscore.engine.explainer import Explainer
from periscore.engine.follower import Follower
from periscore.monitoring.metrics import Counters
from periscore.settings import Settings


class Ledger:
    """What the routes for transactions and merchants call."""


@asynccontextmanager
async def open_ledger(
    settings: Settings, follower: Follower, engine: Engine, explainer: Explainer, counters: Counters
) -> AsyncIterator[Ledger]:
    yield Ledger()
