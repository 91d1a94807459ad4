"""A merchant's trade, from the ledger: totals, charts, top payers and a reason's transactions."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta

from markupsafe import Markup
from sqlalchemy import Connection

from periscore import charts, wording
from periscore.inference.recipe import Recipe
from periscore.transactions import reading
from periscore.transactions.reading import Listing, Payers, Totals
from periscore.web.dashboard.evidence import Evidence
from periscore.web.dashboard.transaction_lists import behind_feature
from periscore.zones import zone_named

DAYS, HOURS, RECENT_DAYS = 60, 48, 30
# The hourly chart goes on past the moment of the score, to show what came of it.
HOURS_AFTER = 12
PAYERS_SHOWN = TRANSACTIONS_SHOWN = 5

Buckets = Sequence[Totals | None]


@dataclass(kw_only=True)
class Activity:
    """`days` and `hours` have an entry for each label, which is None where nothing happened."""

    first: datetime
    last: datetime
    zone: str
    days: Buckets
    day_labels: list[str]
    hours: Buckets
    hour_labels: list[str]
    payers: Payers
    until: datetime
    behind_main_reason: Listing | None

    def recent(self, total: str) -> float:
        """One of the fields of `Totals`, summed over the last `RECENT_DAYS`."""
        return sum(column(self.days[-RECENT_DAYS:], total))

    def daily_chart(self) -> Markup:
        series = {
            "Sales": column(self.days, "volume"),
            "Refunds": [-amount for amount in column(self.days, "refunded")],
            "Disputes": [-amount for amount in column(self.days, "disputed")],
        }
        return charts.draw("StackedBar", series, wording.short, self.day_labels)

    def attempts_chart(self, *, hourly: bool) -> Markup:
        buckets, labels = (self.hours, self.hour_labels) if hourly else (self.days, self.day_labels)
        names = ("sales", "declines", "refunds", "disputes")
        series = {name: column(buckets, name) for name in names}
        return charts.draw("StackedBar", series, wording.short, labels, order_min=0)


def column(buckets: Buckets, total: str) -> list[float]:
    return [(getattr(bucket, total) or 0) if bucket else 0 for bucket in buckets]


def read_activity(
    connection: Connection, merchant_id: str, recipe: Recipe, evidence: Evidence | None
) -> Activity | None:
    if (span := reading.span(connection, merchant_id)) is None:
        return None
    (first, last), zone = span, zone_named(recipe.timezone)
    until = min(last, evidence.as_of + timedelta(hours=HOURS_AFTER)) if evidence else last
    last_day = last.astimezone(zone).date()
    days = [last_day - timedelta(days=ago) for ago in reversed(range(DAYS))]
    by_day = {
        totals.start.date(): totals for totals in reading.daily(connection, merchant_id, recipe)
    }
    last_hour = until.astimezone(zone).replace(minute=0, second=0, microsecond=0).astimezone(UTC)
    hours = [last_hour - timedelta(hours=ago) for ago in reversed(range(HOURS))]
    by_hour = {
        totals.start.astimezone(UTC): totals
        for totals in reading.hourly(connection, merchant_id, recipe, until, HOURS)
    }
    since, listing = until - timedelta(days=RECENT_DAYS), None
    if evidence and evidence.reasons:
        behind = behind_feature(evidence.reasons[0]["feature"], evidence.as_of, zone)
        if behind:
            listing = behind.read(connection, merchant_id, recipe, TRANSACTIONS_SHOWN)
    return Activity(
        first=first,
        last=last,
        zone=recipe.timezone,
        days=[by_day.get(day) for day in days],
        day_labels=list(map(wording.day, days)),
        hours=[by_hour.get(hour) for hour in hours],
        hour_labels=[f"{hour.astimezone(zone):%a %H}h" for hour in hours],
        payers=reading.top_payers(connection, merchant_id, recipe, since, until, PAYERS_SHOWN),
        until=until,
        behind_main_reason=listing,
    )
