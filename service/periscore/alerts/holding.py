"""Placing and releasing holds on payouts."""

from collections.abc import Sequence
from datetime import datetime, timedelta

from periscore.alerts import hits
from periscore.alerts.alert import SERVICE, Alert
from periscore.alerts.locked import LockedMerchant, LockedMerchants
from periscore.alerts.seen import Seen, news_in, seen_in
from periscore.changes import store as changes
from periscore.decisions.record import Record
from periscore.errors import ConflictError
from periscore.merchants import holds
from periscore.merchants.holds import Hold, Source

# The money of an older decision has been paid out, so a backfill holds nothing.
MONEY_AT_RISK_FOR = timedelta(days=30)


def hold_if_called_for(
    locked: LockedMerchants, alert: Alert, records: Sequence[Record], at: datetime
) -> None:
    """A person's release stands until a decision shows something that they had not seen."""
    merchant_id = alert.merchant_id
    if alert.status not in ("open", "unsure") or locked[merchant_id].hold:
        return
    for record in records:
        old = record.received_at - record.as_of > MONEY_AT_RISK_FOR
        if old or not (cause := cause_in(locked, record)):
            continue
        released = holds.seen_at_releases(locked.connection, merchant_id, alert.opened_at)
        if all(news_in(record, seen, locked.hold_rate) for seen in released):
            source, note = cause
            place(locked, Hold(0, merchant_id, source, SERVICE, note, alert.id, at))
            return


def cause_in(locked: LockedMerchants, record: Record) -> tuple[Source, str] | None:
    for rule_id in record.rules:
        if rule_id in locked.holding_rules:
            return "rule", f"Meets the rule “{locked.rule_names[rule_id]}”."
    rate = locked.hold_rate if record.flagged else None
    if rate is not None and record.p_value <= rate:
        return "score", f"The score of {record.score:.2f} is past the hold rate of {rate:g}."
    return None


def place(locked: LockedMerchants, hold: Hold) -> None:
    holds.add(locked.connection, hold)
    locked[hold.merchant_id].hold = hold
    locked.announce("merchant.held", hold.held_at, hold.merchant_id, hold)


def hold_by_hand(
    locked: LockedMerchants, merchant: LockedMerchant, *, actor: str, note: str | None, at: datetime
) -> None:
    """It takes over from an automatic hold, so that no verdict releases it."""
    if earlier := merchant.hold:
        if earlier.source == "person":
            if note and note != earlier.note:
                changes.add(locked.connection, actor, "hold", "noted", merchant.merchant_id, note)
            return
        earlier.released_at, earlier.released_by = at, actor
        earlier.release_note = "Taken over by a hold placed by hand."
        holds.save(locked.connection, earlier)
    alert_id = merchant.open_alert.id if merchant.open_alert else None
    place(locked, Hold(0, merchant.merchant_id, "person", actor, note, alert_id, at))


def release_by_hand(
    locked: LockedMerchants,
    merchant: LockedMerchant,
    hold_id: int | None,
    *,
    actor: str,
    note: str | None,
    at: datetime,
) -> None:
    if not (hold := merchant.hold):
        return
    if hold_id not in (None, hold.id):
        raise ConflictError(
            f"{hold.actor} has placed a newer hold on {hold.merchant_id}. Look at it before you "
            "release it."
        )
    alert = merchant.open_alert or (locked.alert(hold.alert_id) if hold.alert_id else None)
    seen = seen_in(hits.shown_at(locked.connection, alert.id, alert.version)) if alert else None
    release(locked, hold, actor=actor, note=note, at=at, seen=seen)


def release_automatic(
    locked: LockedMerchants, merchant: LockedMerchant, *, actor: str, note: str, at: datetime
) -> None:
    """If an alert is open, the hold passes to it instead, and ends as that one does."""
    if not (hold := merchant.hold) or hold.source == "person":
        return
    if merchant.open_alert:
        hold.alert_id = merchant.open_alert.id
        holds.save(locked.connection, hold)
    else:
        release(locked, hold, actor=actor, note=note, at=at)


def release_after_clearing(
    locked: LockedMerchants, alert: Alert, *, actor: str, at: datetime
) -> None:
    """Unless the hold is for another alert that is about later days."""
    merchant = locked[alert.merchant_id]
    if not (merchant.hold and merchant.hold.alert_id):
        return
    if locked.alert(merchant.hold.alert_id).last_as_of <= alert.last_as_of:
        note = f"Alert {alert.id} was found legitimate."
        release_automatic(locked, merchant, actor=actor, note=note, at=at)


def release_after_correction(
    locked: LockedMerchants, alert: Alert, replaced: Record, at: datetime
) -> None:
    """If the row that was replaced was the alert's only cause for its hold."""
    hold = locked[alert.merchant_id].hold
    if not hold or hold.source == "person" or hold.alert_id != alert.id:
        return
    remaining = (cause_in(locked, record) for record in hits.after(locked.connection, alert.id))
    if alert.status != "fraud" and cause_in(locked, replaced) and not any(remaining):
        note = "The row that it rested on was corrected."
        release(locked, hold, actor=SERVICE, note=note, at=at)


def release(
    locked: LockedMerchants,
    hold: Hold,
    *,
    actor: str,
    note: str | None,
    at: datetime,
    seen: Seen | None = None,
) -> None:
    hold.released_at, hold.released_by, hold.release_note = at, actor, note
    holds.save(locked.connection, hold, seen)
    changes.add(locked.connection, actor, "hold", "released", hold.merchant_id, note)
    locked[hold.merchant_id].hold = None
    locked.announce("merchant.released", at, hold.merchant_id, hold)
