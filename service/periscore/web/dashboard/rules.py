"""The rules with their precision, and building one."""

from collections import defaultdict
from collections.abc import Sequence
from functools import partial
from http import HTTPStatus
from typing import Annotated

from fastapi import APIRouter, Depends, Form, Path, Query, Request, Response
from sqlalchemy import Connection

from periscore.errors import PeriscoreError
from periscore.features.descriptions import measure_of
from periscore.inference.manifest import Feature
from periscore.rules import store
from periscore.rules.preview import preview
from periscore.rules.rule import MAX_CONDITIONS, applies
from periscore.rules.starters import starters
from periscore.web.api.guard import Admin, Analyst
from periscore.web.api.rules import Measured
from periscore.web.dashboard.phrases import definition
from periscore.web.dashboard.rendering import done, page
from periscore.web.dashboard.rule_form import COMPARISONS, Line, RuleForm
from periscore.web.dependencies import AppDatabase, AppFollower, AppLedger

router = APIRouter()


async def usable_features(follower: AppFollower, measured: Measured) -> list[Feature]:
    own = follower.live.scorer.manifest.features if follower.live else []
    others = set(measured) - {feature.name for feature in own}
    return [*own, *(Feature(name=name, kind="number") for name in others)]


Usable = Annotated[list[Feature], Depends(usable_features)]


def choices(features: Sequence[Feature]) -> dict[str, dict[str, str]]:
    """Each feature's definition, by name, in groups of one measure."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for feature in sorted(features, key=lambda feature: feature.name):
        group = measure_of(feature.name).replace("_", " ").capitalize()
        groups[group][feature.name] = definition(feature)
    return dict(sorted(groups.items()))


@router.get("/ui/rules")
async def rules_page(
    request: Request, database: AppDatabase, features: Usable, _user: Analyst
) -> Response:
    def read(connection: Connection) -> Response:
        rules = store.active(connection)
        taken = {rule.name for rule in rules}
        return page(
            request,
            "rules",
            rules=rules,
            resting={rule.id for rule in rules if not applies(rule, features)},
            outcomes=store.outcomes(connection),
            starters=[(d, RuleForm.of(d)) for d in starters(features) if d.name not in taken],
            comparisons=COMPARISONS,
        )

    return await database.read(read)


@router.get("/ui/rules/new")
async def builder(
    request: Request,
    database: AppDatabase,
    ledger: AppLedger,
    features: Usable,
    _user: Admin,
    form: Annotated[RuleForm, Query()],
) -> Response:
    draft, mistake = None, ""
    if form.step == "preview":
        try:
            draft = form.draft(features)
        except PeriscoreError as error:
            mistake = str(error)
    lines = form.lines + [Line()] * (form.step == "more" or not form.lines)
    return page(
        request,
        "rule_builder",
        HTTPStatus.UNPROCESSABLE_ENTITY if mistake else HTTPStatus.OK,
        form=form,
        lines=lines[:MAX_CONDITIONS],
        typed=request.url.query,
        mistake=mistake,
        draft=draft,
        preview=await preview(database, ledger, draft) if draft else None,
        choices=choices(features),
        comparisons=COMPARISONS,
    )


@router.post("/ui/rules")
async def add_rule(
    database: AppDatabase,
    follower: AppFollower,
    features: Usable,
    user: Admin,
    form: Annotated[RuleForm, Form()],
) -> Response:
    draft = form.draft(features)
    await database.write(partial(store.add, draft=draft, actor=user.name))
    await follower.refresh()
    return done("/ui/rules", f"The rule “{draft.name}” is in force.")


@router.post("/ui/rules/{rule_id}/remove")
async def remove_rule(
    database: AppDatabase,
    follower: AppFollower,
    user: Admin,
    rule_id: Annotated[int, Path(ge=0, lt=2**31)],
) -> Response:
    await database.write(partial(store.remove, rule_id=rule_id, actor=user.name))
    await follower.refresh()
    return done("/ui/rules", "Removed the rule. Its alerts and holds stay.")
