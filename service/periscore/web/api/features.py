"""The route that fills the cache, and the OpenAPI entries of the routes that `Front` answers."""

import time
from typing import Annotated

from fastapi import APIRouter, Path
from fastapi.routing import APIRoute

from periscore.access.principal import Scope
from periscore.fields import Name
from periscore.web.api.guard import CurrentWorker, needs
from periscore.web.api.problems import Problem, documented
from periscore.web.api.schemas import (
    BatchRequest,
    BatchResponse,
    Cached,
    FeatureUpdate,
    ScoreRequest,
    ScoreResponse,
)
from periscore.web.api.scoring import CACHE_DOWN, make_job

ERRORS = documented(400, 413, 422)

router = APIRouter(tags=["Scoring"], dependencies=[needs(Scope.SCORE)])


@router.put("/merchants/{merchant_id:path}/features", responses=ERRORS)
async def cache_features(
    worker: CurrentWorker, merchant_id: Annotated[Name, Path()], body: FeatureUpdate
) -> Cached:
    """Cache a merchant's features without scoring them."""
    request = ScoreRequest.model_construct(
        merchant_id=merchant_id, features=body.features, as_of=body.as_of
    )
    if not await worker.pipeline.submit(make_job(worker, request, time.time(), score=False)):
        raise Problem(503, CACHE_DOWN)
    return Cached(merchant_id=merchant_id, cached=True)


def score(body: ScoreRequest) -> None:
    """Score one merchant. A flagged decision is on disk before the answer is sent."""


def score_batch(body: BatchRequest) -> None:
    """Score up to 1,000 requests in order. A bad item gets a problem document in its place."""


LEAN_ROUTE_DOCS = [
    APIRoute(
        path,
        signature,
        methods=["POST"],
        response_model=response,
        responses=ERRORS,
        tags=router.tags,
        dependencies=router.dependencies,
    )
    for path, signature, response in (
        ("/score", score, ScoreResponse),
        ("/score/batch", score_batch, BatchResponse),
    )
]
