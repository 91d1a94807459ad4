"""Routes for probes and the live model."""

from typing import Literal

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from periscore.inference.manifest import Validation
from periscore.inference.scorer import threshold
from periscore.web.api.guard import needs
from periscore.web.api.problems import Problem, documented
from periscore.web.dependencies import (
    LiveModel,
)

router = APIRouter(tags=["Operations"])


class ProbeAnswer(BaseModel):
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
async def healthz() -> ProbeAnswer:
    """The process answers."""
    return ProbeAnswer()


@router.get("/readyz", response_model=ProbeAnswer, responses={503: documented()[503]})
async def readyz(request: Request) -> Response:
    """It can score, with or without Redis and Postgres, and is not shutting down."""
    if request.app.state.draining:
        return Problem(503, "Shutting down.").response()
    return JSONResponse(ProbeAnswer().model_dump())


@router.get("/model", dependencies=[needs(None)], responses=documented())
async def model(live: LiveModel) -> ModelInfo:
    """The live model, and the false-positive rate in force."""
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
