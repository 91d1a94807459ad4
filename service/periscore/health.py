"""Whether a worker's stores take writes."""

from collections.abc import Sequence
from contextlib import suppress

import anyio

from periscore.cache.feature_cache import CacheDownError, FeatureCache
from periscore.database.engine import Database
from periscore.database.migrate import write_nothing
from periscore.engine.follower import Follower
from periscore.engine.recorder import Recorder

PROBE_SECONDS = 3


class Health:
    """The first of `pools` is the one that probes."""

    def __init__(
        self, follower: Follower, recorder: Recorder, cache: FeatureCache, pools: Sequence[Database]
    ) -> None:
        self._follower, self._recorder, self._cache, self._pools = follower, recorder, cache, pools

    async def probe_cache(self) -> None:
        with suppress(CacheDownError):
            await self._cache.probe()

    async def probe_database(self) -> None:
        """An idle worker learns of a store that has become read-only, too."""
        await self._pools[0].write(write_nothing, PROBE_SECONDS)

    @property
    def database_reachable(self) -> bool:
        return self._follower.database_reachable

    @property
    def database_up(self) -> bool:
        failing = self._recorder.spooling or any(pool.writes_failing for pool in self._pools)
        return self.database_reachable and not failing

    @property
    def cache_up(self) -> bool:
        return self._cache.up

    async def spool_sizes(self) -> dict[str, int]:
        return await anyio.to_thread.run_sync(self._recorder.spool.sizes)
