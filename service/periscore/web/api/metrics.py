"""The route that Prometheus scrapes."""

from contextlib import suppress

from fastapi import APIRouter
from fastapi.responses import PlainTextResponse
from prometheus_client.metrics_core import Metric
from sqlalchemy import Connection

from periscore.access.principal import Scope
from periscore.database.engine import DatabaseUnavailableError
from periscore.inference.manifest import Manifest
from periscore.merchants import holds
from periscore.monitoring.gauges import (
    gauge,
    gauges_by,
    outcome_gauges,
    seconds_since,
    traffic_gauges,
)
from periscore.monitoring.overview import RECENT_DAYS, overview
from periscore.registry import store as registry
from periscore.transactions import pending
from periscore.web.api.guard import needs
from periscore.web.api.problems import documented
from periscore.web.dependencies import (
    AppCounters,
    AppDatabase,
    AppFollower,
    AppHealth,
    AppSettings,
)
from periscore.webhooks import store as outbox

SCRAPE_DEADLINE_SECONDS = 3

router = APIRouter(tags=["Operations"])


def promise_gauges(connection: Connection, manifest: Manifest) -> list[Metric]:
    rate = registry.rollout(connection).rate
    return [
        gauge(
            "promised_alert_rate", "Of honest merchants, in 30 days.", rate.alert_rate_of(manifest)
        ),
        gauge(
            "promise_is_per_merchant", "Whether that is the promise.", rate.per_merchant(manifest)
        ),
    ]


def feed_gauges(connection: Connection) -> list[Metric]:
    feed = pending.feed(connection)
    silence, lag = seconds_since(feed.last_received), seconds_since(feed.oldest_pending) or 0
    return [
        gauge("last_transaction_seconds", "Since a transaction last arrived.", silence),
        gauge("unscored_merchants", "Merchants with transactions to score.", feed.pending),
        gauge("oldest_unscored_seconds", "The age of the oldest unscored transaction.", lag),
    ]


def hold_gauges(connection: Connection) -> list[Metric]:
    """Each of these holds may be on an honest merchant's money."""
    count, oldest = holds.summary(connection, frauds=False)
    return [
        gauge("holds", "Held merchants that are not confirmed frauds.", count),
        gauge("oldest_hold_seconds", "The age of the oldest of those.", seconds_since(oldest) or 0),
    ]


@router.get(
    "/metrics",
    dependencies=[needs(Scope.METRICS)],
    responses=documented(),
    response_class=PlainTextResponse,
)
async def metrics(
    database: AppDatabase,
    settings: AppSettings,
    counters: AppCounters,
    follower: AppFollower,
    health: AppHealth,
) -> PlainTextResponse:
    """Prometheus metrics. Those read from the database are left out while it is unavailable."""
    live = follower.live

    def read(connection: Connection) -> list[Metric]:
        view = overview(connection, settings, live.scorer if live else None, RECENT_DAYS)
        webhooks = gauges_by("webhooks", "Undelivered.", "state", outbox.sizes(connection))
        promise = promise_gauges(connection, live.scorer.manifest) if live else []
        feed, held = feed_gauges(connection), hold_gauges(connection)
        return [*outcome_gauges(view), *traffic_gauges(view), *promise, *feed, *held, webhooks]

    gauges: list[Metric] = []
    with suppress(DatabaseUnavailableError):
        if health.database_reachable:
            gauges = await database.read(read, SCRAPE_DEADLINE_SECONDS)
    gauges.append(
        gauge(
            "database_up", "Whether the database takes writes.", health.database_up and bool(gauges)
        )
    )
    spooled = await health.spool_sizes()
    gauges.append(gauges_by("spool_records", "Decisions on local disk.", "state", spooled))
    gauges += [
        gauge("cache_up", "Whether the cache takes writes.", health.cache_up),
        gauge(
            "promised_flag_rate", "The false-positive rate in force.", live.fpr if live else None
        ),
        gauges_by("model_info", "The live model.", "model", {live.scorer.id: 1} if live else {}),
    ]
    text = counters.exposition(gauges)
    return PlainTextResponse(text, media_type="text/plain; version=0.0.4; charset=utf-8")
