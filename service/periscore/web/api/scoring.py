"""`POST /score` and the cache's route.

Scoring has plain Starlette routes: FastAPI's dependencies cost more than scoring does.
"""

import time
from collections.abc import Callable

from fastapi import APIRouter
from fastapi.routing import APIRoute
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

from periscore.access.principal import Scope
from periscore.engine.job import bind
from periscore.web.api import bodies
from periscore.web.api.answers import answer, explained
from periscore.web.api.guard import authorise, needs
from periscore.web.api.ids import MerchantId
from periscore.web.api.problems import documented
from periscore.web.api.schemas import (
    BatchRequest,
    BatchResponse,
    Cached,
    FeatureUpdate,
    ScoreRequest,
    ScoreResponse,
)
from periscore.web.api.score_batch import score_batch
from periscore.web.dependencies import AppEngine, LiveModel

ERRORS = documented(400, 413, 422)
router = APIRouter(tags=["Scoring"], dependencies=[needs(Scope.SCORE)])


async def score(request: Request) -> Response:
    started, parts = time.perf_counter(), request.scope["state"]
    await authorise(request, Scope.SCORE)
    body, live = await request.body(), parts["follower"].require_live()
    sent = ScoreRequest.model_validate(bodies.decode(body))
    job = bind(sent, live.bind, time.time())
    if job.ignored:
        parts["counters"].ignored.inc(len(job.ignored))
    (decision,) = await parts["engine"].score(live, [job])
    reply = bodies.encode(await explained(request, decision) if sent.explain else answer(decision))
    parts["counters"].latency["/score"].observe(time.perf_counter() - started)
    return Response(reply, media_type="application/json")


@router.put("/merchants/{merchant_id:id}/features", responses=ERRORS)
async def cache_features(
    engine: AppEngine, live: LiveModel, merchant_id: MerchantId, body: FeatureUpdate
) -> Cached:
    """Cache a merchant's features without scoring them."""
    request = ScoreRequest.model_construct(
        merchant_id=merchant_id, features=body.features, as_of=body.as_of
    )
    await engine.cache(live, [bind(request, live.bind, time.time())])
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
SIGNATURES: list[Callable[..., None]] = [documented_score, documented_score_batch]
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
        SIGNATURES,
        (ScoreResponse, BatchResponse),
        strict=True,
    )
]
