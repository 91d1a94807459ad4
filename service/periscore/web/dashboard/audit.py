"""Auditing a sample of decisions that were not flagged."""

from datetime import timedelta
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Path, Request, Response
from sqlalchemy import Connection

from periscore.clock import now
from periscore.decisions import store as decisions
from periscore.labels.store import Label, audit_queue
from periscore.web.api.guard import Analyst
from periscore.web.dashboard.evidence import evidence
from periscore.web.dashboard.rendering import go_to, page
from periscore.web.dependencies import (
    AppDatabase,
    AppExplainer,
    AppModels,
    AppPolicy,
    LiveModel,
)

AUDIT_DAYS = timedelta(days=30)
SHOWN = 50

router = APIRouter()

DecisionId = Annotated[str, Path(pattern="^[0-9a-f]{32}$")]


@router.get("/ui/audit")
async def audit_list(request: Request, database: AppDatabase, _user: Analyst) -> Response:
    waiting = await database.read(partial(audit_queue, since=now() - AUDIT_DAYS, limit=SHOWN))
    return page(request, "audit_queue", waiting=waiting)


@router.get("/ui/audit/{decision_id}")
async def audit_page(
    request: Request,
    database: AppDatabase,
    live: LiveModel,
    models: AppModels,
    explainer: AppExplainer,
    _user: Analyst,
    decision_id: DecisionId,
) -> Response:
    decision = await database.read(partial(decisions.get, decision_id=decision_id))
    reasons, scorer = await explainer.of_stored(decision), await models.get(decision["model"])
    fpr = live.fpr
    return await database.read(
        lambda connection: page(
            request, "audit", **evidence(connection, decision, reasons, scorer, fpr)
        )
    )


@router.post("/ui/audit/{decision_id}")
async def record_audit(
    database: AppDatabase,
    policy: AppPolicy,
    user: Analyst,
    decision_id: DecisionId,
    action: Annotated[Literal["fraud", "legitimate"], Form()],
) -> Response:
    def write(connection: Connection) -> str:
        decision = decisions.get(connection, decision_id)
        label = Label(decision["merchant_id"], action, decision["as_of"], "audit", user.name, now())
        policy.label(connection, label)
        return "".join(f"/{row['id']}" for row in audit_queue(connection, now() - AUDIT_DAYS, 1))

    return go_to("/ui/audit" + await database.write(write))
