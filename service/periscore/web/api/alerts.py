"""Routes for alerts, verdicts and late labels."""

from dataclasses import asdict, dataclass
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Path, Query
from pydantic import BaseModel, Field, StrictInt

from periscore.alerts import search
from periscore.alerts.alert import Alert, Event, Verdict
from periscore.alerts.detail import read_detail
from periscore.clock import now
from periscore.decisions.record import Record
from periscore.decisions.store import as_record
from periscore.fields import AsOf, Id, Name, Note
from periscore.labels import store as labels
from periscore.labels.store import Label, Truth
from periscore.web.api.guard import Analyst, Labeller
from periscore.web.api.problems import documented
from periscore.web.api.schemas import Body
from periscore.web.dependencies import AppDatabase, AppExplainer, AppPolicy

router = APIRouter(tags=["Alerts"])

SerialId = Annotated[int, Path(ge=0, lt=10**18)]
AlertId = SerialId
Version = Annotated[StrictInt, Field(ge=0, lt=2**31)]


class AlertPage(BaseModel):
    items: list[Alert]
    next: str | None


@dataclass(kw_only=True)
class AlertDetail(Alert):
    """An alert with its history. `decisions` has the worst one and the latest hundred."""

    decisions: list[Record]
    history: list[Event]


class AlertRequest(Body):
    merchant_id: Id = Field(examples=["m-17"])
    note: Note | None = Field(None, examples=["Three cardholders say that they never bought here."])


class VerdictRequest(Body):
    verdict: Verdict = Field(examples=["fraud"])
    note: Note | None = Field(None, examples=["Owner unreachable; shop front is empty."])
    version: Version | None = Field(
        None,
        description="The `version` that you saw. With it, a verdict on an alert that has since got "
        "worse is refused. It is needed to change someone else's verdict.",
    )


class UndoRequest(Body):
    version: Version = Field(description="The alert's `version` after the verdict.", examples=[1])


class LabelRequest(Body):
    merchant_id: Id = Field(examples=["m-17"])
    label: Truth
    as_of: AsOf | None = Field(None, description="When it happened. By default, now.")
    note: Note | None = None


class LabelResponse(BaseModel):
    id: int
    merchant_id: str
    label: str
    settled: list[int] = Field(description="The alerts whose status it changed.")
    taken_back: list[int] = Field(description="The merchant's labels that it corrected.")


class LabelList(BaseModel):
    items: list[Label]


@router.get("/alerts", responses=documented(422))
async def list_alerts(
    database: AppDatabase, _caller: Analyst, filters: Annotated[search.Filters, Query()]
) -> AlertPage:
    """Alerts, worst first."""
    items, cursor = await database.read(partial(search.page, filters=filters))
    return AlertPage(items=items, next=cursor)


@router.post("/alerts", responses=documented(400, 413, 422))
async def open_alert(
    database: AppDatabase, policy: AppPolicy, caller: Analyst, body: AlertRequest
) -> Alert:
    """Open an alert by hand. If the merchant has an open one, that one gets the note."""
    return await database.write(
        partial(policy.open_by_hand, **body.model_dump(), actor=caller.name, at=now())
    )


@router.get("/alerts/{alert_id}", responses=documented(404, 422))
async def get_alert(
    database: AppDatabase, explainer: AppExplainer, _caller: Analyst, alert_id: AlertId
) -> AlertDetail:
    """An alert with its decisions, reasons and history."""
    detail = await database.read(partial(read_detail, alert_id=alert_id))
    if detail.worst:
        detail.alert.reasons = await explainer.of_stored(detail.worst)
    decisions = list(map(as_record, detail.decisions))
    return AlertDetail(**asdict(detail.alert), decisions=decisions, history=detail.history)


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


@router.post("/alerts/{alert_id}/undo", responses=documented(400, 404, 409, 413, 422))
async def undo_verdict(
    database: AppDatabase, policy: AppPolicy, caller: Analyst, alert_id: AlertId, body: UndoRequest
) -> Alert:
    """Put an alert back as it was before its last verdict."""
    undo = partial(policy.undo, versions={alert_id: body.version}, actor=caller.name, at=now())
    return (await database.write(undo))[0]


@router.post("/labels", responses=documented(400, 413, 422))
async def add_label(
    database: AppDatabase, policy: AppPolicy, caller: Labeller, body: LabelRequest
) -> LabelResponse:
    """Truth about a merchant. It settles alerts from that time, and corrects a contrary label."""
    at = now()
    label = Label(
        body.merchant_id, body.label, body.as_of or at, "late", caller.name, at, body.note
    )
    done = await database.write(partial(policy.label, label=label))
    return LabelResponse(
        id=done.label.id,
        merchant_id=label.merchant_id,
        label=label.label,
        settled=[alert.id for alert in done.settled],
        taken_back=[wrong.id for wrong in done.taken_back],
    )


@router.get("/labels", responses=documented(422))
async def list_labels(
    database: AppDatabase, _caller: Labeller, merchant_id: Annotated[Name, Query()]
) -> LabelList:
    """A merchant's labels and audits, oldest first, with those that were taken back."""
    found = await database.read(partial(labels.find, merchant_id=merchant_id, taken_back=True))
    return LabelList(items=found)


@router.delete("/labels/{label_id}", responses=documented(404, 422))
async def take_back_label(
    database: AppDatabase, policy: AppPolicy, caller: Labeller, label_id: SerialId
) -> Label:
    """Take back a label or an audit. The alerts that it closed go back to how they stood."""
    return await database.write(
        partial(policy.take_back, label_id=label_id, actor=caller.name, at=now())
    )
