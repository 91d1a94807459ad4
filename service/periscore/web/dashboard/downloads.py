"""The queue as a file for a spreadsheet."""

from collections.abc import AsyncIterator, Sequence
from functools import partial

import anyio
from fastapi import APIRouter, Response
from fastapi.responses import StreamingResponse
from sqlalchemy import Connection

from periscore.alerts import search
from periscore.database.engine import Database
from periscore.errors import PeriscoreError
from periscore.merchants import store as merchants
from periscore.web.api.guard import Analyst
from periscore.web.dashboard.queue_view import QueueView, View
from periscore.web.dashboard.rendering import HEADERS
from periscore.web.dashboard.spreadsheets import csv_lines, xlsx
from periscore.web.dependencies import AppDatabase

FIELDS = (
    *("id", "merchant_id", "status", "score", "p_value", "hits", "model"),
    *("opened_at", "last_as_of", "assignee", "closed_at", "closed_by"),
    *("source", "money_at_risk", "reason"),
)
HEADINGS = (*FIELDS, "merchant_name")
BATCH = 1000
# A sheet cannot be sent until it is whole, and takes about a second for 5,000 rows.
MAX_SHEET_ROWS = 50_000
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"

router = APIRouter()

Batch = list[Sequence[object]]


def read_batch(
    connection: Connection, filters: search.Filters, cursor: str | None
) -> tuple[Batch, str | None]:
    alerts, cursor = search.page(
        connection, filters.model_copy(update={"limit": BATCH, "cursor": cursor})
    )
    names = merchants.names_of(connection, [alert.merchant_id for alert in alerts])
    return [[*(getattr(a, f) for f in FIELDS), names.get(a.merchant_id)] for a in alerts], cursor


async def batches(database: Database, view: QueueView) -> AsyncIterator[Batch]:
    if view.mistakes:
        raise PeriscoreError(" ".join(view.mistakes.values()))
    cursor = None
    while True:
        rows, cursor = await database.read(partial(read_batch, filters=view.filters, cursor=cursor))
        yield rows
        if cursor is None:
            return


def attachment(name: str) -> dict[str, str]:
    return {**HEADERS, "content-disposition": f'attachment; filename="{name}"'}


@router.get("/ui/alerts.csv")
async def as_csv(database: AppDatabase, _user: Analyst, view: View) -> Response:
    found = batches(database, view)
    first = await anext(found)  # once the answer has begun, it cannot become a refusal

    async def lines() -> AsyncIterator[str]:
        # The byte-order mark tells a spreadsheet that this is UTF-8.
        yield "\ufeff" + csv_lines([HEADINGS, *first])
        async for rows in found:
            yield await anyio.to_thread.run_sync(csv_lines, rows)

    return StreamingResponse(lines(), headers=attachment("alerts.csv"), media_type="text/csv")


@router.get("/ui/alerts.xlsx")
async def as_xlsx(database: AppDatabase, _user: Analyst, view: View) -> Response:
    rows: Batch = []
    async for more in batches(database, view):
        rows += more
        if len(rows) > MAX_SHEET_ROWS:
            raise PeriscoreError(
                f"Over {MAX_SHEET_ROWS:,} alerts match. Narrow the filters, or export them as CSV."
            )
    sheet = await anyio.to_thread.run_sync(partial(xlsx, "Alerts", HEADINGS, rows))
    return Response(sheet, headers=attachment("alerts.xlsx"), media_type=XLSX)
