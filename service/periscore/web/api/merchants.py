"""A merchant: the check before its payout, its onboarding facts, and its erasure."""

from dataclasses import asdict
from datetime import datetime
from functools import partial
from typing import Annotated, Any, Literal

from fastapi import APIRouter, Request
from pydantic import AfterValidator, BaseModel, Field, StrictBool, StrictInt
from starlette.routing import Route

from periscore.access.principal import Scope
from periscore.engine.explainer import Explainer
from periscore.errors import NotFoundError
from periscore.fields import Name, Text
from periscore.inference.reasons import Reason
from periscore.inference.values import number
from periscore.merchants import store
from periscore.merchants.standing import StandingName
from periscore.transactions.merchant_moment import MerchantMoment
from periscore.transactions.service import Ledger
from periscore.web.api import bodies
from periscore.web.api.endpoint import ScoringEndpoint, described
from periscore.web.api.guard import Admin, needs
from periscore.web.api.ids import MerchantId
from periscore.web.api.problems import documented
from periscore.web.api.schemas import Body
from periscore.web.dependencies import AppCache, AppLedger

MAX_ATTRIBUTES = 1000
PATH, TAG = "/merchants/{merchant_id:id}", "Merchants"
router = APIRouter(tags=[TAG])


def fitting(value: Any) -> Any:
    if isinstance(value, int | float):
        number(value)
    return value


Attribute = Annotated[StrictBool | StrictInt | Text | float | None, AfterValidator(fitting)]


class MerchantDetails(Body):
    """A field that is left out stays as it was."""

    name: Name | None = None
    attributes: dict[Name, Attribute] | None = Field(
        None,
        max_length=MAX_ATTRIBUTES,
        description="The columns of `periscore features --merchants`. They replace all earlier ones.",
    )


# The route reads its own body, so that, like `/transactions`, it needs no Content-Type.
DETAILS_BODY = {
    "required": True,
    "content": {"application/json": {"schema": MerchantDetails.model_json_schema()}},
}


class Described(BaseModel):
    merchant_id: str
    name: str | None
    attributes: dict[str, Any]


class PayoutCheck(BaseModel):
    """The fields from `as_of` on are empty where there is no transaction or no model to give them."""

    merchant_id: str
    standing: StandingName = Field(description="`review` is an open alert.")
    payouts: Literal["allow", "hold"]
    alert: int | None
    hold: int | None
    name: str | None
    attributes: dict[str, Any]
    notice: str | None = Field(description="Why transactions are not scored, or what is assumed.")
    as_of: datetime | None = Field(None, description="The time of the latest transaction.")
    score: float | None = None
    p_value: float | None = None
    flagged: bool = False
    model: str | None = None
    degraded: list[Literal["model", "currency", "features"]] = Field(
        [],
        description="No model could be fed; an amount of the last 30 days is unknown; too much is missing.",
    )
    money_at_risk: float | None = Field(None, description="The last 30 days' sales less refunds.")
    not_paid_out: float | None = Field(
        None, description="That, less those days' payouts, if it had any."
    )
    features: dict[str, float | str | None] = Field({}, description="The model's; null is unknown.")
    reasons: list[Reason] = Field([], description="For a flagged merchant, or with `explain`.")


WITHOUT_MOMENT = {
    name: f.default for name, f in PayoutCheck.model_fields.items() if not f.is_required()
}


async def moment_fields(
    moment: MerchantMoment, explainer: Explainer, *, explain: bool
) -> dict[str, Any]:
    fields = {
        "as_of": moment.as_of,
        "degraded": moment.degraded,
        "money_at_risk": moment.money_at_risk,
        "not_paid_out": moment.not_paid_out,
    }
    if (decision := moment.decision) is None:
        return fields | {"features": moment.features}
    reasons, columns = decision.reasons, decision.scorer.columns
    if reasons is None and (explain or decision.flagged):
        reasons = await explainer.of_row(decision.scorer, decision.row)
    return fields | {
        "score": decision.score,
        "p_value": decision.p_value,
        "flagged": decision.flagged,
        "model": decision.scorer.id,
        "features": dict.fromkeys(columns.names) | columns.by_name(decision.row),
        "reasons": reasons or [],
    }


class CheckRequest(BaseModel):
    merchant_id: Name
    explain: bool = False


async def check_merchant(request: Request, _body: bytes) -> bytes:
    parts = request.state
    asked = CheckRequest.model_validate({**request.query_params, **request.path_params})
    merchant_id, explain = asked.merchant_id, asked.explain
    ledger: Ledger = parts.ledger
    moment, merchant = await ledger.check(merchant_id)
    if moment is None and not await parts.database.read(
        partial(store.get, merchant_id=merchant_id)
    ):
        raise NotFoundError("Nothing is known of this merchant.")
    answer = {
        **asdict(merchant.state),
        "name": merchant.name,
        "attributes": merchant.attributes,
        "notice": ledger.notice,
        **WITHOUT_MOMENT,
        "degraded": [] if ledger.feeds_the_model else ["model"],
        **(await moment_fields(moment, parts.explainer, explain=explain) if moment else {}),
    }
    return bodies.encode(answer)


def documented_check(merchant_id: MerchantId, explain: bool = False) -> None:
    """Check a merchant before a payout.

    The answer reflects every transaction that was acknowledged before the call, or else is 503.
    """


CHECK = Route(
    PATH,
    ScoringEndpoint(check_merchant, "/merchants"),
    methods=["GET"],
    name=check_merchant.__name__,
    max_body_size=bodies.MAX_BODY_BYTES,
)
DOCUMENTED_CHECK = described(CHECK, documented_check, PayoutCheck, TAG, 404, 422)


@router.put(
    PATH,
    responses=documented(400, 413, 422),
    dependencies=[needs(Scope.SCORE)],
    openapi_extra={"requestBody": DETAILS_BODY},
)
async def describe_merchant(
    request: Request, merchant_id: MerchantId, ledger: AppLedger
) -> Described:
    """Keep a merchant's name and onboarding columns, and score it again with them."""
    body = MerchantDetails.model_validate(bodies.decode(await request.body()))
    merchant = await ledger.describe(merchant_id, body.name, body.attributes)
    return Described(merchant_id=merchant_id, name=merchant.name, attributes=merchant.attributes)


@router.delete(PATH, status_code=204, responses=documented(422))
async def erase_merchant(
    merchant_id: MerchantId, admin: Admin, ledger: AppLedger, cache: AppCache
) -> None:
    """Erase a merchant from the database, the cache and the outbox. After a 503, send it again."""
    await ledger.erase(merchant_id, admin.name)
    await cache.forget(merchant_id)
