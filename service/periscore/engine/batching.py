"""Letting callers share a costly call without waiting for a timer."""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence


class Batcher[T, R]:
    """Items that arrive in one turn of the event loop, or during a call, share the next call.

    Calls never overlap, and take items in the order in which they came, up to `limit` in size.
    A batch smaller than `patience` is held back for as long as more keep coming. An exception
    among the results goes to that item's caller alone.
    """

    def __init__(
        self,
        work: Callable[[list[T]], Awaitable[Sequence[R | Exception]]],
        limit: int,
        patience: int = 0,
    ) -> None:
        self._work, self._limit, self._patience = work, limit, patience
        self._waiting: deque[tuple[T, int, asyncio.Future[R]]] = deque()
        self._task: asyncio.Task[None] | None = None
        self._loop = asyncio.get_running_loop()

    def submit(self, item: T, size: int = 1) -> asyncio.Future[R]:
        future: asyncio.Future[R] = self._loop.create_future()
        self._waiting.append((item, size, future))
        if self._task is None:
            self._task = self._loop.create_task(self._run())
        return future

    async def _gather(self) -> None:
        """Under load, let requests that have reached their sockets join. One alone does not wait."""
        seen = 1
        while seen < len(self._waiting) < self._patience:
            seen = len(self._waiting)
            await asyncio.sleep(0)  # their bytes are read
            await asyncio.sleep(0)  # their handlers run

    def _take(self) -> tuple[list[T], list[asyncio.Future[R]]]:
        items: list[T] = []
        futures, room = [], self._limit
        while self._waiting and (not items or self._waiting[0][1] <= room):
            item, size, future = self._waiting.popleft()
            items.append(item)
            futures.append(future)
            room -= size
        return items, futures

    async def _run(self) -> None:
        while self._waiting:
            await self._gather()
            items, futures = self._take()
            try:
                results = await self._work(items)
            except Exception as error:  # noqa: BLE001 - each caller gets it
                results = [error] * len(items)
            for future, result in zip(futures, results, strict=True):
                if future.done():
                    continue
                if isinstance(result, Exception):
                    future.set_exception(result)
                else:
                    future.set_result(result)
        self._task = None
