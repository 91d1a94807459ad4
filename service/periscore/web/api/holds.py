"""Routes that hold and release payouts, and reinstate a merchant."""

from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field, StrictInt

from periscore.clock import now
from periscore.fields import Note
from periscore.merchants import holds
from periscore.merchants.holds import Hold
from periscore.merchants.standing import Standing
from periscore.web.api.alerts import Version
from periscore.web.api.guard import Admin, Analyst
from periscore.web.api.ids import MerchantId
from periscore.web.api.problems import documented
from periscore.web.api.schemas import Body
from periscore.web.dependencies import AppDatabase, AppPolicy

router = APIRouter(tags=["Merchants"])


class NoteRequest(Body):
    note: Note | None = Field(None, examples=["Asked for proof of delivery."])


class ReleaseRequest(NoteRequest):
    hold: StrictInt | None = Field(
        None, description="The id of the hold that you saw. With it, a newer hold gives 409."
    )
    version: Version | None = Field(
        None, description="The open alert's, as you saw it. With it, a worse flag since gives 409."
    )


class HoldPage(BaseModel):
    items: list[Hold]
    next: int | None


class HoldRate(Body):
    rate: Annotated[float, Field(gt=0, le=1)] | None = Field(
        description="A flag whose `p_value` is at most this holds payouts. With null, none does.",
        examples=[0.0001],
    )


@router.post("/merchants/{merchant_id:id}/hold", responses=documented(400, 413, 422))
async def hold_payouts(
    database: AppDatabase,
    policy: AppPolicy,
    caller: Analyst,
    merchant_id: MerchantId,
    body: NoteRequest = NoteRequest(),  # noqa: B008
) -> Standing:
    """Hold a merchant's payouts until someone releases them."""
    return await database.write(
        partial(policy.hold, merchant_id=merchant_id, actor=caller.name, at=now(), note=body.note)
    )


@router.post("/merchants/{merchant_id:id}/release", responses=documented(400, 409, 413, 422))
async def release_payouts(
    database: AppDatabase,
    policy: AppPolicy,
    caller: Analyst,
    merchant_id: MerchantId,
    body: ReleaseRequest = ReleaseRequest(),  # noqa: B008
) -> Standing:
    """End the hold. A standing of fraud holds payouts still, until the merchant is reinstated."""
    release = partial(policy.release, merchant_id=merchant_id, hold_id=body.hold, note=body.note)
    return await database.write(partial(release, version=body.version, actor=caller.name, at=now()))


@router.post("/merchants/{merchant_id:id}/reinstate", responses=documented(400, 413, 422))
async def reinstate_merchant(
    database: AppDatabase,
    policy: AppPolicy,
    caller: Analyst,
    merchant_id: MerchantId,
    body: NoteRequest = NoteRequest(),  # noqa: B008
) -> Standing:
    """End a standing of fraud, as when an account is back in its owner's hands."""
    reinstate = partial(policy.reinstate, merchant_id=merchant_id, note=body.note)
    return await database.write(partial(reinstate, actor=caller.name, at=now()))


@router.get("/holds", responses=documented(422))
async def list_holds(
    database: AppDatabase, _caller: Analyst, filters: Annotated[holds.Filters, Query()]
) -> HoldPage:
    """Holds, oldest first."""
    items, cursor = await database.read(partial(holds.page, filters=filters))
    return HoldPage(items=items, next=cursor)


@router.get("/holds/rate", responses=documented())
async def get_hold_rate(database: AppDatabase, _caller: Analyst) -> HoldRate:
    """The rate past which a score holds payouts."""
    return HoldRate(rate=await database.read(holds.rate))


@router.put("/holds/rate", responses=documented(400, 413, 422))
async def set_hold_rate(database: AppDatabase, caller: Admin, body: HoldRate) -> HoldRate:
    """Set the rate past which a score holds payouts. Holds in force stay."""
    await database.write(partial(holds.set_rate, new=body.rate, actor=caller.name))
    return body
