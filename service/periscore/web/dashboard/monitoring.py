"""The page on which a fraud lead decides whether to trust the model."""

from typing import Annotated

from fastapi import APIRouter, Query, Request, Response
from markupsafe import Markup
from sqlalchemy import Connection

from periscore import charts
from periscore.monitoring.drift import MIN_ROWS
from periscore.monitoring.overview import RECENT_DAYS, Overview, overview
from periscore.web.api.guard import Analyst
from periscore.web.dashboard.rendering import page
from periscore.web.dependencies import (
    AppDatabase,
    AppSettings,
    LiveModel,
)
from periscore.wording import percent

FEATURES_SHOWN = 8

router = APIRouter()


def draw_charts(view: Overview) -> dict[str, Markup]:
    labels = [f"{day:%b %d}" for day in view.days]
    days = [view.by_day[day] for day in view.days]
    outcomes = {
        "Fraud": [day.fraud for day in days],
        "Legitimate": [day.legitimate for day in days],
        "Unsure": [day.unsure for day in days],
        "Open": [day.open for day in days],
    }
    weeks = [days[max(i - RECENT_DAYS + 1, 0) : i + 1] for i in range(len(days))]
    decided = [(sum(d.fraud for d in week), sum(d.legitimate for d in week)) for week in weeks]
    precision = [true / (true + false) if true + false else None for true, false in decided]
    rates = {
        row.day: (row.flagged / assessed, row.promised / assessed)
        for row in view.traffic
        if (assessed := row.scored - row.unassessed)
    }
    flagged, promised = zip(*(rates.get(day, (None, None)) for day in view.days), strict=True)
    return {
        "outcomes": charts.draw("StackedBar", outcomes, "{:,g}".format, labels),
        "precision": charts.draw("Line", {"Precision": precision}, percent, labels),
        "flag_rate": charts.draw(
            "Line", {"Flagged": flagged, "Promised": promised}, percent, labels
        ),
    }


@router.get("/ui/monitoring")
async def monitoring(
    request: Request,
    database: AppDatabase,
    settings: AppSettings,
    live: LiveModel,
    _user: Analyst,
    days: Annotated[int, Query(ge=2, le=180)] = 30,
) -> Response:
    def read(connection: Connection) -> Response:
        view = overview(connection, settings, live.scorer, days)
        drift = sorted(view.feature_drift, key=lambda drift: (-(drift.psi or 0), -drift.missing))
        return page(
            request,
            "monitoring",
            view=view,
            days=days,
            charts=draw_charts(view),
            drift=drift[:FEATURES_SHOWN],
            more_drift=drift[FEATURES_SHOWN:],
            min_rows=MIN_ROWS,
        )

    return await database.read(read)
