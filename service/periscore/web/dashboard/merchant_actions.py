"""What an analyst does to a merchant: hold, release, reinstate, open an alert, label."""

from datetime import UTC, datetime, time, timedelta
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Path, Query, Response
from pydantic import BaseModel
from sqlalchemy import Connection

from periscore.alerts import store as alerts
from periscore.alerts.search import Day
from periscore.clock import now
from periscore.errors import ConflictError, FieldError, PeriscoreError
from periscore.fields import Id, Note
from periscore.labels import store as labels
from periscore.labels.store import Label
from periscore.merchants import store as merchants
from periscore.web.api.guard import Analyst, Labeller
from periscore.web.dashboard.addresses import merchant_address
from periscore.web.dashboard.profile import assess, merchant_version
from periscore.web.dashboard.rendering import done, own_address
from periscore.web.dependencies import AppDatabase, AppLedger, AppPolicy

router = APIRouter()

MerchantId = Annotated[Id, Query(alias="id")]


class Action(BaseModel):
    """The versions are those that the page `back` showed, of the merchant and its open alert."""

    action: Literal["hold", "release", "reinstate", "open_alert"]
    note: Note = ""
    version: str
    alert_version: int | None = None
    back: str = ""


class NewLabel(BaseModel):
    label: Literal["fraud", "legitimate"]
    day: Day
    note: Note = ""


def refuse_if_changed(connection: Connection, merchant_id: str, seen: str) -> None:
    merchants.lock_merchants(connection, [merchant_id])
    standing = merchants.read(connection, merchant_id).state
    own_alerts = alerts.of_merchant(connection, merchant_id)
    if merchant_version(standing, own_alerts, labels.find(connection, merchant_id)) != seen:
        raise ConflictError(
            f"The standing or the hold of {merchant_id} has changed since this page was shown."
        )


@router.post("/ui/merchant")
async def act_on_merchant(
    database: AppDatabase,
    policy: AppPolicy,
    ledger: AppLedger,
    user: Analyst,
    merchant_id: MerchantId,
    form: Annotated[Action, Form()],
) -> Response:
    if not (note := form.note.strip()):
        raise PeriscoreError("Write a note first, so that your colleagues know why.")
    back = own_address(form.back) if form.back else merchant_address(merchant_id)
    current = await assess(ledger, merchant_id) if form.action == "open_alert" else None

    def write(connection: Connection) -> Response:
        refuse_if_changed(connection, merchant_id, form.version)
        actor, at = user.name, now()
        if form.action == "open_alert":
            money = current.money_at_risk if current else None
            alert = policy.open_by_hand(
                connection, merchant_id, actor=actor, at=at, note=note, money_at_risk=money
            )
            return done(f"/ui/alerts/{alert.id}", f"Alert {alert.id} is open.")
        if form.action == "hold":
            policy.hold(connection, merchant_id, actor=actor, at=at, note=note)
            return done(back, f"Payouts to {merchant_id} are held.")
        if form.action == "release":
            standing = policy.release(
                connection, merchant_id, actor=actor, at=at, note=note, version=form.alert_version
            )
            text = f"Released the hold on {merchant_id}."
        else:
            standing = policy.reinstate(connection, merchant_id, actor=actor, at=at, note=note)
            text = f"Reinstated {merchant_id}."
        cause = "its standing is fraud" if standing.standing == "fraud" else "it has a hold"
        held = f"Its payouts are still held, because {cause}." if standing.payouts == "hold" else ""
        return done(back, text, warning=held)

    return await database.write(write)


@router.post("/ui/labels")
async def add_label(
    database: AppDatabase,
    policy: AppPolicy,
    user: Labeller,
    merchant_id: MerchantId,
    form: Annotated[NewLabel, Form()],
) -> Response:
    at = now()
    # In zones ahead of UTC, today is a day later.
    if (form.day - at.date()).days > 1:
        raise FieldError("day", "is in the future")
    # A label that is dated at its own receipt would count as having no date.
    as_of = min(datetime.combine(form.day, time(12), UTC), at - timedelta(seconds=1))
    note = form.note.strip() or None
    label = Label(merchant_id, form.label, as_of, "late", user.name, at, note=note)
    await database.write(lambda connection: policy.label(connection, label))
    return done(merchant_address(merchant_id), f"Labelled {merchant_id} {form.label}.")


@router.post("/ui/labels/{label_id}/take-back")
async def take_back_label(
    database: AppDatabase,
    policy: AppPolicy,
    user: Labeller,
    label_id: Annotated[int, Path(ge=0, lt=10**18)],
) -> Response:
    label = await database.write(
        lambda connection: policy.take_back(connection, label_id, actor=user.name, at=now())
    )
    address = merchant_address(label.merchant_id)
    return done(address, f"Took back the label “{label.label}” on {label.merchant_id}.")
