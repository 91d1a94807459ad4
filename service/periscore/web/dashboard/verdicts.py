"""Verdicts, claims and notes, on one alert or on a selection.

Every form names each alert with the version that the page showed, as `12:3`. The policy refuses a
change to an alert that has moved on since.
"""

from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Response
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from periscore.alerts import store
from periscore.alerts.alert import Alert, Verdict
from periscore.alerts.policy import AlertPolicy
from periscore.clock import now
from periscore.errors import ConflictError, PeriscoreError
from periscore.fields import Note
from periscore.merchants.store import lock_merchants, names_of
from periscore.web.api.alerts import AlertId
from periscore.web.api.guard import Analyst
from periscore.web.dashboard.queue_view import MAX_ROWS, View
from periscore.web.dashboard.rendering import done
from periscore.web.dashboard.triage import onward
from periscore.web.dependencies import AppDatabase, AppPolicy
from periscore.wording import plural

CLAIMS = {"claimed": "Claimed", "released": "Gave up the claim on"}

router = APIRouter()

Seen = Annotated[str, Field(pattern=r"^[0-9]{1,18}:[0-9]{1,9}$")]


class Selection(BaseModel):
    alert: list[Seen] = Field([], max_length=MAX_ROWS)

    @property
    def versions(self) -> dict[int, int]:
        if not self.alert:
            raise PeriscoreError("Select at least one alert.")
        return {int(id_): int(version) for id_, version in (a.split(":") for a in self.alert)}


class Action(Selection):
    action: Verdict | Literal["claimed", "released", "note"]
    note: Note = ""

    def apply(self, connection: Connection, policy: AlertPolicy, actor: str, alert: Alert) -> None:
        seen, note, at = {alert.id: self.versions[alert.id]}, self.note.strip() or None, now()
        match self.action:
            case "claimed":
                policy.claim(connection, seen, actor=actor, at=at)
            case "released":
                policy.unclaim(connection, seen, actor=actor, at=at)
            case "note":
                if not note:
                    raise PeriscoreError("Write the note first.")
            case verdict:
                policy.judge(connection, seen, verdict, actor=actor, note=note, at=at)
                return
        if note:
            policy.note(connection, alert.id, actor=actor, note=note, at=at)


@dataclass
class Outcome:
    """`changed` are the alerts as they are now, and `refusals` say why the others were left."""

    changed: list[Alert] = field(default_factory=list)
    refusals: list[str] = field(default_factory=list)

    def subject(self, connection: Connection) -> str:
        if len(self.changed) > 1:
            return plural(len(self.changed), "alert")
        merchant_id = self.changed[0].merchant_id
        return names_of(connection, [merchant_id]).get(merchant_id) or merchant_id

    @property
    def warning(self) -> str:
        left = f"Left {plural(len(self.refusals), 'alert')} unchanged."
        return " ".join([left, *self.refusals[:3]]) if self.refusals else ""

    @property
    def versions(self) -> list[str]:
        return [f"{alert.id}:{alert.version}" for alert in self.changed]


def locked(connection: Connection, alert_ids: Collection[int]) -> list[Alert]:
    lock_merchants(connection, store.merchants_of(connection, alert_ids))
    return [store.get(connection, alert_id) for alert_id in alert_ids]


def change_each(
    connection: Connection, versions: Mapping[int, int], change: Callable[[Alert], object]
) -> Outcome:
    """An alert that is refused does not hold up the others. If all are, the whole change is."""
    outcome = Outcome()
    for alert in locked(connection, versions):
        try:
            change(alert)
            outcome.changed.append(store.get(connection, alert.id))
        except ConflictError as refusal:
            outcome.refusals.append(str(refusal))
    if not outcome.changed:
        raise ConflictError(" ".join(outcome.refusals[:3]))
    return outcome


def report(
    connection: Connection, address: str, action: str, outcome: Outcome, remark: str = ""
) -> Response:
    subject = outcome.subject(connection)
    if action in CLAIMS:
        return done(address, f"{CLAIMS[action]} {subject}.", warning=outcome.warning)
    text = f"Marked {subject} {action}. {remark}".strip()
    return done(address, text, warning=outcome.warning, alerts=outcome.versions)


@router.post("/ui/alerts")
async def act_on_selection(
    database: AppDatabase,
    policy: AppPolicy,
    user: Analyst,
    view: View,
    form: Annotated[Action, Form()],
) -> Response:
    def write(connection: Connection) -> Response:
        def change(alert: Alert) -> None:
            if alert.status != "open":  # a verdict is corrected on its own page, by who has read it
                raise ConflictError(f"Alert {alert.id} is already marked {alert.status}.")
            if form.action not in CLAIMS and alert.assignee not in (None, user.name):
                raise ConflictError(f"Alert {alert.id} is claimed by {alert.assignee}.")
            form.apply(connection, policy, user.name, alert)

        outcome = change_each(connection, form.versions, change)
        return report(connection, f"/{view.query()}", form.action, outcome)

    if form.action == "note":
        raise PeriscoreError("A note is saved on its alert's own page.")
    return await database.write(write)


@router.post("/ui/alerts/{alert_id}")
async def act_on_alert(
    database: AppDatabase,
    policy: AppPolicy,
    user: Analyst,
    view: View,
    alert_id: AlertId,
    form: Annotated[Action, Form()],
) -> Response:
    if form.versions.keys() != {alert_id}:
        raise PeriscoreError("This form is about another alert.")
    here = f"/ui/alerts/{alert_id}{view.query()}"

    def write(connection: Connection) -> Response:
        (alert,) = locked(connection, [alert_id])
        form.apply(connection, policy, user.name, alert)
        if form.action == "note":
            return done(f"{here}#note", "Saved the note.")
        if form.action == alert.status:
            return done(here, f"{alert.closed_by} had already marked it {alert.status}.")
        outcome = Outcome([store.get(connection, alert_id)])
        # A correction stays on its page, to be seen in the history.
        if form.action in CLAIMS or alert.status != "open":
            return report(connection, here, form.action, outcome)
        address, remark = onward(connection, user.name, view, alert_id)
        return report(connection, address, form.action, outcome, remark)

    return await database.write(write)


@router.post("/ui/undo")
async def undo(
    database: AppDatabase,
    policy: AppPolicy,
    user: Analyst,
    view: View,
    form: Annotated[Selection, Form()],
) -> Response:
    versions = form.versions

    def write(connection: Connection) -> Response:
        def change(alert: Alert) -> None:
            policy.undo(connection, {alert.id: versions[alert.id]}, actor=user.name, at=now())

        outcome = change_each(connection, versions, change)
        path = f"/ui/alerts/{outcome.changed[0].id}" if len(versions) == 1 else "/"
        text = f"Took back the verdict on {outcome.subject(connection)}."
        return done(path + view.query(), text, warning=outcome.warning)

    return await database.write(write)
