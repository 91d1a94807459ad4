"""`POST /score/batch`."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial
from typing import Annotated, Any, NamedTuple

import msgspec
from pydantic import ValidationError
from starlette.requests import Request

from periscore.engine.job import Binder, Job, bind
from periscore.engine.live import Live
from periscore.errors import FieldError
from periscore.monitoring.store import already_scored
from periscore.web.api import bodies
from periscore.web.api.answers import answer, explained
from periscore.web.api.problems import Problem, as_problem
from periscore.web.api.schemas import MAX_BATCH_ROWS, MAX_MEMBERS, BatchItem, TableItem

# A batch lets other requests in after about this many feature values.
CHUNK_VALUES = 40_000
# Items may hold more values than the model reads. Until they are parsed, only their size tells.
BYTES_A_VALUE = 20


class Envelope(msgspec.Struct, forbid_unknown_fields=True):
    items: msgspec.Raw
    columns: msgspec.Raw = msgspec.Raw(b"null")
    cache_only: bool = False


class Item(NamedTuple):
    place: int
    job: Job
    explain: bool
    replace: bool


envelope_decoder = msgspec.json.Decoder(Envelope)
ColumnNames = Annotated[list[str], msgspec.Meta(max_length=MAX_MEMBERS)] | None


def column_names(envelope: Envelope) -> list[str] | None:
    try:
        return msgspec.convert(bodies.decode_item(envelope.columns), ColumnNames)  # type: ignore[no-any-return]
    except msgspec.ValidationError:
        raise FieldError("columns", f"must be at most {MAX_MEMBERS:,} feature names") from None


class Batch:
    """`answers` has a place for each item, which holds a problem document if the item is bad."""

    def __init__(self, request: Request, live: Live, envelope: Envelope) -> None:
        self._request, self._parts, self._live = request, request.scope["state"], live
        self._cache_only, self._received = envelope.cache_only, time.time()
        self._items = bodies.split_items(envelope.items, MAX_BATCH_ROWS)
        self.answers: list[Any] = [None] * len(self._items)
        names = column_names(envelope)
        self._schema = BatchItem if names is None else TableItem
        self._binder: Binder = (
            live.bind if names is None else live.scorer.columns.positional(names, live.tolerated)
        )

    async def run(self) -> None:
        """While one chunk waits for a store, the next is parsed. The engine keeps their order."""
        sent = sum(map(len, self._items)) // BYTES_A_VALUE // max(len(self._items), 1)
        step = max(CHUNK_VALUES // (max(sent, len(self._live.scorer.columns.names)) + 20), 1)
        chunks = []
        try:
            for start in range(0, len(self._items), step):
                if items := await self._accept(range(len(self._items))[start : start + step]):
                    chunks.append(asyncio.create_task(self._answer(items)))
                await asyncio.sleep(0)
            await asyncio.gather(*chunks)
        finally:
            for chunk in chunks:
                chunk.cancel()

    async def _accept(self, places: range) -> list[Item]:
        items, counters = [], self._parts["counters"]
        for place in places:
            try:
                sent = self._schema.model_validate(bodies.decode_item(self._items[place]))
                job = bind(sent, self._binder, self._received)
            except (ValidationError, FieldError, Problem) as error:
                self.answers[place] = as_problem(error).document()
                counters.refused["input"].inc()
                await asyncio.sleep(0)  # finding the nearest name is slow, and nothing else yields
            else:
                items.append(Item(place, job, sent.explain, sent.replace))
        if ignored := sum(len(item.job.ignored) for item in items):
            counters.ignored.inc(ignored)
        return items if self._cache_only else await self._without_repeats(items)

    async def _without_repeats(self, items: list[Item]) -> list[Item]:
        kept = [item for item in items if item.job.day and not item.replace]
        if pairs := [(item.job.merchant_id, item.job.day) for item in kept if item.job.day]:
            scored = await self._parts["database"].read(partial(already_scored, pairs=pairs))
            for item, pair in zip(kept, pairs, strict=True):
                if pair in scored:
                    self.answers[item.place] = {"merchant_id": pair[0], "skipped": True}
        return [item for item in items if self.answers[item.place] is None]

    async def _answer(self, items: Sequence[Item]) -> None:
        engine, jobs = self._parts["engine"], [item.job for item in items]
        if self._cache_only:
            await engine.cache(self._live, jobs)
            for item in items:
                self.answers[item.place] = {"merchant_id": item.job.merchant_id, "cached": True}
            return
        for item, decision in zip(items, await engine.score(self._live, jobs), strict=True):
            self.answers[item.place] = (
                await explained(self._request, decision) if item.explain else answer(decision)
            )


async def score_batch(request: Request, body: bytes) -> bytes:
    live = request.scope["state"]["follower"].require_live()
    batch = Batch(request, live, bodies.decode(body, envelope_decoder))
    await batch.run()
    return bodies.encode({"items": batch.answers})
