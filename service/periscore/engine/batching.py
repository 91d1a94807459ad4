"""Letting callers share a costly call without waiting for a timer."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from typing import Generic, TypeVar

T = TypeVar("T")
R = TypeVar("R")


class Batcher(Generic[T, R]):
    """Items that arrive in one turn of the event loop, or during a call, share the next call.

    Calls never overlap, and take items in the order in which they came. A batch of fewer than
    `patience` items is held back for as long as more keep coming.
    """

    def __init__(
        self, work: Callable[[list[T]], Awaitable[Sequence[R]]], limit: int, patience: int = 0
    ) -> None:
        self._work, self._limit, self._patience = work, limit, patience
        self._waiting: list[tuple[T, asyncio.Future[R]]] = []
        self._task: asyncio.Task[None] | None = None
        self._loop = asyncio.get_running_loop()

    def submit(self, item: T) -> asyncio.Future[R]:
        future: asyncio.Future[R] = self._loop.create_future()
        self._waiting.append((item, future))
        if self._task is None:
            self._task = self._loop.create_task(self._run())
        return future

    async def _gather(self) -> None:
        """Under load, let requests that have already reached their sockets join. One that is
        alone does not wait.
        """
        seen = 1
        while seen < len(self._waiting) < self._patience:
            seen = len(self._waiting)
            await asyncio.sleep(0)  # their bytes are read
            await asyncio.sleep(0)  # their handlers run

    async def _run(self) -> None:
        while self._waiting:
            await self._gather()
            batch, self._waiting = self._waiting[: self._limit], self._waiting[self._limit :]
            try:
                results = await self._work([item for item, _ in batch])
                for (_, future), result in zip(batch, results, strict=True):
                    if not future.done():
                        future.set_result(result)
            except Exception as error:  # noqa: BLE001 - each caller gets it
                for _, future in batch:
                    if not future.done():
                        future.set_exception(error)
        self._task = None
