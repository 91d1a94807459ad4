"""Placing and releasing holds on payouts."""

from datetime import datetime, timedelta

from periscore.alerts import hits
from periscore.alerts.alert import SERVICE, Alert
from periscore.alerts.dossier import Dossier, Dossiers
from periscore.alerts.seen import Seen, news_in, seen_in
from periscore.changes import store as changes
from periscore.decisions.record import Record
from periscore.errors import ConflictError
from periscore.merchants import holds
from periscore.merchants.holds import Hold, Source

# The money of an older decision has been paid out, so a backfill holds nothing.
MONEY_AT_RISK_FOR = timedelta(days=30)


def hold_if_called_for(dossiers: Dossiers, alert: Alert, record: Record) -> None:
    """A person's release stands until a decision shows something that they had not seen."""
    dossier = dossiers[record.merchant_id]
    old = record.received_at - record.as_of > MONEY_AT_RISK_FOR
    if alert.status != "open" or dossier.hold or old or not (cause := cause_in(dossiers, record)):
        return
    released = holds.seen_at_releases(dossiers.connection, record.merchant_id, alert.opened_at)
    if all(news_in(record, seen) for seen in released):
        source, note = cause
        place(
            dossiers,
            Hold(0, record.merchant_id, source, SERVICE, note, alert.id, record.received_at),
        )


def cause_in(dossiers: Dossiers, record: Record) -> tuple[Source, str] | None:
    for rule_id in record.rules:
        if rule_id in dossiers.holding_rules:
            return "rule", f"Meets the rule “{dossiers.rule_names[rule_id]}”."
    rate = dossiers.hold_rate if record.flagged else None
    if rate is not None and record.p_value <= rate:
        return "score", f"The score of {record.score:.2f} is past the hold rate of {rate:g}."
    return None


def place(dossiers: Dossiers, hold: Hold) -> None:
    holds.add(dossiers.connection, hold)
    dossiers[hold.merchant_id].hold = hold
    dossiers.announce("merchant.held", hold.held_at, hold.merchant_id, hold)


def hold_by_hand(
    dossiers: Dossiers, dossier: Dossier, *, actor: str, note: str | None, at: datetime
) -> None:
    """It takes over from an automatic hold, so that no verdict releases it."""
    if earlier := dossier.hold:
        if earlier.source == "person":
            if note and note != earlier.note:
                changes.add(dossiers.connection, actor, "hold", "noted", dossier.merchant_id, note)
            return
        earlier.released_at, earlier.released_by = at, actor
        earlier.release_note = "Taken over by a hold placed by hand."
        holds.release(dossiers.connection, earlier)
    alert_id = dossier.open_alert.id if dossier.open_alert else None
    place(dossiers, Hold(0, dossier.merchant_id, "person", actor, note, alert_id, at))


def release_by_hand(
    dossiers: Dossiers,
    dossier: Dossier,
    hold_id: int | None,
    *,
    actor: str,
    note: str | None,
    at: datetime,
) -> None:
    if not (hold := dossier.hold):
        return
    if hold_id not in (None, hold.id):
        raise ConflictError(
            f"{hold.actor} has placed a newer hold on {hold.merchant_id}. Look at it before you "
            "release it."
        )
    alert = dossier.open_alert
    seen = seen_in(hits.shown_at(dossiers.connection, alert.id, alert.version)) if alert else None
    release(dossiers, hold, actor=actor, note=note, at=at, seen=seen)


def release_automatic(
    dossiers: Dossiers, dossier: Dossier, *, actor: str, note: str, at: datetime
) -> None:
    """Unless an alert is open, whose analyst then decides."""
    if dossier.hold and dossier.hold.source != "person" and not dossier.open_alert:
        release(dossiers, dossier.hold, actor=actor, note=note, at=at)


def release(
    dossiers: Dossiers,
    hold: Hold,
    *,
    actor: str,
    note: str | None,
    at: datetime,
    seen: Seen | None = None,
) -> None:
    hold.released_at, hold.released_by, hold.release_note = at, actor, note
    holds.release(dossiers.connection, hold, seen)
    changes.add(dossiers.connection, actor, "hold", "released", hold.merchant_id, note)
    dossiers[hold.merchant_id].hold = None
    dossiers.announce("merchant.released", at, hold.merchant_id, hold)
