"""One alert's page, and moving on to the next."""

from contextlib import suppress
from functools import partial

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from periscore.alerts import reservations, store
from periscore.alerts.detail import read_detail
from periscore.database.engine import Database, DatabaseUnavailableError
from periscore.rules import store as rules
from periscore.web.api.alerts import AlertId
from periscore.web.api.guard import Analyst
from periscore.web.dashboard.evidence import stored_evidence
from periscore.web.dashboard.profile import assess, read_profile
from periscore.web.dashboard.queue_view import QueueView, View
from periscore.web.dashboard.rendering import done, page
from periscore.web.dependencies import AppDatabase, AppExplainer, AppLedger, AppModels

router = APIRouter()


async def reserve(
    database: Database, user: str, kind: reservations.Kind, subject: int | str
) -> str | None:
    """Keep colleagues from being sent here. Returns one who is here already."""
    with suppress(DatabaseUnavailableError):  # a read-only database still shows the page
        return await database.write(lambda c: reservations.reserve(c, user, kind, subject))
    return None


def onward(connection: Connection, user: str, view: QueueView, after: int) -> tuple[str, str]:
    """The address of the next alert in the analyst's list, or of the list and why it is that."""
    found = not view.mistakes and reservations.next_alert(connection, user, view.filters, after)
    if found:
        return f"/ui/alerts/{found}{view.query()}", ""
    remark = "No open alert further down this list is free."
    return f"/{view.query(cursor=None)}", remark


@router.get("/ui/alerts/{alert_id}")
async def alert_page(
    request: Request,
    database: AppDatabase,
    models: AppModels,
    explainer: AppExplainer,
    ledger: AppLedger,
    user: Analyst,
    view: View,
    alert_id: AlertId,
) -> Response:
    alert = await database.read(partial(store.get, alert_id=alert_id))
    # First, because scoring the latest transactions may add to the alert.
    current = await assess(ledger, alert.merchant_id)
    detail = await database.read(partial(read_detail, alert_id=alert_id))
    evidence = await stored_evidence(detail.worst, models, explainer) if detail.worst else None
    colleague = await reserve(database, user.name, "alert", alert_id)

    def read(connection: Connection) -> Response:
        names = rules.names(connection) if detail.alert.rules else {}
        return page(
            request,
            "alert",
            query=view.query(),
            alert=detail.alert,
            colleague=colleague,
            decisions=detail.decisions,
            history=detail.history,
            rules=[names[rule_id] for rule_id in detail.alert.rules],
            evidence=evidence,
            profile=read_profile(connection, alert.merchant_id, ledger.recipe, current, evidence),
        )

    return await database.read(read)


@router.get("/ui/alerts/{alert_id}/next")
async def skip(database: AppDatabase, user: Analyst, view: View, alert_id: AlertId) -> Response:
    return done(*await database.write(partial(onward, user=user.name, view=view, after=alert_id)))
