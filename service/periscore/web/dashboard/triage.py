"""One alert's page, and moving on to the next."""

from functools import partial
from typing import Annotated, get_args

from fastapi import APIRouter, Form, Query, Request, Response
from sqlalchemy import Connection

from periscore.alerts import search, store
from periscore.alerts.alert import Verdict
from periscore.alerts.case import open_case
from periscore.web.api.alerts import AlertId
from periscore.web.api.guard import Analyst
from periscore.web.dashboard.evidence import evidence
from periscore.web.dashboard.queue import Action, act
from periscore.web.dashboard.rendering import go_to, page
from periscore.web.dependencies import (
    AppDatabase,
    AppExplainer,
    AppModels,
    AppPolicy,
    LiveModel,
)

router = APIRouter()


def following(connection: Connection, alert_id: int, user: str) -> int | None:
    """The next open alert down the queue that nobody else has claimed, or else the worst such."""
    for cursor in (search.cursor_after(store.get(connection, alert_id)), None):
        found = [
            alert
            for assignee in (user, "-")
            for alert in search.page(
                connection, search.Filters(status="open", assignee=assignee, cursor=cursor, limit=2)
            )[0]
            if alert.id != alert_id
        ]
        if found:
            return max(found, key=lambda alert: (alert.score, alert.id)).id
    return None


@router.get("/ui/alerts/{alert_id}")
async def alert_page(
    request: Request,
    database: AppDatabase,
    live: LiveModel,
    models: AppModels,
    explainer: AppExplainer,
    user: Analyst,
    alert_id: AlertId,
    done: Annotated[int | None, Query(ge=0, lt=10**18)] = None,
) -> Response:
    case = await open_case(database, explainer, alert_id)
    scorer = await models.get(case.worst["model"])

    def read(connection: Connection) -> Response:
        return page(
            request,
            "alert",
            case=case,
            alert=case.alert,
            done=store.get(connection, done) if done else None,
            following=following(connection, alert_id, user.name),
            **evidence(connection, case.worst, case.reasons, scorer, live.fpr),
        )

    return await database.read(read)


@router.post("/ui/alerts/{alert_id}")
async def act_on_alert(
    database: AppDatabase,
    policy: AppPolicy,
    user: Analyst,
    alert_id: AlertId,
    form: Annotated[Action, Form()],
) -> Response:
    await act(database, policy, user.name, form)
    # A correction stays on its page, so that the analyst sees it in the history.
    if form.action not in get_args(Verdict) or form.versions.get(alert_id):
        return go_to(f"/ui/alerts/{alert_id}")
    next_id = await database.read(partial(following, alert_id=alert_id, user=user.name))
    return go_to(f"/ui/alerts/{next_id}?done={alert_id}" if next_id else "/")
