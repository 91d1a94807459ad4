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
from periscore.web.api.guard import Admin, Analyst
from periscore.web.dashboard.rendering import go_to, page
from periscore.web.dependencies import (
    AppDatabase,
    AppFollower,
    AppSettings,
    LiveModel,
)

USUAL_RATES = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.05)
CHANGES_SHOWN = 20

router = APIRouter()

Percent = Annotated[FiniteFloat, Field(ge=1e-6, le=MAX_FPR * 100)]


def as_rate(percent: float) -> float:
    return round(percent / 100, 12)


@router.get("/ui/threshold")
async def threshold_page(
    request: Request,
    database: AppDatabase,
    settings: AppSettings,
    live: LiveModel,
    _user: Admin,
    percent: Annotated[Percent | None, Query()] = None,
) -> Response:
    tried = as_rate(percent) if percent else None

    def read(connection: Connection) -> Response:
        rates = sorted({*USUAL_RATES, live.fpr, tried or live.fpr})
        rows, days, frauds = thresholds.what_if(connection, rates, settings)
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

    return await database.read(read)


@router.post("/ui/threshold")
async def set_threshold(
    database: AppDatabase,
    follower: AppFollower,
    user: Admin,
    percent: Annotated[Percent | None, Form()] = None,
) -> Response:
    fpr = as_rate(percent) if percent else None
    await database.write(partial(rollouts.set_fpr, fpr=fpr, actor=user.name))
    await follower.refresh()
    return go_to("/ui/threshold")


@router.get("/ui/models")
async def models_page(
    request: Request, database: AppDatabase, live: LiveModel, _user: Analyst
) -> Response:

    def read(connection: Connection) -> Response:
        rollout = store.rollout(connection)
        return page(
            request,
            "models",
            models=[store.describe(connection, id_) for id_ in reversed(store.ids(connection))],
            rollout=rollout,
            pinned=None,
            comparison=rollout.shadow
            and shadow.compare(connection, rollout.shadow, live.scorer.id),
            changes=store.changes(connection, CHANGES_SHOWN),
        )

    return await database.read(read)


@router.post("/ui/models")
async def roll_out(
    database: AppDatabase,
    follower: AppFollower,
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

    await database.write(write)
    await follower.refresh()
    return go_to("/ui/models")
