"""Held payouts, oldest first, and the rate past which a score holds them by itself."""

from typing import Annotated

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import FiniteFloat
from sqlalchemy import Connection

from periscore.alerts import store as alerts
from periscore.errors import ConflictError, PeriscoreError
from periscore.inference.manifest import MAX_FPR
from periscore.merchants import holds
from periscore.merchants import store as merchants
from periscore.web.api.guard import Admin, Analyst
from periscore.web.dashboard.rendering import done, page
from periscore.web.dependencies import AppDatabase, AppFollower
from periscore.wording import percent

router = APIRouter()


@router.get("/ui/holds")
async def holds_page(
    request: Request,
    database: AppDatabase,
    _user: Analyst,
    filters: Annotated[holds.Filters, Query()],
) -> Response:
    def read(connection: Connection) -> Response:
        found, cursor = holds.page(connection, filters)
        ids = [hold.merchant_id for hold in found]
        held, _oldest = holds.summary(connection)
        return page(
            request,
            "holds",
            holds=found,
            cursor=cursor,
            filters=filters,
            names=merchants.names_of(connection, ids),
            money={alert.id: alert.money_at_risk for alert in alerts.of_merchants(connection, ids)},
            held=held,
            rate=holds.rate(connection),
        )

    return await database.read(read)


@router.post("/ui/holds/rate")
async def set_rate(
    database: AppDatabase,
    follower: AppFollower,
    user: Admin,
    seen: Annotated[FiniteFloat | None, Form()] = None,
    share: Annotated[FiniteFloat | None, Form(alias="percent")] = None,
) -> Response:
    if share is not None and not 0 < share <= MAX_FPR * 100:
        raise PeriscoreError(f"Give a percentage above 0 and up to {percent(MAX_FPR)}, or none.")
    rate = share and round(share / 100, 15)

    def write(connection: Connection) -> None:
        if holds.rate(connection) not in (seen, rate):
            raise ConflictError("Someone else has changed this rate.")
        holds.set_rate(connection, rate, actor=user.name)

    await database.write(write)
    await follower.refresh()
    if rate is None:
        return done("/ui/holds", "A score no longer holds payouts by itself.")
    return done("/ui/holds", f"A flag in the rarest {percent(rate)} now holds payouts.")
