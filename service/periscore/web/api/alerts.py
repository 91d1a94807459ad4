"""Routes for alerts, verdicts and late labels."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field, StrictInt

from periscore.alerts import search
from periscore.alerts.alert import Alert, Event, Verdict
from periscore.alerts.case import open_case
from periscore.clock import now
from periscore.decisions.record import Record
from periscore.fields import AsOf, Id, Note
from periscore.inference.reasons import Reason
from periscore.labels.store import Label
from periscore.web.api.guard import Analyst, Labeller
from periscore.web.api.problems import documented
from periscore.web.api.schemas import Body
from periscore.web.dependencies import (
    AppDatabase,
    AppExplainer,
    AppPolicy,
)

router = APIRouter(tags=["Alerts"])

AlertId = Annotated[int, Path(ge=0, lt=10**18)]


class AlertPage(BaseModel):
    items: list[Alert]
    next: str | None


@dataclass(kw_only=True)
class AlertDetail(Alert):
    """`reasons` are the worst decision's. `decisions` has that one and the latest hundred."""

    reasons: list[Reason]
    decisions: list[Record]
    history: list[Event]


class VerdictRequest(Body):
    verdict: Verdict = Field(examples=["fraud"])
    note: Note | None = Field(None, examples=["Owner unreachable; shop front is empty."])
    version: StrictInt | None = Field(
        None, description="The alert's `version`. Needed to change someone else's verdict."
    )


class LabelRequest(Body):
    merchant_id: Id = Field(examples=["m-17"])
    label: Literal["fraud", "legitimate"]
    as_of: AsOf | None = Field(None, description="When it happened. By default, now.")


class LabelResponse(BaseModel):
    merchant_id: str
    label: str
    settled: list[int] = Field(description="The alerts whose status it changed.")


@router.get("/alerts", responses=documented(422))
async def list_alerts(
    database: AppDatabase, _caller: Analyst, filters: Annotated[search.Filters, Query()]
) -> AlertPage:
    """Alerts, worst first."""
    items, cursor = await database.read(partial(search.page, filters=filters))
    return AlertPage(items=items, next=cursor)


@router.get("/alerts/{alert_id}", responses=documented(404, 422))
async def get_alert(
    database: AppDatabase, explainer: AppExplainer, _caller: Analyst, alert_id: AlertId
) -> AlertDetail:
    """An alert with its decisions, reasons and history."""
    case = await open_case(database, explainer, alert_id)
    return AlertDetail(
        **asdict(case.alert),
        reasons=case.reasons,
        decisions=[Record.model_validate(dict(decision)) for decision in case.decisions],
        history=case.history,
    )


@router.post("/alerts/{alert_id}/verdict", responses=documented(400, 404, 409, 413, 422))
async def give_verdict(
    database: AppDatabase,
    policy: AppPolicy,
    caller: Analyst,
    alert_id: AlertId,
    body: VerdictRequest,
) -> Alert:
    """Close an alert, or correct its verdict."""
    judge = partial(
        policy.judge,
        versions={alert_id: body.version},
        verdict=body.verdict,
        actor=caller.name,
        note=body.note,
        at=now(),
    )
    return (await database.write(judge))[0]


@router.post("/labels", responses=documented(400, 413, 422))
async def add_label(
    database: AppDatabase, policy: AppPolicy, caller: Labeller, body: LabelRequest
) -> LabelResponse:
    """Late truth, such as a chargeback. It settles the merchant's alerts from that time."""
    label = Label(body.merchant_id, body.label, body.as_of or now(), "late", caller.name, now())
    settled = await database.write(partial(policy.label, label=label))
    ids = [alert.id for alert in settled]
    return LabelResponse(merchant_id=label.merchant_id, label=label.label, settled=ids)
