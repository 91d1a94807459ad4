"""The share of fraudulent merchants that were flagged.

Verdicts on alerts cannot tell: they never see a miss. Two other sources can, each on its own.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime, timedelta

from sqlalchemy import ColumnElement, Connection, Date, and_, case, cast, exists, func, select

from periscore.clock import now
from periscore.database.tables.alerts import alerts
from periscore.database.tables.decisions import decisions
from periscore.database.tables.labels import audit_list, labels
from periscore.database.tables.monitoring import daily_scores
from periscore.inference.manifest import Estimate
from periscore.intervals import weighted_count, wilson
from periscore.monitoring.period import Period
from periscore.settings import Settings

MIN_FRAUDS = 5
MIN_AUDITS = 20
# Stands in for a flagged day's score, above any real one, so that one maximum tells both.
CAUGHT = 1e300

STANDS = labels.c.taken_back_at.is_(None)
LATE_FRAUD = and_(STANDS, labels.c.source == "late", labels.c.label == "fraud")
AUDIT = and_(STANDS, labels.c.source == "audit")


@dataclass
class Recall:
    """An estimate is None when it is unknown. Those `waiting` are about days after the period."""

    period: Period
    delay_days: float
    from_labels: Estimate | None
    labelled: int
    from_audit: Estimate | None
    audited: int
    frauds_waiting: int
    audits_waiting: int


def estimate(connection: Connection, settings: Settings, days: int | None = None) -> Recall:
    """Recall over the last `days` that are old enough for their labels, or all that are kept."""
    today = now().date()
    first = today - timedelta(days=settings.retention_days) + settings.label_window
    last = today - timedelta(days=settings.label_delay_days)
    period = Period(max(first, Period.ending(last, days).first) if days else first, last)
    frauds, missed = labelled_frauds(connection, period, settings.label_window)
    from_audits, audited = from_audit(connection, period)
    merchants = func.count(labels.c.merchant_id.distinct())
    waiting = select(merchants.filter(LATE_FRAUD), merchants.filter(AUDIT))
    frauds_waiting, audits_waiting = connection.execute(
        waiting.where(labels.c.as_of >= period.end)
    ).one()
    return Recall(
        period=period,
        delay_days=settings.label_delay_days,
        from_labels=wilson(1 - len(missed) / frauds, frauds) if frauds >= MIN_FRAUDS else None,
        labelled=frauds,
        from_audit=from_audits,
        audited=audited,
        frauds_waiting=frauds_waiting,
        audits_waiting=audits_waiting,
    )


def within(moment: ColumnElement[datetime], period: Period) -> ColumnElement[bool]:
    return and_(moment >= period.start, moment < period.end)


def model_alerts_in(period: Period) -> ColumnElement[bool]:
    return and_(
        alerts.c.source == "model",
        alerts.c.status != "withdrawn",
        alerts.c.first_as_of < period.end,
        alerts.c.last_as_of >= period.start,
    )


def labelled_frauds(
    connection: Connection, period: Period, window: timedelta
) -> tuple[int, list[float]]:
    """How many merchants were scored near a late fraud label, and each missed one's highest score.

    Labels that come whether or not there was an alert are a fair sample of fraud.
    """
    if connection.dialect.name == "postgresql":
        apart = daily_scores.c.day - cast(func.timezone("UTC", labels.c.as_of), Date)
    else:
        apart = func.julianday(daily_scores.c.day) - func.julianday(func.date(labels.c.as_of))
    near = (daily_scores.c.merchant_id == labels.c.merchant_id, func.abs(apart) <= window.days)
    # One lookup a label. As a join, Postgres would read every merchant's scores.
    highest = func.max(case((daily_scores.c.flagged, CAUGHT), else_=daily_scores.c.score))
    query = (
        select(func.max(select(highest).where(*near).scalar_subquery()))
        .where(LATE_FRAUD, within(labels.c.as_of, period))
        .group_by(labels.c.merchant_id)
    )
    scores = [score for score in connection.scalars(query) if score is not None]
    return len(scores), [score for score in scores if score < CAUGHT]


def from_audit(connection: Connection, period: Period) -> tuple[Estimate | None, int]:
    """Confirmed alerts against misses weighted up from the audit sample, and the audits made."""
    merchant_id = decisions.c.merchant_id
    sampled = (
        select(merchant_id)
        .distinct()
        .where(
            ~decisions.c.flagged,
            decisions.c.alert_id.is_(None),
            within(decisions.c.as_of, period),
            exists().where(
                audit_list.c.merchant_id == merchant_id, audit_list.c.source == "sample"
            ),
            ~exists().where(alerts.c.merchant_id == merchant_id, model_alerts_in(period)),
        )
    )
    audits = select(labels.c.merchant_id, func.min(labels.c.label)).group_by(labels.c.merchant_id)
    audits = audits.where(AUDIT, within(labels.c.as_of, period))
    if connection.execute(audits.limit(1)).first() is None:
        return None, 0
    found = connection.execute(audits.where(labels.c.merchant_id.in_(sampled))).all()
    caught = confirmed(connection, period)
    if len(found) < MIN_AUDITS or caught < MIN_FRAUDS:
        return None, len(found)
    effort = (
        len(found) / connection.scalars(select(func.count()).select_from(sampled.subquery())).one()
    )
    chance = sampling_chances(connection, [id_ for id_, _ in found], period)
    weights = {id_: 1 / (chance[id_] * effort) for id_, _ in found if id_ in chance}
    misses = [weights[id_] for id_, label in found if label == "fraud" and id_ in weights]
    missed, fewest, most = weighted_count(misses, max(weights.values(), default=1.0))
    value, low, high = (caught / (caught + count) for count in (missed, most, fewest))
    return Estimate(value=value, low=low, high=high), len(found)


def confirmed(connection: Connection, period: Period) -> float:
    """Fraudulent merchants among those alerted, taking the unjudged to be like the judged."""
    merchants = func.count(alerts.c.merchant_id.distinct())
    judged = alerts.c.status.in_(["fraud", "legitimate"])
    query = select(
        merchants, merchants.filter(judged), merchants.filter(alerts.c.status == "fraud")
    )
    alerted, decided, frauds = connection.execute(query.where(model_alerts_in(period))).one()
    return float(frauds * alerted / decided) if decided else 0.0


def sampling_chances(
    connection: Connection, merchant_ids: list[str], period: Period
) -> dict[str, float]:
    """Each merchant's chance of being sampled on at least one of the days."""
    passed_over: dict[str, list[float]] = defaultdict(list)
    query = select(daily_scores.c.merchant_id, daily_scores.c.chance).where(
        daily_scores.c.merchant_id.in_(merchant_ids),
        daily_scores.c.day.between(*period),
        daily_scores.c.chance > 0,
    )
    for merchant_id, chance in connection.execute(query):
        passed_over[merchant_id].append(1 - chance)
    return {id_: 1 - math.prod(days) for id_, days in passed_over.items()}
