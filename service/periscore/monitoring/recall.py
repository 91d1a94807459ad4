"""The share of fraudulent merchants that were flagged.

Verdicts on alerts cannot tell: they never see a miss. Two other sources can, each on its own.
"""

import math
from collections import defaultdict
from dataclasses import dataclass
from datetime import date, timedelta

from sqlalchemy import Connection, Date, case, cast, exists, func, select

from periscore.clock import now, start_of
from periscore.database.tables.alerts import alerts
from periscore.database.tables.decisions import decisions
from periscore.database.tables.labels import labels
from periscore.database.tables.monitoring import daily_scores
from periscore.inference.manifest import Estimate
from periscore.intervals import weighted_count, wilson
from periscore.settings import Settings

MIN_FRAUDS = 5
MIN_AUDITS = 20
# Stands in for a flagged day's score, above any real one, so that one maximum tells both.
CAUGHT = 1e300


@dataclass
class Recall:
    """An estimate is None when it is unknown."""

    first_day: date
    last_day: date
    from_labels: Estimate | None
    labelled: int
    from_audit: Estimate | None
    audited: int


def estimate(connection: Connection, settings: Settings) -> Recall:
    """Recall over the days that are still kept, and old enough for their labels to have come."""
    today = now().date()
    first = today - timedelta(days=settings.retention_days) + settings.label_window
    last = today - timedelta(days=settings.label_delay_days)
    frauds, missed = labelled_frauds(connection, first, last, settings.label_window)
    from_labels = wilson((frauds - len(missed)) / frauds, frauds) if frauds >= MIN_FRAUDS else None
    return Recall(first, last, from_labels, frauds, *from_audit(connection, first, last))


def labelled_frauds(
    connection: Connection, first: date, last: date, window: timedelta
) -> tuple[int, list[float]]:
    """How many merchants were scored near a late fraud label, and each missed one's highest score.

    Chargebacks come whether or not there was an alert, so these are a fair sample of fraud.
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
        .where(labels.c.label == "fraud", labels.c.source == "late")
        .where(labels.c.as_of >= start_of(first), labels.c.as_of < start_of(last + timedelta(1)))
        .group_by(labels.c.merchant_id)
    )
    scores = [score for score in connection.scalars(query) if score is not None]
    return len(scores), [score for score in scores if score < CAUGHT]


def from_audit(connection: Connection, first: date, last: date) -> tuple[Estimate | None, int]:
    """Confirmed alerts against misses weighted up from the audit sample, and the audits made."""
    start, end = start_of(first), start_of(last + timedelta(1))
    never_flagged = ~exists().where(
        alerts.c.merchant_id == decisions.c.merchant_id,
        alerts.c.first_as_of < end,
        alerts.c.last_as_of >= start,
    )
    sampled = select(decisions.c.merchant_id).distinct()
    sampled = sampled.where(
        ~decisions.c.flagged, decisions.c.as_of.between(start, end), never_flagged
    )
    audits = select(labels.c.merchant_id, func.min(labels.c.label)).group_by(labels.c.merchant_id)
    audits = audits.where(labels.c.source == "audit", labels.c.as_of.between(start, end))
    if connection.execute(audits.limit(1)).first() is None:
        return None, 0
    found = connection.execute(audits.where(labels.c.merchant_id.in_(sampled))).all()
    caught = confirmed(connection, first, last)
    if len(found) < MIN_AUDITS or caught < MIN_FRAUDS:
        return None, len(found)
    effort = (
        len(found) / connection.scalars(select(func.count()).select_from(sampled.subquery())).one()
    )
    chance = sampling_chances(connection, [id_ for id_, _ in found], first, last)
    weights = {id_: 1 / (chance[id_] * effort) for id_, _ in found if id_ in chance}
    misses = [weights[id_] for id_, label in found if label == "fraud" and id_ in weights]
    missed, fewest, most = weighted_count(misses, max(weights.values(), default=1.0))
    value, low, high = (caught / (caught + count) for count in (missed, most, fewest))
    return Estimate(value=value, low=low, high=high), len(found)


def confirmed(connection: Connection, first: date, last: date) -> float:
    """Fraudulent merchants among those alerted, taking the unjudged to be like the judged."""
    merchants = func.count(alerts.c.merchant_id.distinct())
    judged = alerts.c.status.in_(["fraud", "legitimate"])
    query = select(
        merchants, merchants.filter(judged), merchants.filter(alerts.c.status == "fraud")
    )
    alerted, decided, frauds = connection.execute(
        query.where(
            alerts.c.first_as_of < start_of(last + timedelta(1)),
            alerts.c.last_as_of >= start_of(first),
        )
    ).one()
    return float(frauds * alerted / decided) if decided else 0.0


def sampling_chances(
    connection: Connection, merchant_ids: list[str], first: date, last: date
) -> dict[str, float]:
    """Each merchant's chance of being sampled on at least one of the days."""
    passed_over: dict[str, list[float]] = defaultdict(list)
    query = select(daily_scores.c.merchant_id, daily_scores.c.chance).where(
        daily_scores.c.merchant_id.in_(merchant_ids),
        daily_scores.c.day.between(first, last),
        daily_scores.c.chance > 0,
    )
    for merchant_id, chance in connection.execute(query):
        passed_over[merchant_id].append(1 - chance)
    return {id_: 1 - math.prod(days) for id_, days in passed_over.items()}
