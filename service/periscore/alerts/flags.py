"""How a flag, or a decision that met a rule, finds its alert."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from periscore.alerts import holding
from periscore.alerts.alert import SERVICE, Alert, Event, Source, new_alert
from periscore.alerts.dossier import Dossier, Dossiers
from periscore.alerts.seen import news_in
from periscore.decisions.record import Record

# A decision is about the present for this long: yesterday's row comes today, and is judged tomorrow.
STILL_CURRENT = timedelta(days=2)


def place_all(dossiers: Dossiers, records: Sequence[Record]) -> None:
    """Put each decision under an alert, and hold payouts where one calls for it."""
    homes = [(record, place(dossiers, record)) for record in records]
    dossiers.flush()
    for record, alert in homes:
        holding.hold_if_called_for(dossiers, alert, record)


def place(dossiers: Dossiers, record: Record) -> Alert:
    dossier = dossiers[record.merchant_id]
    dossier.limit_quiet()
    if alert := (
        closed_meanwhile(dossiers, record) or dossier.open_alert or confirmed(dossier, record)
    ):
        alert.version += 1
    elif alert := keeping_quiet(dossiers, record):
        dossiers.place(record, alert, quiet=True)
        return alert
    else:
        source: Source = "model" if record.flagged else "rule"
        alert = new_alert(record.merchant_id, source, record.received_at, record.as_of)
        dossier.alerts.append(alert)
        dossiers.log(alert, Event(record.received_at, SERVICE, "opened"))
    take_in(dossiers, alert, [record])
    dossiers.place(record, alert)
    return alert


def take_in(dossiers: Dossiers, alert: Alert, records: Iterable[Record]) -> None:
    for record in records:
        alert.take_in(record)
    if alert.reason is None and alert.rules:
        alert.reason = (
            f"Meets the rule “{dossiers.rule_names.get(alert.rules[0], alert.rules[0])}”."
        )


def reach(dossiers: Dossiers) -> timedelta:
    """How far from the days that an analyst saw their verdict can apply."""
    return timedelta(days=dossiers.settings.quiet_days) + STILL_CURRENT


def accounts_for(dossiers: Dossiers, alert: Alert, record: Record) -> bool:
    """Whether whoever closed the alert saw as bad a decision, from about the same days."""
    recent = alert.first_as_of - reach(dossiers) < record.as_of < alert.last_as_of + reach(dossiers)
    return recent and alert.seen is not None and news_in(record, alert.seen) is None


def closed_meanwhile(dossiers: Dossiers, record: Record) -> Alert | None:
    """A decision that comes late, from a spool, joins the alert that was open in its time."""
    for alert in dossiers[record.merchant_id].alerts:
        if alert.status in ("open", "withdrawn") or not alert.closed_at:
            continue
        if record.received_at <= alert.closed_at and (
            in_episode(alert, record) or accounts_for(dossiers, alert, record)
        ):
            return alert
    return None


def in_episode(alert: Alert, record: Record) -> bool:
    unpardoned = alert.status == "fraud" and not alert.reinstated_at
    return unpardoned and alert.is_near(record.as_of, record.as_of)


def confirmed(dossier: Dossier, record: Record) -> Alert | None:
    return next((alert for alert in reversed(dossier.alerts) if in_episode(alert, record)), None)


def keeping_quiet(dossiers: Dossiers, record: Record) -> Alert | None:
    """The alert that was cleared lately, if the decision is only more of the same."""
    for alert in dossiers[record.merchant_id].alerts:
        if alert.quiet_until and record.as_of < alert.quiet_until:
            return alert if accounts_for(dossiers, alert, record) else None
    return None
