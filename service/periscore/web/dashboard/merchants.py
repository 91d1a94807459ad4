"""Finding a merchant, and its page: now, or as it was on a day."""

from datetime import datetime, time
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from sqlalchemy import Connection

from periscore.alerts.search import Day
from periscore.decisions import store as decisions
from periscore.errors import NotFoundError
from periscore.fields import Id, Text
from periscore.merchants import store
from periscore.paging import PageFilters
from periscore.web.api.guard import Analyst
from periscore.web.dashboard.evidence import fresh_evidence, stored_evidence
from periscore.web.dashboard.profile import assess, read_profile
from periscore.web.dashboard.rendering import page
from periscore.web.dependencies import AppDatabase, AppExplainer, AppLedger, AppModels
from periscore.zones import zone_named

SHOWN = 50

router = APIRouter()


class Asked(PageFilters):
    id: Id
    day: Day | None = None


@router.get("/ui/merchants")
async def find(
    request: Request, database: AppDatabase, _user: Analyst, search: Annotated[Text, Query()] = ""
) -> Response:
    def read(connection: Connection) -> Response:
        found = store.find(connection, search.strip(), SHOWN + 1)
        return page(
            request, "merchants", search=search, merchants=found[:SHOWN], more=len(found) > SHOWN
        )

    return await database.read(read)


@router.get("/ui/merchant")
async def merchant_page(
    request: Request,
    database: AppDatabase,
    models: AppModels,
    explainer: AppExplainer,
    ledger: AppLedger,
    _user: Analyst,
    asked: Annotated[Asked, Query()],
) -> Response:
    """A stored decision shows what the model said at the time. Without one, the ledger is scored."""
    current = assessment = await assess(ledger, asked.id)
    zone = zone_named(ledger.recipe.timezone)
    stored = None
    if asked.day:
        since, until = (datetime.combine(asked.day, t, zone) for t in (time.min, time.max))
        stored = await database.read(lambda c: decisions.worst_between(c, asked.id, since, until))
        assessment = None if stored and stored["flagged"] else await ledger.at(asked.id, until)
        if assessment and assessment.as_of < since:
            assessment = None
    elif not (current and current.decision):
        stored = await database.read(partial(decisions.latest_of_merchant, merchant_id=asked.id))
    evidence = None
    if stored:
        evidence = await stored_evidence(stored, models, explainer)
    elif assessment and assessment.decision:
        evidence = await fresh_evidence(assessment.decision, explainer)

    def read(connection: Connection) -> Response:
        profile = read_profile(connection, asked.id, ledger.recipe, current, evidence)
        if not (profile.known or evidence):
            raise NotFoundError(f"Periscore has not heard of a merchant with the id {asked.id}.")
        return page(
            request,
            "merchant",
            profile=profile,
            evidence=evidence,
            day=asked.day,
            zone=zone,
            stored=stored,
            unscored=ledger.notice,
            traded=assessment is not None,
        )

    return await database.read(read)
