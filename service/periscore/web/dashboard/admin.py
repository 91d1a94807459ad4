"""The threshold and the models: what is in force, and changing it."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import Field, FiniteFloat
from sqlalchemy import Connection

from periscore.fields import Text
from periscore.inference.manifest import MAX_FPR
from periscore.monitoring import thresholds
from periscore.registry import rollouts, shadow, store
from periscore.web.api.guard import Admin, Analyst, CurrentWorker
from periscore.web.dashboard.rendering import go_to, page

USUAL_RATES = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.05)
CHANGES_SHOWN = 20

router = APIRouter()

Percent = Annotated[FiniteFloat, Field(ge=1e-6, le=MAX_FPR * 100)]


def as_rate(percent: float) -> float:
    return round(percent / 100, 12)


@router.get("/ui/threshold")
async def threshold_page(
    request: Request,
    worker: CurrentWorker,
    _user: Admin,
    percent: Annotated[Percent | None, Query()] = None,
) -> Response:
    live = worker.follower.live
    tried = as_rate(percent) if percent else None

    def read(connection: Connection) -> Response:
        rates = sorted({*USUAL_RATES, live.fpr, tried or live.fpr})
        rows, days, frauds = thresholds.what_if(connection, rates, worker.settings)
        return page(
            request,
            "threshold",
            rows=rows,
            frauds=frauds,
            tried=tried,
            days=days,
            rollout=store.rollout(connection),
            changes=store.changes(connection, CHANGES_SHOWN),
        )

    return await worker.database.read(read)


@router.post("/ui/threshold")
async def set_threshold(
    worker: CurrentWorker, user: Admin, percent: Annotated[Percent | None, Form()] = None
) -> Response:
    fpr = as_rate(percent) if percent else None
    await worker.database.write(partial(rollouts.set_fpr, fpr=fpr, actor=user.name))
    await worker.follower.refresh()
    return go_to("/ui/threshold")


@router.get("/ui/models")
async def models_page(request: Request, worker: CurrentWorker, _user: Analyst) -> Response:
    live = worker.follower.live

    def read(connection: Connection) -> Response:
        rollout = store.rollout(connection)
        return page(
            request,
            "models",
            models=[store.describe(connection, id_) for id_ in reversed(store.ids(connection))],
            rollout=rollout,
            pinned=worker.follower.pinned,
            comparison=rollout.shadow
            and shadow.compare(connection, rollout.shadow, live.scorer.id),
            changes=store.changes(connection, CHANGES_SHOWN),
        )

    return await worker.database.read(read)


@router.post("/ui/models")
async def roll_out(
    worker: CurrentWorker,
    user: Admin,
    action: Annotated[Literal["promote", "shadow", "rollback"], Form()],
    model: Annotated[Text, Form()] = "",
) -> Response:
    def write(connection: Connection) -> None:
        if action == "promote":
            rollouts.promote(connection, model, user.name)
        elif action == "shadow":
            rollouts.shadow(connection, model or None, user.name)
        else:
            rollouts.roll_back(connection, user.name)

    await worker.database.write(write)
    await worker.follower.refresh()
    return go_to("/ui/models")
