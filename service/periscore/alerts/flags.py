"""How a flag, or a decision that met a rule, finds its alert."""

from collections.abc import Iterable, Sequence
from datetime import timedelta

from periscore.alerts import holding
from periscore.alerts.alert import SERVICE, Alert, Event, Source, new_alert
from periscore.alerts.locked import LockedMerchant, LockedMerchants
from periscore.alerts.seen import news_in
from periscore.decisions.record import Record

# A decision is about the present for this long: yesterday's row comes today, and is judged tomorrow.
STILL_CURRENT = timedelta(days=2)


def place_all(locked: LockedMerchants, records: Sequence[Record]) -> None:
    """Put each decision under an alert, and hold payouts where one calls for it."""
    homes = [(record, place(locked, record)) for record in records]
    locked.flush()
    for record, alert in homes:
        holding.hold_if_called_for(locked, alert, [record], record.received_at)


def place(locked: LockedMerchants, record: Record) -> Alert:
    merchant = locked[record.merchant_id]
    merchant.limit_quiet()
    if alert := (
        closed_meanwhile(locked, record) or merchant.open_alert or confirmed(merchant, record)
    ):
        alert.version += 1
    elif alert := keeping_quiet(locked, record):
        locked.place(record, alert, quiet=True)
        return alert
    else:
        source: Source = "model" if record.flagged else "rule"
        alert = new_alert(record.merchant_id, source, record.received_at, record.as_of)
        merchant.alerts.append(alert)
        locked.log(alert, Event(record.received_at, SERVICE, "opened"))
    take_in(locked, alert, [record])
    locked.place(record, alert)
    return alert


def take_in(locked: LockedMerchants, alert: Alert, records: Iterable[Record]) -> None:
    for record in records:
        alert.take_in(record)
    if alert.reason is None and alert.rules:
        alert.reason = f"Meets the rule “{locked.rule_names.get(alert.rules[0], alert.rules[0])}”."


def reach(locked: LockedMerchants) -> timedelta:
    """How far from the days that an analyst saw their verdict can apply."""
    return timedelta(days=locked.settings.quiet_days) + STILL_CURRENT


def accounts_for(locked: LockedMerchants, alert: Alert, record: Record) -> bool:
    """Whether whoever closed the alert saw as bad a decision, from about the same days."""
    recent = alert.first_as_of - reach(locked) < record.as_of < alert.last_as_of + reach(locked)
    return recent and alert.seen is not None and not news_in(record, alert.seen, locked.hold_rate)


def closed_meanwhile(locked: LockedMerchants, record: Record) -> Alert | None:
    """A decision that comes late, from a spool, joins the alert that was open in its time."""
    for alert in locked[record.merchant_id].alerts:
        if alert.status in ("open", "withdrawn") or not alert.closed_at:
            continue
        if record.received_at <= alert.closed_at and (
            in_episode(alert, record) or accounts_for(locked, alert, record)
        ):
            return alert
    return None


def in_episode(alert: Alert, record: Record) -> bool:
    return alert.is_fraud and alert.is_near(record.as_of, record.as_of)


def confirmed(merchant: LockedMerchant, record: Record) -> Alert | None:
    return next((alert for alert in reversed(merchant.alerts) if in_episode(alert, record)), None)


def keeping_quiet(locked: LockedMerchants, record: Record) -> Alert | None:
    """The alert that was cleared lately, if the decision is only more of the same."""
    for alert in locked[record.merchant_id].alerts:
        if alert.quiet_until and record.as_of < alert.quiet_until:
            return alert if accounts_for(locked, alert, record) else None
    return None
