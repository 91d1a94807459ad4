"""The cache as the engine sees it: it answers within a deadline, and recovers unaided."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Sequence

from periscore.cache.backlog import Backlog
from periscore.cache.memory_store import MemoryStore
from periscore.cache.merging import FEATURES_KEY, Merge, Merged, SentFeatures
from periscore.cache.packing import Layout
from periscore.cache.redis_store import RedisStore
from periscore.cache.store import CacheUnavailableError, ReopenError, Store, Work
from periscore.errors import UnavailableError
from periscore.settings import Settings

log = logging.getLogger(__name__)
RECONNECT_SECONDS = 0.25
BACKGROUND_TIMEOUT_SECONDS = 2
FAILURES = (CacheUnavailableError, ReopenError, TimeoutError)


class CacheDownError(UnavailableError):
    def __init__(self) -> None:
        super().__init__("The feature cache is unavailable. Send the request again.")


class FeatureCache:
    """After a failure nobody waits for the store, until it has taken the backlog."""

    def __init__(self, settings: Settings) -> None:
        self._window, self._timeout = settings.cache_hours * 3600, settings.cache_timeout_seconds
        self._patience = max(self._timeout, BACKGROUND_TIMEOUT_SECONDS)
        self._store: Store = (
            RedisStore(settings.redis_url.get_secret_value())
            if settings.redis_url
            else MemoryStore(settings.memory_cache_mib * 2**20)
        )
        self._backlog, self._last_loss = Backlog(settings), 0.0
        self._turn = asyncio.Lock()
        self._recovering: asyncio.Task[None] | None = None

    @property
    def up(self) -> bool:
        return self._recovering is None

    async def merge(
        self, layout: Layout, requests: Sequence[SentFeatures], meanwhile: Work = None
    ) -> Merged | None:
        """Cache the requests in order and complete their rows. None if the cache is unavailable.

        `meanwhile` may be called while Redis is at work.
        """
        try:
            return await self._while_up(
                lambda: self._merge(layout, requests, self._timeout, meanwhile)
            )
        except CacheDownError:
            for request in requests:
                self._backlog.add(layout, request)
            return None

    async def forget(self, merchant_id: str) -> None:
        async def delete() -> None:
            async with asyncio.timeout(self._patience):
                await self._store.delete(FEATURES_KEY + merchant_id)

        self._backlog.forget(merchant_id)
        await self._while_up(delete)

    async def probe(self) -> None:
        """Raises `CacheDownError` unless the store takes a write."""
        await self._while_up(lambda: self._open(self._timeout))
        if self.up:
            self._backlog.settle()

    async def _while_up[T](self, work: Callable[[], Awaitable[T]]) -> T:
        if self.up:
            async with self._turn:
                try:
                    if self.up:  # it may have failed while this waited for its turn
                        return await self._reopening(work)
                except FAILURES as error:
                    cause = type(error.__cause__ or error).__name__
                    log.warning("The cache is unavailable", extra={"cause": cause})
                    self._recovering = asyncio.create_task(self._recover())
        raise CacheDownError

    async def _reopening[T](self, work: Callable[[], Awaitable[T]]) -> T:
        try:
            return await work()
        except ReopenError:
            await self._open(self._timeout)
            return await work()

    async def _open(self, seconds: float) -> None:
        lost, self._backlog.lost = self._backlog.lost, False
        try:
            async with asyncio.timeout(seconds):
                self._last_loss = await self._store.open(lost=lost)
        except BaseException:
            self._backlog.lost |= lost
            raise

    async def _merge(
        self, layout: Layout, requests: Sequence[SentFeatures], seconds: float, meanwhile: Work
    ) -> Merged:
        merge = Merge(layout, requests, self._window, self._last_loss)
        while merge.swaps:
            async with asyncio.timeout(seconds):
                merge.take(await self._store.swap(merge.swaps, meanwhile))
            meanwhile = None
        return merge.merged

    async def _recover(self) -> None:
        while True:
            try:
                await self._catch_up()
                await asyncio.sleep(2 * RECONNECT_SECONDS)  # other workers write their backlogs
                await self._catch_up()
            except FAILURES:
                await asyncio.sleep(RECONNECT_SECONDS)
            else:
                if not self._backlog.lost:
                    break
        log.info("The cache is back")
        self._backlog.settle()
        self._recovering = None

    async def _catch_up(self) -> None:
        await self._open(self._patience)
        for layout, requests in self._backlog.batches():
            try:
                await self._merge(layout, requests, self._patience, None)
            except FAILURES:
                for request in requests:
                    self._backlog.add(layout, request)
                raise

    async def close(self) -> None:
        if self._recovering:
            self._recovering.cancel()
            await asyncio.wait([self._recovering])
        await self._store.close()
