"""A merchant's transactions."""

from datetime import datetime, time, timedelta, tzinfo
from typing import Annotated, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic import Field
from sqlalchemy import Connection

from periscore.alerts.search import Day
from periscore.errors import NotFoundError
from periscore.features.record import Status, TransactionType
from periscore.fields import AsOf, Id, Text
from periscore.merchants import store as merchants
from periscore.paging import PageFilters
from periscore.transactions import reading
from periscore.web.api.guard import Analyst
from periscore.web.dashboard.activity import DAYS
from periscore.web.dashboard.rendering import page
from periscore.web.dashboard.transaction_lists import TransactionList, behind_feature
from periscore.web.dependencies import AppDatabase, AppLedger
from periscore.zones import zone_named

router = APIRouter()


class Filters(PageFilters):
    """With a `feature`, the transactions behind its value `at` a moment."""

    id: Id
    feature: Text | None = None
    at: AsOf | None = None
    day: Day | None = None
    type: TransactionType | None = None
    status: Status | None = None
    payer: Text | None = None
    order: Literal["newest", "largest"] = "newest"
    offset: int = Field(0, ge=0, le=10**6)

    def transaction_list(self, last: datetime, zone: tzinfo) -> TransactionList:
        if self.feature and (found := behind_feature(self.feature, self.at or last, zone)):
            return found
        title, since, until = f"The last {DAYS} days of trade", last - timedelta(days=DAYS), last
        if self.day:
            title = f"On {self.day}"
            since, until = (datetime.combine(self.day, t, zone) for t in (time.min, time.max))
        kind = reading.Kind(type=self.type, status=self.status, payer=self.payer)
        return TransactionList(title=title, since=since, until=until, kind=kind, order=self.order)


@router.get("/ui/merchant/transactions")
async def transactions_page(
    request: Request,
    database: AppDatabase,
    ledger: AppLedger,
    _user: Analyst,
    filters: Annotated[Filters, Query()],
) -> Response:
    recipe = ledger.recipe

    def read(connection: Connection) -> Response:
        if (span := reading.span(connection, filters.id)) is None:
            raise NotFoundError(f"No transaction of {filters.id} is stored.")
        asked = filters.transaction_list(span[1], zone_named(recipe.timezone))
        return page(
            request,
            "transactions",
            filters=filters,
            chosen=filters.model_dump(mode="json", exclude_defaults=True),
            name=merchants.names_of(connection, [filters.id]).get(filters.id),
            asked=asked,
            listing=asked.read(connection, filters.id, recipe, filters.limit, filters.offset),
        )

    return await database.read(read)
