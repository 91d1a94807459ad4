"""The log of who changed what."""

from typing import Annotated, get_args

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import Connection

from periscore.changes import store
from periscore.web.api.guard import Analyst
from periscore.web.dashboard.rendering import page
from periscore.web.dependencies import AppDatabase

router = APIRouter()


@router.get("/ui/changes")
async def changes_page(
    request: Request,
    database: AppDatabase,
    _user: Analyst,
    filters: Annotated[store.Filters, Query()],
) -> Response:
    def read(connection: Connection) -> Response:
        changes, cursor = store.page(connection, filters)
        return page(
            request,
            "changes",
            changes=changes,
            cursor=cursor,
            filters=filters,
            subjects=get_args(store.Subject),
            about_a_merchant=store.ABOUT_A_MERCHANT,
        )

    return await database.read(read)
