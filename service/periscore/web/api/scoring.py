"""`/score`, `/score/batch` and the cache's route.

The first two are plain Starlette routes: FastAPI's dependencies cost more than scoring does.
"""

import asyncio
import time
from collections.abc import Mapping
from typing import Any

import msgspec
from fastapi import APIRouter
from fastapi.routing import APIRoute
from pydantic import ValidationError
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.routing import Route

from periscore.access.principal import Scope
from periscore.decisions.decision import Decision
from periscore.engine.job import Job, id_from, request_decision_id
from periscore.engine.live import Live
from periscore.errors import FieldError
from periscore.web.api import bodies
from periscore.web.api.guard import authorise, needs
from periscore.web.api.ids import MerchantId
from periscore.web.api.problems import Problem, as_problem, documented
from periscore.web.api.schemas import (
    MAX_BATCH_ROWS,
    BatchRequest,
    BatchResponse,
    Cached,
    FeatureUpdate,
    ScoreRequest,
    ScoreResponse,
)
from periscore.web.dependencies import AppEngine, LiveModel

# A batch lets other requests in after about this many feature values.
CHUNK_VALUES = 20_000
# Items may hold more values than the model reads. Until they are parsed, only their size tells.
BYTES_A_VALUE = 20
# Without an `as_of`, a value that another worker received a moment later still counts as past.
CLOCK_SLACK_SECONDS = 1.0
ERRORS = documented(400, 413, 422)
router = APIRouter(tags=["Scoring"], dependencies=[needs(Scope.SCORE)])


class Batch(msgspec.Struct, forbid_unknown_fields=True):
    items: msgspec.Raw
    cache_only: bool = False


batch_decoder = msgspec.json.Decoder(Batch)


def bind(live: Live, request: ScoreRequest, received: float) -> Job:
    row, ignored = live.scorer.columns.bind(request.features, live.tolerated)
    if request.as_of is None:
        as_of, reads_until = received, received + CLOCK_SLACK_SECONDS
    else:
        as_of = reads_until = request.as_of.timestamp()
    merchant_id = request.merchant_id
    if request.day:
        id_ = id_from(merchant_id, request.day)
    else:
        id_ = request_decision_id(merchant_id, request.request_id, request.as_of, request.features)
    job = Job(merchant_id, row, as_of, reads_until, received, id_, ignored, request.day)
    if request.request_id and not (request.as_of or request.day):
        job.retry_key = id_
    return job


def answer(decision: Decision) -> dict[str, Any]:
    """A `ScoreResponse`. The NaN of an unassessed row is written as null."""
    manifest = decision.scorer.manifest
    return {
        "id": decision.id,
        "merchant_id": decision.merchant_id,
        "score": decision.score,
        "p_value": decision.p_value,
        "flagged": decision.flagged,
        "assessed": decision.known > 0,
        "extrapolated": decision.score > manifest.extrapolated_above,
        "model": decision.scorer.id,
        "features": {
            "sent": decision.known - decision.cached,
            "cached": decision.cached,
            "imputed": len(manifest.features) - decision.known,
        },
        "degraded": decision.degraded,
        "reasons": (),
    }


async def explained(request: Request, decision: Decision) -> dict[str, Any]:
    if (reasons := decision.reasons) is None:
        if await request.is_disconnected():
            raise ClientDisconnect
        reasons = await request.state.explainer.of_row(decision.scorer, decision.row)
    return answer(decision) | {"reasons": reasons}


def accept(parts: Mapping[str, Any], live: Live, document: Any, at: float) -> tuple[Job, bool]:
    """A request's job, and whether it asks for reasons. The parsed body is not kept."""
    request = ScoreRequest.model_validate(document)
    job = bind(live, request, at)
    if job.ignored:
        parts["counters"].ignored.inc(len(job.ignored))
    return job, request.explain


async def score(request: Request) -> Response:
    started, parts = time.perf_counter(), request.scope["state"]
    await authorise(request, Scope.SCORE)
    body, live = await request.body(), parts["follower"].require_live()
    job, explain = accept(parts, live, bodies.decode(body), time.time())
    (decision,) = await parts["engine"].score(live, [job])
    reply = bodies.encode(await explained(request, decision) if explain else answer(decision))
    parts["counters"].latency["/score"].observe(time.perf_counter() - started)
    return Response(reply, media_type="application/json")


async def score_batch(request: Request) -> Response:
    started, received, parts = time.perf_counter(), time.time(), request.scope["state"]
    await authorise(request, Scope.SCORE)
    body, live = await request.body(), parts["follower"].require_live()
    batch = bodies.decode(body, batch_decoder)
    items = bodies.split_items(batch.items, MAX_BATCH_ROWS)
    width = max(len(body) // BYTES_A_VALUE // max(len(items), 1), len(live.scorer.columns.names))
    step = max(CHUNK_VALUES // (width + 20), 1)
    answers: list[Any] = []
    for start in range(0, len(items), step):
        jobs, places = [], []
        for item in items[start : start + step]:
            try:
                job, explain = accept(parts, live, bodies.decode_item(item), received)
            except (ValidationError, FieldError, Problem) as error:
                answers.append(as_problem(error).document())
                parts["counters"].refused["input"].inc()
                await asyncio.sleep(0)  # finding the nearest name is slow, and nothing else yields
            else:
                jobs.append(job)
                places.append((len(answers), explain))
                answers.append({"merchant_id": job.merchant_id, "cached": True})
        if jobs and batch.cache_only:
            await parts["engine"].cache(live, jobs)
        elif jobs:
            decisions = await parts["engine"].score(live, jobs)
            for (place, explain), decision in zip(places, decisions, strict=True):
                answers[place] = await explained(request, decision) if explain else answer(decision)
    parts["counters"].latency["/score/batch"].observe(time.perf_counter() - started)
    return Response(bodies.encode({"items": answers}), media_type="application/json")


@router.put("/merchants/{merchant_id:id}/features", responses=ERRORS)
async def cache_features(
    engine: AppEngine, live: LiveModel, merchant_id: MerchantId, body: FeatureUpdate
) -> Cached:
    """Cache a merchant's features without scoring them."""
    request = ScoreRequest.model_construct(
        merchant_id=merchant_id, features=body.features, as_of=body.as_of
    )
    await engine.cache(live, [bind(live, request, time.time())])
    return Cached(merchant_id=merchant_id, cached=True)


def documented_score(body: ScoreRequest) -> None:
    """Score one merchant. A flagged decision is on disk before the answer is sent."""


def documented_score_batch(body: BatchRequest) -> None:
    """Score up to 1,000 requests in order. A bad item gets a problem document in its place."""


ROUTES = [
    Route("/score", score, methods=["POST"], max_body_size=bodies.MAX_BODY_BYTES),
    Route("/score/batch", score_batch, methods=["POST"], max_body_size=bodies.MAX_BATCH_BYTES),
]
# Only for the OpenAPI document, which leaves plain routes out.
DOCUMENTED_ROUTES = [
    APIRoute(
        route.path,
        signature,
        name=route.name,
        methods=["POST"],
        response_model=response,
        responses=ERRORS,
        tags=router.tags,
        dependencies=router.dependencies,
    )
    for route, signature, response in zip(
        ROUTES,
        (documented_score, documented_score_batch),
        (ScoreResponse, BatchResponse),
        strict=True,
    )
]
