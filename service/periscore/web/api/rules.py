"""Routes for rules, and for the log of changes."""

from collections.abc import Collection
from functools import partial
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from pydantic import BaseModel, Field
from sqlalchemy import Connection

from periscore.changes import store as changes
from periscore.changes.store import Change
from periscore.features.catalogue import FEATURES
from periscore.inference.manifest import Estimate
from periscore.rules import store
from periscore.rules.preview import Preview, preview
from periscore.rules.rule import Draft, Rule, applies, check
from periscore.rules.starters import starters
from periscore.rules.store import ByStatus
from periscore.web.api.alerts import SerialId
from periscore.web.api.guard import Admin
from periscore.web.api.problems import documented
from periscore.web.dependencies import AppDatabase, AppFollower, AppLedger, LiveModel

router = APIRouter(tags=["Rules"])


class ListedRule(Rule):
    applies: bool = Field(description="False while the live model lacks one of its features.")
    alerts: ByStatus
    precision: Estimate | None


class RuleList(BaseModel):
    items: list[ListedRule]


class StarterList(BaseModel):
    items: list[Draft]


class ChangePage(BaseModel):
    items: list[Change]
    next: int | None


async def measured(ledger: AppLedger) -> Collection[str]:
    return list(FEATURES) if ledger.feeds_the_model else []


# What a rule can name beside the model's features: everything that is measured of transactions.
Measured = Annotated[Collection[str], Depends(measured)]


@router.get("/rules", responses=documented())
async def list_rules(
    database: AppDatabase, follower: AppFollower, _caller: Admin, others: Measured
) -> RuleList:
    """The rules in force, each with the outcomes of its alerts."""
    features = follower.live.scorer.manifest.features if follower.live else []

    def read(connection: Connection) -> list[ListedRule]:
        outcomes = store.outcomes(connection)
        return [
            ListedRule(
                **dict(rule),
                applies=applies(rule, features, others),
                alerts=outcomes[rule.id],
                precision=outcomes[rule.id].precision,
            )
            for rule in store.active(connection)
        ]

    return RuleList(items=await database.read(read))


@router.post("/rules", responses=documented(400, 409, 413, 422))
async def add_rule(
    database: AppDatabase,
    follower: AppFollower,
    caller: Admin,
    live: LiveModel,
    others: Measured,
    body: Draft,
) -> Rule:
    """Add a rule. Every worker applies it within a second or two."""
    draft = check(body, live.scorer.manifest.features, others)
    rule = await database.write(partial(store.add, draft=draft, actor=caller.name))
    await follower.refresh()
    return rule


@router.get("/rules/starters", responses=documented())
async def list_starters(_caller: Admin, live: LiveModel, others: Measured) -> StarterList:
    """Rules to start from, as `POST /rules` takes them."""
    return StarterList(items=starters(live.scorer.manifest.features, others))


@router.post("/rules/preview", responses=documented(400, 413, 422))
async def preview_rule(
    database: AppDatabase,
    ledger: AppLedger,
    _caller: Admin,
    live: LiveModel,
    others: Measured,
    body: Draft,
) -> Preview:
    """What a rule would have done over the last 30 days. Nothing is saved."""
    return await preview(database, ledger, check(body, live.scorer.manifest.features, others))


@router.delete("/rules/{rule_id}", status_code=204, responses=documented(404, 422))
async def remove_rule(
    database: AppDatabase, follower: AppFollower, caller: Admin, rule_id: SerialId
) -> None:
    """Remove a rule. Its alerts and holds stay."""
    await database.write(partial(store.remove, rule_id=rule_id, actor=caller.name))
    await follower.refresh()


@router.get("/changes", tags=["Operations"], responses=documented(422))
async def list_changes(
    database: AppDatabase, _caller: Admin, filters: Annotated[changes.Filters, Query()]
) -> ChangePage:
    """Who changed what, newest first."""
    items, cursor = await database.read(partial(changes.page, filters=filters))
    return ChangePage(items=items, next=cursor)
