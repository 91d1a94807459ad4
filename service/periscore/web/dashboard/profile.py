"""What is known of a merchant, for its own page and for those of its alerts and audits."""

from contextlib import suppress
from dataclasses import dataclass
from datetime import date, timedelta, tzinfo

from markupsafe import Markup
from sqlalchemy import Connection

from periscore import charts, wording
from periscore.alerts import store as alerts
from periscore.alerts.alert import Alert
from periscore.alerts.labelling import says_fraud
from periscore.errors import UnavailableError
from periscore.inference.recipe import Recipe
from periscore.inference.scorer import threshold
from periscore.labels import store as labels
from periscore.labels.store import Label
from periscore.merchants import holds
from periscore.merchants import store as merchants
from periscore.merchants.holds import Hold
from periscore.merchants.standing import Standing
from periscore.monitoring.store import highs_of
from periscore.registry import store as registry
from periscore.transactions.merchant_moment import MerchantMoment
from periscore.transactions.service import Ledger
from periscore.web.dashboard.activity import Activity, read_activity
from periscore.web.dashboard.evidence import Evidence

FEWEST_DAYS, HISTORY_DAYS = 7, 60


@dataclass
class High:
    """A day's highest score, and the score at which flags began that day, if it was recorded."""

    score: float
    flagged: bool
    threshold: float | None


@dataclass(kw_only=True)
class Profile:
    """`activity` and `current` come from transactions, which users of `/score` do not send."""

    id: str
    described: bool
    name: str | None
    attributes: dict[str, object]
    standing: Standing
    alerts: list[Alert]
    labels: list[Label]
    holds: list[Hold]
    highs: dict[date, High]
    activity: Activity | None
    current: MerchantMoment | None
    model_names: dict[str, str]

    @property
    def known(self) -> bool:
        return bool(self.described or self.activity or self.highs or self.labels)

    @property
    def hold(self) -> Hold | None:
        return next((hold for hold in self.holds if hold.released_at is None), None)

    @property
    def open_alert(self) -> Alert | None:
        return next((alert for alert in self.alerts if alert.status == "open"), None)

    @property
    def money_at_risk(self) -> float | None:
        if self.current:
            return self.current.money_at_risk
        return next((a.money_at_risk for a in self.alerts if a.money_at_risk is not None), None)

    @property
    def version(self) -> str:
        return merchant_version(self.standing, self.alerts, self.labels)

    def alert_of(self, day: date, zone: tzinfo, alert_id: int | None) -> Alert | None:
        """The alert that a day's flags went to. `alert_id` is known where one of them is stored."""
        if alert_id:
            return next((alert for alert in self.alerts if alert.id == alert_id), None)
        return next((a for a in self.alerts if a.first_as_of.astimezone(zone).date() <= day), None)

    def score_chart(self) -> Markup | None:
        if not self.highs:
            return None
        last = max(self.highs)
        span = min(max((last - min(self.highs)).days, FEWEST_DAYS - 1), HISTORY_DAYS - 1)
        days = [last - timedelta(days=ago) for ago in range(span, -1, -1)]
        highs = [self.highs.get(day) for day in days]
        series = {
            "Score": [high and high.score for high in highs],
            "Threshold": [high and high.threshold for high in highs],
        }
        labels = list(map(wording.day, days))
        return charts.draw("Line", series, "{:.3g}".format, labels, dots_size=3)


def merchant_version(standing: Standing, own_alerts: list[Alert], own_labels: list[Label]) -> str:
    """It changes with the merchant's hold, its open alert and each finding of fraud."""
    verdicts = sorted(alert.id for alert in own_alerts if alert.is_fraud)
    findings = sorted(label.id for label in own_labels if says_fraud([label]))
    return f"{standing.hold} {standing.alert} {verdicts} {findings}"


async def assess(ledger: Ledger, merchant_id: str) -> MerchantMoment | None:
    """A page is still of use without the merchant's current state."""
    with suppress(UnavailableError):
        return await ledger.current(merchant_id)
    return None


def read_profile(
    connection: Connection,
    merchant_id: str,
    recipe: Recipe,
    current: MerchantMoment | None,
    evidence: Evidence | None,
) -> Profile:
    """The hourly chart and the top payers are those around the time of the `evidence`."""
    found = merchants.get(connection, merchant_id)
    merchant = found or merchants.Merchant(merchant_id)
    return Profile(
        id=merchant_id,
        described=found is not None,
        name=merchant.name,
        attributes=merchant.attributes,
        standing=merchant.state,
        alerts=alerts.of_merchant(connection, merchant_id),
        labels=labels.find(connection, merchant_id, taken_back=True),
        holds=holds.of_merchant(connection, merchant_id),
        highs={
            row.day: High(row.score, row.flagged, threshold(row.fpr) if row.fpr else None)
            for row in highs_of(connection, merchant_id)
        },
        activity=read_activity(connection, merchant_id, recipe, evidence),
        current=current,
        model_names=registry.names(connection),
    )
