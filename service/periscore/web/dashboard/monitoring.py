"""The page on which a fraud lead decides whether to trust the model."""

from datetime import date
from typing import Annotated, NamedTuple

from fastapi import APIRouter, Query, Request, Response
from markupsafe import Markup
from sqlalchemy import Connection

from periscore import charts
from periscore.monitoring import recall
from periscore.monitoring.drift import MIN_ROWS, Drift
from periscore.monitoring.overview import RECENT_DAYS, DriftReport, Overview, drift_report, overview
from periscore.monitoring.period import Period
from periscore.registry import store as registry
from periscore.web.api.guard import Analyst
from periscore.web.dashboard.rendering import page
from periscore.web.dependencies import AppDatabase, AppFollower, AppSettings
from periscore.wording import percent

FEATURES_SHOWN = 8
MOSTLY_UNSENT, RISE_IN_UNSENT = 0.5, 0.25

router = APIRouter()


class FeatureRow(NamedTuple):
    """`stopped` is set where callers seem to have stopped sending the feature."""

    period: Drift
    latest: Drift | None
    stopped: bool


def feature_rows(period: DriftReport, latest: DriftReport | None) -> list[FeatureRow]:
    """Worst first. Callers that leave most features to the cache have not stopped sending them."""
    if latest is None:
        rows = [FeatureRow(drift, None, stopped=False) for drift in period.features]
    else:
        unsent = [drift.unsent >= MOSTLY_UNSENT for drift in latest.features]
        full_rows = sum(unsent) < len(unsent) / 2
        rows = [
            FeatureRow(old, new, (absent and full_rows) or new.unsent - old.unsent > RISE_IN_UNSENT)
            for old, new, absent in zip(period.features, latest.features, unsent, strict=True)
        ]

    def concern(row: FeatureRow) -> tuple[bool, float, float]:
        now = row.latest or row.period
        return row.stopped, max(row.period.psi or 0, now.psi or 0), now.missing

    return sorted(rows, key=concern, reverse=True)


def weekly_precision(view: Overview, day: date) -> float | None:
    """A week may begin before the period, so that a day has one value in every period."""
    week = [view.by_day[each] for each in Period.ending(day, RECENT_DAYS).days]
    frauds = sum(outcomes.fraud for outcomes in week)
    decided = frauds + sum(outcomes.legitimate for outcomes in week)
    today = week[-1]
    opened = today.open + today.fraud + today.legitimate + today.unsure
    return frauds / decided if decided and opened else None


def labels_of(period: Period) -> list[str]:
    return [f"{day:%b %d}" for day in period.days]


def draw_charts(view: Overview, *, per_merchant: bool) -> dict[str, Markup]:
    labels = labels_of(view.period)
    outcomes = {
        status.capitalize(): [getattr(view.by_day[day], status) for day in view.period.days]
        for status in ("fraud", "legitimate", "unsure", "open")
    }
    precision = [weekly_precision(view, day) for day in view.period.days]
    scored = {totals.day: totals for totals in view.traffic.days}
    days = [scored.get(day) for day in view.traffic.period.days]
    rates = {
        "Flagged": [day.flagged / day.merchants if day else None for day in days],
    }
    if not per_merchant:
        rates["Promised"] = [day.promised / day.merchants if day else None for day in days]
    return {
        "outcomes": charts.draw("StackedBar", outcomes, "{:,g}".format, labels),
        "precision": charts.draw("Line", {"Precision": precision}, percent, labels, range=(0, 1)),
        "flag_rate": charts.draw("Line", rates, percent, labels_of(view.traffic.period)),
    }


@router.get("/ui/monitoring")
async def monitoring(
    request: Request,
    database: AppDatabase,
    settings: AppSettings,
    follower: AppFollower,
    _user: Analyst,
    days: Annotated[int, Query(ge=2, le=180)] = 30,
) -> Response:
    scorer = follower.live.scorer if follower.live else None

    def read(connection: Connection) -> Response:
        view = overview(connection, settings, scorer, days)
        drift = drift_report(connection, scorer, view.traffic.period)
        rate = registry.rollout(connection).rate
        per_merchant = bool(scorer and rate.per_merchant(scorer.manifest))
        return page(
            request,
            "monitoring",
            view=view,
            days=days,
            charts=draw_charts(view, per_merchant=per_merchant),
            recall=recall.estimate(connection, settings, days),
            promised_alert_rate=rate.alert_rate_of(scorer.manifest) if scorer else None,
            per_merchant=per_merchant,
            names=registry.names(connection),
            drift=drift,
            features=feature_rows(drift, view.drift) if drift else [],
            features_shown=FEATURES_SHOWN,
            min_rows=MIN_ROWS,
        )

    return await database.read(read)
