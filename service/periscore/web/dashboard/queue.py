"""The queue of alerts."""

from http import HTTPStatus

from fastapi import APIRouter, Request, Response
from sqlalchemy import Connection

from periscore.access import users
from periscore.alerts import search
from periscore.merchants import store as merchants
from periscore.web.api.guard import Analyst
from periscore.web.dashboard.queue_view import View
from periscore.web.dashboard.rendering import page
from periscore.web.dependencies import AppDatabase

TABS = ("open", "fraud", "legitimate", "unsure")

router = APIRouter()


@router.get("/")
async def queue(request: Request, database: AppDatabase, _user: Analyst, view: View) -> Response:
    def read(connection: Connection) -> Response:
        # Without a filter that could not be read, the list would be wider than was meant.
        alerts, cursor = ([], None) if view.mistakes else search.page(connection, view.filters)
        counts = search.counts(connection, view.filters)
        tabs = {status: counts.by_status.get(status, 0) for status in TABS}
        return page(
            request,
            "queue",
            HTTPStatus.UNPROCESSABLE_ENTITY if view.mistakes else HTTPStatus.OK,
            view=view,
            query=view.query(),
            alerts=alerts,
            cursor=cursor,
            merchants=merchants.get_many(connection, [alert.merchant_id for alert in alerts]),
            counts=tabs | {"all": sum(counts.by_status.values())},
            exact=counts.exact,
            people=[user["name"] for user in users.listing(connection)],
        )

    return await database.read(read)
