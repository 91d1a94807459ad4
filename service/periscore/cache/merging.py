"""Merging requests with the cache, atomically and within a deadline."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass

from periscore.cache.packing import CachedFeatures, Layout
from periscore.cache.stores import (
    ANY_OLDER,
    CacheUnavailableError,
    MemoryStore,
    RedisStore,
    Store,
    Swap,
    Work,
)
from periscore.fields import MAX_SECONDS_AHEAD
from periscore.inference.rows import Row
from periscore.settings import Settings

log = logging.getLogger(__name__)

RECONNECT_SECONDS = 0.25


@dataclass(slots=True)
class SentFeatures:
    """A request's values as of a time. It reads values no newer than `reads_until`."""

    merchant_id: str
    sent: Row
    as_of: float
    reads_until: float


class FeatureCache:
    def __init__(self, settings: Settings) -> None:
        self._window = settings.cache_hours * 3600
        self._timeout = settings.cache_timeout_seconds
        self._store: Store = (
            RedisStore(settings.redis_url.get_secret_value(), int(self._window) + MAX_SECONDS_AHEAD)
            if settings.redis_url
            else MemoryStore(settings.memory_cache_mib * 2**20)
        )
        self._reconnecting: asyncio.Task[None] | None = None

    @property
    def up(self) -> bool:
        return self._reconnecting is None

    async def merge(
        self, layout: Layout, visits: Sequence[SentFeatures], meanwhile: Work = None
    ) -> list[Row] | None:
        """Cache the visits in order and complete their rows. None if the cache is unavailable.

        Calls must not overlap. After a failure nobody waits until a background probe succeeds.
        `meanwhile` may be called, once, while Redis is at work.
        """
        if self.up:
            try:
                return await self._merge(layout, visits, meanwhile)
            except (CacheUnavailableError, TimeoutError) as error:
                cause = type(error.__cause__ or error).__name__
                log.warning("The cache is unavailable; scoring without it", extra={"cause": cause})
                self._reconnecting = asyncio.create_task(self._reconnect())
        return None

    async def _merge(
        self, layout: Layout, visits: Sequence[SentFeatures], meanwhile: Work
    ) -> list[Row]:
        rows = [visit.sent for visit in visits]
        places: dict[str, list[int]] = {}
        for i, visit in enumerate(visits):
            places.setdefault(visit.merchant_id, []).append(i)
        swaps = [self._first_swap(layout, [visits[i] for i in own]) for own in places.values()]
        while swaps:
            async with asyncio.timeout(self._timeout):
                replies, meanwhile = await self._store.swap(swaps, meanwhile), None
            lost, swaps = zip(swaps, replies, strict=True), []
            for swap, current in lost:
                if isinstance(current, int):
                    continue
                cached, changed = CachedFeatures(layout, current, self._window), False
                for i in places[swap.merchant_id]:
                    visit = visits[i]
                    rows[i] = cached.complete(
                        visit.sent, visit.as_of - self._window, visit.reads_until
                    )
                    changed |= cached.write(visit.sent, visit.as_of)
                if changed:
                    swaps.append(Swap(swap.merchant_id, current, cached.pack()))
        return rows

    @staticmethod
    def _first_swap(layout: Layout, visits: list[SentFeatures]) -> Swap:
        """Full rows need nothing from the cache, so they can be written unseen. Others read."""
        newest = visits[0]
        for visit in visits:
            if visit.sent.named is not None:
                return Swap(visit.merchant_id, b"", b"")
            if visit.as_of >= newest.as_of:
                newest = visit
        return Swap(newest.merchant_id, ANY_OLDER, layout.pack_whole(newest.sent, newest.as_of))

    async def _reconnect(self) -> None:
        while True:
            try:
                async with asyncio.timeout(max(self._timeout, 2)):
                    await self._store.swap([])
            except (CacheUnavailableError, TimeoutError):
                await asyncio.sleep(RECONNECT_SECONDS)
            else:
                log.info("The cache is back")
                self._reconnecting = None
                return

    async def close(self) -> None:
        if self._reconnecting:
            self._reconnecting.cancel()
        await self._store.close()
