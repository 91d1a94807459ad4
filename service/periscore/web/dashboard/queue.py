"""The queue of alerts, its bulk actions and its export."""

import csv
import io
from collections.abc import AsyncIterator, Iterable
from functools import partial
from typing import Annotated, Literal
from urllib.parse import urlencode

from fastapi import APIRouter, Form, Query, Request, Response
from fastapi.responses import StreamingResponse
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from periscore.access import users
from periscore.alerts import search
from periscore.alerts.alert import Event, Status, Verdict
from periscore.alerts.policy import AlertPolicy, annotate
from periscore.clock import now
from periscore.database.engine import Database
from periscore.errors import PeriscoreError
from periscore.fields import Note
from periscore.monitoring.store import alerts_by_status
from periscore.spreadsheet import as_text
from periscore.web.api.guard import Analyst
from periscore.web.dashboard.rendering import HEADERS, go_to, own_address, page
from periscore.web.dependencies import (
    AppDatabase,
    AppPolicy,
)

EXPORTED = (
    *("id", "merchant_id", "status", "score", "p_value", "hits", "model"),
    *("opened_at", "last_as_of", "assignee", "closed_at", "closed_by"),
)

router = APIRouter()


class QueueFilters(search.Filters):
    status: Status | Literal["closed", "all"] = "open"


class Action(BaseModel):
    """Each of `alert` is an id and the version that the analyst saw, as `12:0`."""

    action: Verdict | Literal["claimed", "released", "note"]
    alert: list[Annotated[str, Field(pattern=r"^[0-9]{1,18}:[0-9]{1,9}$")]] = Field(
        [], max_length=1000
    )
    note: Note = ""
    back: str = "/"

    @property
    def versions(self) -> dict[int, int]:
        return {int(id_): int(version) for id_, version in (a.split(":") for a in self.alert)}


async def act(database: Database, alerts: AlertPolicy, actor: str, form: Action) -> None:
    if not form.alert:
        raise PeriscoreError("Select at least one alert.")
    note = form.note.strip() or None
    if form.action in ("claimed", "released", "note"):
        if form.action == "note" and not note:
            raise PeriscoreError("Write the note first.")
        event = Event(now(), actor, form.action, note=note)
        await database.write(partial(annotate, alert_ids=form.versions, event=event))
    else:
        judge = partial(
            alerts.judge,
            versions=form.versions,
            verdict=form.action,
            actor=actor,
            note=note,
            at=now(),
        )
        await database.write(judge)


@router.get("/")
async def queue(
    request: Request,
    database: AppDatabase,
    _user: Analyst,
    filters: Annotated[QueueFilters, Query()],
) -> Response:
    def read(connection: Connection) -> Response:
        alerts, cursor = search.page(connection, filters)
        chosen = filters.model_dump(exclude_defaults=True, exclude={"cursor"})
        return page(
            request,
            "queue",
            alerts=alerts,
            cursor=cursor,
            filters=filters,
            chosen=chosen,
            link=lambda **changes: "?" + urlencode(chosen | changes),
            counts=alerts_by_status(connection),
            people=[user["name"] for user in users.listing(connection)],
        )

    return await database.read(read)


@router.post("/ui/alerts")
async def act_on_selection(
    database: AppDatabase, policy: AppPolicy, user: Analyst, form: Annotated[Action, Form()]
) -> Response:
    await act(database, policy, user.name, form)
    return go_to(own_address(form.back))


def csv_lines(rows: Iterable[Iterable[object]]) -> str:
    text = io.StringIO()
    csv.writer(text).writerows(
        [as_text(c) if isinstance(c, str) else c for c in row] for row in rows
    )
    return text.getvalue()


@router.get("/ui/alerts.csv")
async def export(
    database: AppDatabase, _user: Analyst, filters: Annotated[QueueFilters, Query()]
) -> Response:
    def read(connection: Connection, cursor: str | None) -> tuple[str, str | None]:
        alerts, cursor = search.page(
            connection, filters.model_copy(update={"limit": 2000, "cursor": cursor})
        )
        return csv_lines([getattr(alert, name) for name in EXPORTED] for alert in alerts), cursor

    async def lines(text: str, cursor: str | None) -> AsyncIterator[str]:
        # The byte-order mark tells a spreadsheet that this is UTF-8.
        yield "\ufeff" + csv_lines([EXPORTED]) + text
        while cursor:
            text, cursor = await database.read(partial(read, cursor=cursor))
            yield text

    first = await database.read(partial(read, cursor=None))
    headers = {**HEADERS, "content-disposition": 'attachment; filename="alerts.csv"'}
    return StreamingResponse(lines(*first), headers=headers, media_type="text/csv")
