"""The threshold and the models: what is in force, and changing it."""

from functools import partial
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Query, Request, Response
from pydantic import BaseModel, Field, FiniteFloat
from sqlalchemy import Connection

from periscore.errors import PeriscoreError
from periscore.fields import Text
from periscore.inference.manifest import MAX_FPR, Manifest
from periscore.monitoring import alert_rate, comparison, thresholds
from periscore.registry import rollouts, store
from periscore.registry.rollout import Rate
from periscore.web.api.guard import Admin, Analyst
from periscore.web.dashboard.rendering import done, page
from periscore.web.dependencies import AppDatabase, AppFollower, AppSettings

USUAL_FPRS = (0.001, 0.0025, 0.005, 0.01, 0.02, 0.05)
USUAL_ALERT_RATES = (0.0025, 0.005, 0.01, 0.02, 0.05, 0.1)

router = APIRouter()


class RateForm(BaseModel):
    """A rate in percent: of ordinary rows, or of honest merchants in 30 days."""

    percent: Annotated[FiniteFloat, Field(ge=1e-6, le=MAX_FPR * 100)] | None = None
    alert_percent: Annotated[FiniteFloat, Field(ge=1e-4, lt=100)] | None = None
    seen: int | None = None

    @property
    def rate(self) -> Rate:
        if self.alert_percent:
            return Rate(alert_rate=round(self.alert_percent / 100, 12))
        return Rate(round(self.percent / 100, 12)) if self.percent else Rate()


class RolloutForm(BaseModel):
    """`replaces` is the model that the page showed in the place that `model` is to take."""

    action: Literal["promote", "shadow", "rollback"]
    model: Text = ""
    replaces: Text | None = None


def rates_to_show(manifest: Manifest, in_force: Rate, tried: Rate) -> list[Rate]:
    curve = manifest.alert_curve
    if curve and in_force.per_merchant(manifest):
        usual = [Rate(alert_rate=a) for a in USUAL_ALERT_RATES if a <= curve.alert_rate[-1]]
    else:
        usual = [Rate(fpr) for fpr in USUAL_FPRS]
    shown = {*usual, in_force, in_force if tried == Rate() else tried}
    return sorted(shown, key=lambda rate: rate.fpr_of(manifest))


@router.get("/ui/threshold")
async def threshold_page(
    request: Request,
    database: AppDatabase,
    settings: AppSettings,
    _user: Admin,
    tried: Annotated[RateForm, Query()],
) -> Response:
    def read(connection: Connection) -> Response:
        rollout = store.rollout(connection)
        if rollout.live is None:
            return page(request, "threshold", replay=None)
        manifest = store.manifest(connection, rollout.live)
        tried.rate.check(manifest)
        in_force = rollout.rate.of(manifest)
        rates = rates_to_show(manifest, in_force, tried.rate)
        return page(
            request,
            "threshold",
            replay=thresholds.replay(connection, manifest, rates, settings),
            observed=alert_rate.observed(connection) if manifest.alert_curve else None,
            per_merchant=in_force.per_merchant(manifest),
            manifest=manifest,
            in_force=in_force,
            own=Rate().of(manifest),
            tried=tried,
            rollout=rollout,
        )

    return await database.read(read)


@router.post("/ui/threshold")
async def set_threshold(
    database: AppDatabase, follower: AppFollower, user: Admin, form: Annotated[RateForm, Form()]
) -> Response:
    def write(connection: Connection) -> str:
        rollouts.set_rate(connection, form.rate, user.name, seen=form.seen)
        return rollouts.in_force(connection, store.rollout(connection))

    outcome = await database.write(write)
    await follower.refresh()
    return done("/ui/threshold", outcome)


def expected_recall(manifest: Manifest, rate: Rate) -> tuple[float | None, str]:
    """A share, and of what. A bundle without the curve knows it only at its own rate."""
    validation = manifest.validation
    if (recall := manifest.recall_at(rate.fpr_of(manifest))) is not None:
        return recall, "of fraudulent merchants"
    if rate != Rate().of(manifest):
        return None, "at this rate"
    if validation.caught:
        return validation.caught.value, "of fraudulent merchants"
    return (validation.recall.value, "of fraud rows") if validation.recall else (None, "")


@router.get("/ui/models")
async def models_page(request: Request, database: AppDatabase, _user: Analyst) -> Response:
    def read(connection: Connection) -> Response:
        models, rollout = store.listing(connection)
        manifests = {model.id: model.manifest for model in models}
        live = manifests.get(rollout.live or "")
        rates = {
            id_: (rollout.rate.carried(live, manifest) if live else rollout.rate).of(manifest)
            for id_, manifest in manifests.items()
        }
        return page(
            request,
            "models",
            models={model.id: model for model in reversed(models)},
            rollout=rollout,
            no_model=rollouts.NO_MODEL,
            rates=rates,
            recalls={id_: expected_recall(manifests[id_], rate) for id_, rate in rates.items()},
            comparison=comparison.compare(connection, rollout.id) if rollout.shadow else None,
        )

    return await database.read(read)


def roll_out(connection: Connection, form: RolloutForm, actor: str) -> str:
    """Says what is in force afterwards."""
    if form.action == "shadow":
        rollouts.shadow(connection, form.model or None, actor, replaces=form.replaces)
        if not form.model:
            return "There is no shadow now."
        return f"The shadow is {store.title(connection, form.model)}."
    if not form.model:
        raise PeriscoreError("The change names no model. Reload the page.")
    if form.action == "promote":
        rollouts.promote(connection, form.model, actor, replaces=form.replaces)
    else:
        rollouts.roll_back(connection, actor, to=form.model, replaces=form.replaces)
    return rollouts.in_force(connection, store.rollout(connection))


@router.post("/ui/models")
async def change_models(
    database: AppDatabase, follower: AppFollower, user: Admin, form: Annotated[RolloutForm, Form()]
) -> Response:
    outcome = await database.write(partial(roll_out, form=form, actor=user.name))
    await follower.refresh()
    return done("/ui/models", outcome)
