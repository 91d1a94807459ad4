"""What an analyst does to an alert, and whether they acted on what it now shows."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import datetime

from periscore.alerts import closing, store
from periscore.alerts.alert import Alert, Event, new_alert
from periscore.alerts.locked import LockedMerchants
from periscore.errors import ConflictError

Act = Callable[[LockedMerchants, Alert, int | None, str, datetime], None]
# Alerts by id, each with the version that the actor saw, or None for "as it stands".
Versions = Mapping[int, int | None]

MAX_REASON = 200
LOOK_AGAIN = "Look at it again before you change it."
CLAIMS = ("claimed", "released")
# These change no status or claim. Whether the decisions have got worse is checked apart.
HARMLESS = ("opened", "note", "corrected")


def stale(alert: Alert) -> ConflictError:
    if alert.status != "open":
        state = f"has been marked {alert.status} by {alert.closed_by}"
    else:
        state = f"is claimed by {alert.assignee}" if alert.assignee else "has been changed"
    return ConflictError(
        f"Alert {alert.id} {state}, and is at version {alert.version}. {LOOK_AGAIN}"
    )


def check_current(locked: LockedMerchants, alert: Alert, version: int, actor: str) -> None:
    """Refuse if its status or a colleague's claim has changed since the version."""
    if version == alert.version:
        return
    since = [e for e in store.history(locked.connection, alert.id) if e.version > version]
    if version > alert.version or any(
        event.action not in HARMLESS and not (event.action in CLAIMS and event.actor == actor)
        for event in since
    ):
        raise stale(alert)


def is_own(alert: Alert, actor: str) -> bool:
    return alert.closed_by == actor and alert.label_id is None and alert.status != "withdrawn"


def check_no_worse(locked: LockedMerchants, alert: Alert, version: int) -> None:
    if worse := closing.unseen(locked, alert, version):
        news = max(worse, key=lambda pair: pair[0].score)[1]
        raise ConflictError(
            f"Alert {alert.id} has got worse since you saw it, with {news}, and is at version "
            f"{alert.version}. {LOOK_AGAIN}"
        )


def version_judged(
    locked: LockedMerchants, alert: Alert, version: int | None, verdict: Event
) -> int:
    """The version that a verdict is about. Raises if the verdict cannot stand on it."""
    if version is None:
        if alert.status == "open":
            return alert.version
        if not is_own(alert, verdict.actor) or not (own := closing.last_closing(locked, alert)):
            raise stale(alert)
        return own.seen_version or 0
    check_current(locked, alert, version, verdict.actor)
    if verdict.value != "fraud":
        check_no_worse(locked, alert, version)
    return version


def judge(locked: LockedMerchants, versions: Versions, verdict: Event) -> None:
    """One that repeats an alert's status adds only its note. A refusal comes before any change."""
    alerts = list(map(locked.alert, versions))
    judged = {
        alert.id: version_judged(locked, alert, versions[alert.id], verdict)
        for alert in alerts
        if alert.status != verdict.value
    }
    for alert in alerts:
        if alert.id in judged:
            closing.close(locked, alert, replace(verdict, seen_version=judged[alert.id]))
        elif verdict.note:
            add_note(locked, alert, replace(verdict, action="note", value=None))


def open_by_hand(
    locked: LockedMerchants, merchant_id: str, opening: Event, money_at_risk: float | None
) -> Alert:
    if alert := locked[merchant_id].open_alert:
        if opening.note:
            add_note(locked, alert, replace(opening, action="note"))
        return alert
    alert = new_alert(merchant_id, "person", opening.at, opening.at)
    alert.reason = (opening.note or f"Opened by {opening.actor}.")[:MAX_REASON]
    alert.money_at_risk = money_at_risk
    locked[merchant_id].alerts.append(alert)
    locked.log(alert, opening)
    return alert


def undo(
    locked: LockedMerchants, alert: Alert, version: int | None, actor: str, at: datetime
) -> None:
    if version is not None:
        check_current(locked, alert, version, actor)
    if alert.status in ("open", "withdrawn") or alert.label_id is not None:
        raise ConflictError(f"Alert {alert.id} has no verdict to undo.")
    if version is None and not is_own(alert, actor):
        raise stale(alert)
    if newer := locked[alert.merchant_id].open_alert:
        raise ConflictError(
            f"Alert {newer.id} of this merchant has opened since. Change the verdict instead."
        )
    store.undo_last_verdict(locked.connection, alert.id)
    closing.restore(
        locked, alert, actor=actor, note=f"The verdict of {alert.status} was undone.", at=at
    )


def claim(
    locked: LockedMerchants, alert: Alert, version: int | None, actor: str, at: datetime
) -> None:
    if alert.assignee == actor:
        return
    if alert.assignee:
        raise ConflictError(f"Alert {alert.id} is claimed by {alert.assignee}.")
    if version is not None:
        check_current(locked, alert, version, actor)
    alert.assignee = actor
    locked.log(alert, Event(at, actor, "claimed"))


def unclaim(
    locked: LockedMerchants, alert: Alert, version: int | None, actor: str, at: datetime
) -> None:
    """A colleague's claim can be released only by someone who has seen it."""
    if alert.assignee is None:
        return
    if alert.assignee != actor:
        if version is None:
            raise stale(alert)
        check_current(locked, alert, version, actor)
    alert.assignee = None
    locked.log(alert, Event(at, actor, "released"))


def add_note(locked: LockedMerchants, alert: Alert, event: Event) -> None:
    """Unless it is what the same person said last, as a retry's is."""
    history = store.history(locked.connection, alert.id)
    said = [earlier.note for earlier in history if earlier.actor == event.actor]
    if said[-1:] != [event.note]:
        locked.log(alert, event)
