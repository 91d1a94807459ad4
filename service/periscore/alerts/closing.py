"""Closing an alert, and putting it back as it was."""

from collections.abc import Sequence
from datetime import datetime, timedelta
from typing import cast

from periscore.alerts import flags, hits, holding, store
from periscore.alerts.alert import SERVICE, Alert, Event, Verdict
from periscore.alerts.locked import LockedMerchants
from periscore.alerts.seen import news_in, seen_in
from periscore.decisions.record import Record


def reassess(locked: LockedMerchants, alert: Alert, leaving: Sequence[Record] = ()) -> None:
    """Work the alert's figures out again from its hits.

    With none left it keeps what it last showed, unless a person opened it.
    """
    gone = {record.id for record in leaving}
    records = [r for r in hits.after(locked.connection, alert.id) if r.id not in gone]
    by_hand = alert.source == "person"
    alert.hits = 0
    if not (records or (by_hand and alert.decision_id)):
        return
    alert.score = alert.p_value = alert.decision_id = alert.money_at_risk = None
    alert.rules, alert.reasons, alert.reason = [], [], alert.reason if by_hand else None
    alert.first_as_of = alert.last_as_of = alert.opened_at if by_hand else records[0].as_of
    if alert.source == "model" and alert.status == "open" and not any(r.flagged for r in records):
        alert.source = "rule"
    flags.take_in(locked, alert, records)


def unseen(locked: LockedMerchants, alert: Alert, version: int) -> list[tuple[Record, str]]:
    """The hits that show more than a version of the alert did, and what each one shows."""
    later = list(hits.after(locked.connection, alert.id, version))
    shown = hits.shown_at(locked.connection, alert.id, version) if later else []
    seen = seen_in(shown)
    horizon = max((r.as_of for r in shown), default=alert.opened_at) + flags.reach(locked)
    found = []
    for record in later:
        if news := news_in(record, seen, locked.hold_rate):
            found.append((record, news))
        elif record.as_of >= horizon:
            found.append((record, "later days"))
    return found


def close(locked: LockedMerchants, alert: Alert, event: Event) -> None:
    """Apply a verdict or a label, and add it to the history."""
    event.seen_version = alert.version if event.seen_version is None else event.seen_version
    locked.log(alert, event)
    if event.action == "verdict":
        alert.judged_at = alert.judged_at or event.at
    apply(locked, alert, event)


def apply(locked: LockedMerchants, alert: Alert, event: Event) -> None:
    """Hits that are worse than what was seen are not cleared with it: they get another alert."""
    connection, version = locked.connection, event.seen_version or 0
    was_closed = alert.status != "open"
    was_quiet = alert.status == "legitimate" and hits.end_quiet(connection, alert.id, alert.version)
    alert.status, alert.closed_by = cast("Verdict", event.value), event.actor
    alert.closed_at, alert.label_id = alert.closed_at or event.at, event.label_id
    alert.seen = seen_in(hits.shown_at(connection, alert.id, version))
    alert.quiet_until = alert.reinstated_at = None
    worse = [] if alert.status == "fraud" else [r for r, _ in unseen(locked, alert, version)]
    if worse or was_quiet:
        reassess(locked, alert, worse)
    if alert.status == "legitimate" and event.action == "verdict":
        start = min(event.at, alert.last_as_of + flags.STILL_CURRENT)
        alert.quiet_until = start + timedelta(days=locked.settings.quiet_days)
    if worse:
        flags.place_all(locked, worse)
    if alert.status == "legitimate":
        holding.release_after_clearing(locked, alert, actor=event.actor, at=event.at)
    elif alert.status == "unsure" and was_closed:
        holding.hold_if_called_for(locked, alert, list(hits.after(connection, alert.id)), event.at)


def last_closing(locked: LockedMerchants, alert: Alert) -> Event | None:
    events = reversed(store.history(locked.connection, alert.id))
    return next((e for e in events if e.action in ("verdict", "label") and not e.undone), None)


def restore(locked: LockedMerchants, alert: Alert, *, actor: str, note: str, at: datetime) -> None:
    """Return the alert to the last verdict or label in its history that was not undone."""
    standing = [e for e in store.history(locked.connection, alert.id) if not e.undone]
    alert.judged_at = next((e.at for e in standing if e.action == "verdict"), None)
    if earlier := last_closing(locked, alert):
        locked.log(alert, Event(at, actor, "restored", earlier.value, note))
        apply(locked, alert, earlier)
    else:
        reopen(locked, alert, Event(at, actor, "reopened", note=note))


def reopen(locked: LockedMerchants, alert: Alert, event: Event) -> None:
    """A merchant has one open alert, so if there is another, that one takes over the hits."""
    connection, other = locked.connection, locked[alert.merchant_id].open_alert
    hits.end_quiet(connection, alert.id, alert.version + 1)
    alert.closed_at = alert.closed_by = alert.quiet_until = None
    alert.label_id = alert.reinstated_at = alert.seen = None
    records = list(hits.after(connection, alert.id))
    if other:
        alert.hits = 0
        withdraw(locked, alert, f"{event.note} Alert {other.id} has its decisions.", event.at)
        flags.place_all(locked, records)
        return
    alert.status = "open"
    reassess(locked, alert)
    if not records and alert.source != "person":
        withdraw(locked, alert, f"{event.note} Its decisions have been corrected.", event.at)
        return
    locked.log(alert, event)
    holding.hold_if_called_for(locked, alert, records, event.at)


def withdraw(locked: LockedMerchants, alert: Alert, note: str, at: datetime) -> None:
    alert.status, alert.closed_at, alert.closed_by = "withdrawn", at, SERVICE
    locked.log(alert, Event(at, SERVICE, "withdrawn", note=note))
    merchant = locked[alert.merchant_id]
    if merchant.hold and merchant.hold.alert_id == alert.id:
        note = f"Alert {alert.id} was withdrawn."
        holding.release_automatic(locked, merchant, actor=SERVICE, note=note, at=at)
