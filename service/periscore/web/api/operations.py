"""Routes for probes, metrics and the live model."""

from contextlib import suppress
from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse
from prometheus_client.metrics_core import Metric
from pydantic import BaseModel
from sqlalchemy import Connection

from periscore.access.principal import Scope
from periscore.database.engine import DatabaseUnavailableError
from periscore.decisions import spool
from periscore.inference.manifest import Validation
from periscore.inference.scorer import threshold
from periscore.monitoring.metrics import gauge, gauges_by, outcome_gauges, traffic_gauges
from periscore.monitoring.overview import RECENT_DAYS, overview
from periscore.web.api.guard import CurrentWorker, needs
from periscore.web.api.problems import Problem, documented
from periscore.webhooks import store as outbox

SCRAPE_DEADLINE_SECONDS = 3

router = APIRouter(tags=["Operations"])


class Health(BaseModel):
    status: Literal["ok"] = "ok"


class FeatureInfo(BaseModel):
    name: str
    kind: Literal["number", "category"]
    categories: list[str]


class ModelInfo(BaseModel):
    id: str
    fpr: float
    threshold: float
    features: list[FeatureInfo]
    validation: Validation
    simulated: bool
    shadow: str | None


@router.get("/healthz")
async def healthz() -> Health:
    """The process answers."""
    return Health()


@router.get("/readyz", response_model=Health, responses={503: documented()[503]})
async def readyz(request: Request) -> Response:
    """It can score, with or without Redis and Postgres, and is not shutting down."""
    if request.state.server.lame_duck:
        return Problem(503, "Shutting down.").response()
    return JSONResponse(Health().model_dump())


@router.get("/model", dependencies=[needs(None)], responses=documented())
async def model(worker: CurrentWorker) -> ModelInfo:
    """The live model, and the false-positive rate in force."""
    live = worker.follower.live
    manifest = live.scorer.manifest
    return ModelInfo(
        id=live.scorer.id,
        fpr=live.fpr,
        threshold=threshold(live.fpr),
        features=[FeatureInfo.model_validate(f, from_attributes=True) for f in manifest.features],
        validation=manifest.validation,
        simulated=manifest.training.simulated,
        shadow=live.shadow.id if live.shadow else None,
    )


@router.get(
    "/metrics",
    dependencies=[needs(Scope.METRICS)],
    responses=documented(),
    response_class=PlainTextResponse,
)
async def metrics(worker: CurrentWorker) -> PlainTextResponse:
    """Prometheus metrics. Those read from the database are left out while it is unavailable."""
    live = worker.follower.live

    def read(connection: Connection) -> list[Metric]:
        view = overview(connection, worker.settings, live.scorer, RECENT_DAYS)
        webhooks = gauges_by("webhooks", "Undelivered.", "state", outbox.sizes(connection))
        return [*outcome_gauges(view), *traffic_gauges(view), webhooks]

    gauges: list[Metric] = []
    with suppress(DatabaseUnavailableError):
        if worker.follower.database_up:
            gauges = await worker.database.read(read, SCRAPE_DEADLINE_SECONDS)
    gauges.append(gauge("database_up", "Whether the database answers.", bool(gauges)))
    with suppress(DatabaseUnavailableError):
        spooled = await worker.recorder.spool.read(spool.sizes, SCRAPE_DEADLINE_SECONDS)
        gauges.append(gauges_by("spool_records", "Decisions on local disk.", "state", spooled))
    gauges += [
        gauge("cache_up", "Whether the cache answered when last used.", worker.cache.up),
        gauge("promised_flag_rate", "The false-positive rate in force.", live.fpr),
        gauges_by("model_info", "The live model.", "model", {live.scorer.id: 1}),
    ]
    text = worker.counters.exposition(gauges)
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4; charset=utf-8")
