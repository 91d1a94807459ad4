"""`POST /score` and the cache's route.

Scoring has plain Starlette routes: FastAPI's dependencies cost more than scoring does.
"""

import time

from fastapi import APIRouter
from starlette.requests import Request
from starlette.routing import Route

from periscore.access.principal import Scope
from periscore.engine.job import Job, bind
from periscore.engine.live import Live
from periscore.web.api import bodies
from periscore.web.api.answers import answer, explained
from periscore.web.api.endpoint import ScoringEndpoint, described
from periscore.web.api.guard import needs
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
from periscore.web.api.whole_rows import decode_request
from periscore.web.dependencies import AppEngine, LiveModel

TAG, ERRORS = "Scoring", (400, 413, 422)
router = APIRouter(tags=[TAG], dependencies=[needs(Scope.SCORE)])


def accept(live: Live, body: bytes) -> tuple[Job, bool]:
    """The job, and whether it asks for reasons. The parsed body is freed while it is still warm."""
    fields, binder = decode_request(live, body)
    sent = ScoreRequest.model_validate(fields)
    return bind(sent, binder, time.time()), sent.explain


async def score(request: Request, body: bytes) -> bytes:
    parts = request.scope["state"]
    live = parts["follower"].require_live()
    job, explain = accept(live, body)
    if job.ignored:
        parts["counters"].ignored.inc(len(job.ignored))
    (decision,) = await parts["engine"].score(live, [job])
    return bodies.encode(await explained(request, decision) if explain else answer(decision))


@router.put("/merchants/{merchant_id:id}/features", responses=documented(*ERRORS))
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


def documented_score_batch(body: BatchRequest, cache_only: bool = False) -> None:
    """Score up to 1,000 requests in order. A bad item gets a problem document in its place.

    The items may also be the rows of a body of type `application/vnd.apache.arrow.stream`.
    """


ROUTES = SCORE, SCORE_BATCH = [
    Route(
        path, ScoringEndpoint(work, path), methods=["POST"], name=work.__name__, max_body_size=limit
    )
    for path, work, limit in (
        ("/score", score, bodies.MAX_BODY_BYTES),
        ("/score/batch", score_batch, bodies.MAX_BATCH_BYTES),
    )
]
DOCUMENTED_ROUTES = [
    described(SCORE, documented_score, ScoreResponse, TAG, *ERRORS),
    described(SCORE_BATCH, documented_score_batch, BatchResponse, TAG, *ERRORS),
]
