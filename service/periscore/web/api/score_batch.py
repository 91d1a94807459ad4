"""`POST /score/batch`."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial
from typing import Any, NamedTuple

import anyio
from pydantic import BaseModel, ValidationError
from starlette.requests import Request

from periscore.decisions.decision import Decision
from periscore.engine.job import Job, bind
from periscore.engine.live import Live
from periscore.errors import FieldError
from periscore.inference.frames import ARROW_STREAM
from periscore.monitoring.store import already_scored
from periscore.web.api import bodies
from periscore.web.api.answers import answer, explained
from periscore.web.api.batch_bodies import SentBatch, from_arrow, from_json
from periscore.web.api.problems import Problem, as_problem

# A batch lets other requests in after about this many feature values.
CHUNK_VALUES = 50_000


class Query(BaseModel):
    cache_only: bool = False


class Item(NamedTuple):
    place: int
    job: Job
    explain: bool
    replace: bool


class Batch:
    """`answers` has a place for each item, which holds a problem document if the item is bad."""

    def __init__(self, request: Request, live: Live, sent: SentBatch) -> None:
        self._request, self._parts, self._live = request, request.scope["state"], live
        self._sent, self._received = sent, time.time()
        self._decided: list[tuple[Item, Decision]] = []
        self.answers: list[Any] = [None] * sent.size

    async def run(self) -> None:
        await self._decide_all()
        await self._parts["engine"].record([decision for _, decision in self._decided])
        for item, decision in self._decided:
            self.answers[item.place] = (
                await explained(self._request, decision) if item.explain else answer(decision)
            )

    async def _decide_all(self) -> None:
        """While one chunk waits for the cache, the next is parsed. The engine keeps their order."""
        width = max(self._sent.width, len(self._live.scorer.columns.names))
        step, places = max(CHUNK_VALUES // (width + 20), 1), range(self._sent.size)
        chunks = []
        try:
            for start in places[::step]:
                if items := await self._accept(places[start : start + step]):
                    chunks.append(asyncio.create_task(self._decide(items)))
                await asyncio.sleep(0)
            for decided in await asyncio.gather(*chunks):
                self._decided += decided
        finally:
            for chunk in chunks:
                chunk.cancel()

    async def _accept(self, places: range) -> list[Item]:
        items, counters = [], self._parts["counters"]
        for place in places:
            try:
                sent, binder = self._sent.item(place)
                job = bind(sent, binder, self._received)
            except (ValidationError, FieldError, Problem) as error:
                self.answers[place] = as_problem(error).document()
                counters.refused["input"].inc()
                await asyncio.sleep(0)  # finding the nearest name is slow, and nothing else yields
            else:
                items.append(Item(place, job, sent.explain, sent.replace))
        if ignored := sum(len(item.job.ignored) for item in items):
            counters.ignored.inc(ignored)
        return items if self._sent.cache_only else await self._without_repeats(items)

    async def _without_repeats(self, items: list[Item]) -> list[Item]:
        kept = [item for item in items if item.job.day and not item.replace]
        if pairs := [(item.job.merchant_id, item.job.day) for item in kept if item.job.day]:
            scored = await self._parts["database"].read(partial(already_scored, pairs=pairs))
            for item, pair in zip(kept, pairs, strict=True):
                if pair in scored:
                    self.answers[item.place] = {"merchant_id": pair[0], "skipped": True}
        return [item for item in items if self.answers[item.place] is None]

    async def _decide(self, items: Sequence[Item]) -> list[tuple[Item, Decision]]:
        engine, jobs = self._parts["engine"], [item.job for item in items]
        if not self._sent.cache_only:
            return list(zip(items, await engine.assess(self._live, jobs), strict=True))
        await engine.cache(self._live, jobs)
        for item in items:
            self.answers[item.place] = {"merchant_id": item.job.merchant_id, "cached": True}
        return []


async def score_batch(request: Request, body: bytes) -> bytes:
    live = request.scope["state"]["follower"].require_live()
    cache_only = Query.model_validate(dict(request.query_params)).cache_only
    if request.headers.get("content-type", "").lower().startswith(ARROW_STREAM):
        sent = await anyio.to_thread.run_sync(from_arrow, live, body)
    else:
        sent = from_json(live, body)
    batch = Batch(request, live, sent._replace(cache_only=sent.cache_only or cache_only))
    await batch.run()
    return bodies.encode({"items": batch.answers})
