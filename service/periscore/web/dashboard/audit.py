"""Auditing a sample of merchants that were not flagged."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Path, Request, Response
from sqlalchemy import Connection

from periscore.alerts import reservations
from periscore.clock import now
from periscore.decisions import store as decisions
from periscore.fields import Note
from periscore.labels import audits
from periscore.labels.store import Label
from periscore.merchants import store as merchants
from periscore.web.api.guard import Analyst
from periscore.web.dashboard.evidence import stored_evidence
from periscore.web.dashboard.profile import assess, read_profile
from periscore.web.dashboard.rendering import done, page
from periscore.web.dashboard.triage import reserve
from periscore.web.dependencies import AppDatabase, AppExplainer, AppLedger, AppModels, AppPolicy

SHOWN = 50

router = APIRouter()

DecisionId = Annotated[str, Path(pattern="^[0-9a-f]{32}$")]


def onward(
    connection: Connection, user: str, after: str | None, answer: Label | None = None
) -> Response:
    text = f"Recorded your audit of {answer.merchant_id}: {answer.label}." if answer else ""
    label_id = answer.id if answer else None
    if found := reservations.next_audit(connection, user, skip=after):
        return done(f"/ui/audit/{found}", text, label=label_id)
    return done("/ui/audit", f"{text} No other audit is free.".strip(), label=label_id)


@router.get("/ui/audit")
async def audit_list(request: Request, database: AppDatabase, user: Analyst) -> Response:
    def read(connection: Connection) -> Response:
        taken = reservations.of_others(connection, user.name, "audit")
        waiting = audits.waiting(connection, SHOWN, without=taken)
        return page(
            request,
            "audit_queue",
            waiting=waiting,
            total=audits.count_waiting(connection),
            names=merchants.names_of(connection, [row["merchant_id"] for row in waiting]),
        )

    return await database.read(read)


@router.get("/ui/audit/next")
async def next_audit(database: AppDatabase, user: Analyst) -> Response:
    return await database.write(partial(onward, user=user.name, after=None))


@router.get("/ui/audit/{decision_id}/next")
async def skip(database: AppDatabase, user: Analyst, decision_id: DecisionId) -> Response:
    return await database.write(partial(onward, user=user.name, after=decision_id))


@router.get("/ui/audit/{decision_id}")
async def audit_page(
    request: Request,
    database: AppDatabase,
    models: AppModels,
    explainer: AppExplainer,
    ledger: AppLedger,
    user: Analyst,
    decision_id: DecisionId,
) -> Response:
    decision = await database.read(partial(decisions.get, decision_id=decision_id))
    merchant_id = decision["merchant_id"]
    evidence = await stored_evidence(decision, models, explainer)
    current = await assess(ledger, merchant_id)
    colleague = await reserve(database, user.name, "audit", merchant_id)

    def read(connection: Connection) -> Response:
        profile = read_profile(connection, merchant_id, ledger.recipe, current, evidence)
        return page(
            request,
            "audit",
            decision=decision,
            evidence=evidence,
            profile=profile,
            colleague=colleague,
        )

    return await database.read(read)


@router.post("/ui/audit/{decision_id}")
async def record_audit(
    database: AppDatabase,
    policy: AppPolicy,
    user: Analyst,
    decision_id: DecisionId,
    action: Annotated[Literal["fraud", "legitimate"], Form()],
    note: Annotated[Note, Form()] = "",
) -> Response:
    def write(connection: Connection) -> Response:
        label = policy.audit(
            connection, decision_id, action, actor=user.name, note=note.strip() or None, at=now()
        )
        return onward(connection, user.name, decision_id, label)

    return await database.write(write)
