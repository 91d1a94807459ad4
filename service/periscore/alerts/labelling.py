"""What a label does to a merchant's alerts and standing, and taking that back."""

from dataclasses import dataclass, field
from datetime import datetime

from periscore.alerts import closing, holding, store
from periscore.alerts.alert import Alert, Event
from periscore.alerts.locked import LockedMerchant, LockedMerchants
from periscore.changes import store as changes
from periscore.errors import ConflictError
from periscore.labels import audits
from periscore.labels import store as labels
from periscore.labels.store import SAME_DAY, Label


@dataclass
class Labelled:
    """`label` is the stored one. `settled` are the alerts whose status changed."""

    label: Label
    is_new: bool = False
    settled: list[Alert] = field(default_factory=list)
    taken_back: list[Label] = field(default_factory=list)


def is_same(label: Label, other: Label) -> bool:
    return (label.label, label.as_of, label.source) == (other.label, other.as_of, other.source)


def is_retry(new: Label, old: Label) -> bool:
    """A label without a date that is sent twice in a day is stored once, so taken back at once."""
    undated = not new.dated and not old.dated and new.as_of - old.as_of < SAME_DAY
    return undated and (new.label, new.source) == (old.label, old.source) and not old.reinstated_at


def corrects(locked: LockedMerchants, new: Label, old: Label) -> bool:
    """Whether two labels cannot both be true. An audit corrects only an audit."""
    if new.label == old.label or (new.source != "late" and old.source == "late"):
        return False
    if new.label == "fraud":
        return abs(new.as_of - old.as_of) < SAME_DAY
    return not new.dated or new.covers(old.as_of, old.as_of, locked.settings.label_window)


def settles(locked: LockedMerchants, label: Label, alert: Alert) -> bool:
    """Only a late label that speaks of all of an open alert's days clears it."""
    if not label.covers(alert.first_as_of, alert.last_as_of, locked.settings.label_window):
        return False
    if label.label == "fraud":
        return alert.status not in ("fraud", "withdrawn")
    no_later_day = alert.last_as_of.date() <= label.as_of.date()
    return alert.status == "open" and label.source == "late" and no_later_day


def settle(locked: LockedMerchants, label: Label, alert: Alert, at: datetime) -> None:
    note = f"As of {label.as_of:%Y-%m-%d %H:%M} UTC" + (f". {label.note}" if label.note else "")
    event = Event(at, label.actor, "label", label.label, note, label_id=label.id)
    closing.close(locked, alert, event)
    alert.reinstated_at = label.reinstated_at


def add(locked: LockedMerchants, label: Label, own: list[Label]) -> Labelled:
    """`own` are the merchant's labels, which this keeps up to date."""
    merchant, at = locked[label.merchant_id], label.received_at
    in_force = [other for other in own if not other.taken_back_at]
    if same := next((other for other in in_force if is_same(label, other)), None):
        return Labelled(same)
    before = {alert.id: alert.status for alert in merchant.alerts}
    wrong = [other for other in in_force if corrects(locked, label, other)]
    take_back(locked, wrong, own, actor=label.actor, at=at)
    if retried := next((other for other in in_force if is_retry(label, other)), None):
        label = retried
    else:
        labels.add(locked.connection, label)
        own.append(label)
    locked.touch(label.merchant_id)
    merchant.labelled_fraud = says_fraud(own)
    for alert in list(merchant.alerts):
        # A retry must not clear flags that came after the first try.
        if settles(locked, label, alert) and not (retried and label.label == "legitimate"):
            settle(locked, label, alert, at)
            locked.flush()
    settled = [a for a in merchant.alerts if before.get(a.id, a.status) != a.status]
    return Labelled(label, is_new=not retried, settled=settled, taken_back=wrong)


def add_once(locked: LockedMerchants, label: Label, own: list[Label]) -> Labelled:
    """As `add`, unless the label was ever stored. One without a date is known by what it says."""
    for other in reversed(own):
        if (
            is_same(label, other)
            if label.dated
            else (other.label, other.source) == (label.label, "late")
        ):
            return Labelled(other)
    return add(locked, label, own)


def add_audit(locked: LockedMerchants, answer: Label, own: list[Label]) -> Label:
    """A merchant has one answer in a period. Only its author can replace it."""
    at = answer.received_at
    answers = [a for a in own if a.source != "late" and at - a.received_at < audits.PERIOD]
    for earlier in answers:
        if earlier.actor != answer.actor:
            raise ConflictError(
                f"{earlier.actor} has audited {answer.merchant_id} and found it {earlier.label}."
            )
        if earlier.label == answer.label:
            return earlier
    take_back(locked, answers, own, actor=answer.actor, at=at)
    return add(locked, answer, own).label


def says_fraud(own: list[Label]) -> bool:
    return any(
        label.label == "fraud" and not label.taken_back_at and not label.reinstated_at
        for label in own
    )


def take_back(
    locked: LockedMerchants, wrong: list[Label], own: list[Label], *, actor: str, at: datetime
) -> None:
    """Each alert that the labels closed goes back to how it stood without them."""
    if not wrong:
        return
    connection, merchant = locked.connection, locked[wrong[0].merchant_id]
    for label in wrong:
        label.taken_back_at, label.taken_back_by = at, actor
        store.undo_label(connection, [alert.id for alert in merchant.alerts], label.id)
        detail = f"The label of {label.label} as of {label.as_of:%Y-%m-%d}, from {label.actor}."
        changes.add(connection, actor, "label", "taken back", label.merchant_id, detail)
    labels.save(connection, wrong)
    merchant.labelled_fraud = says_fraud(own)
    ids = {label.id for label in wrong}
    # Newest first, so that it is the newest that stays open if several would.
    for alert in [alert for alert in reversed(merchant.alerts) if alert.label_id in ids]:
        if other := other_fraud_label(locked, alert, own):
            settle(locked, other, alert, at)
        else:
            closing.restore(locked, alert, actor=actor, note="Its label was taken back.", at=at)
        locked.flush()


def other_fraud_label(locked: LockedMerchants, alert: Alert, own: list[Label]) -> Label | None:
    """A fraud label that would have closed the alert, had another not done so first."""
    closed = closing.last_closing(locked, alert)
    if closed and closed.value == "fraud":
        return None
    since = closed.at if closed else alert.opened_at
    for label in own:
        in_force = label.label == "fraud" and not label.taken_back_at and label.received_at >= since
        window = locked.settings.label_window
        if in_force and label.covers(alert.first_as_of, alert.last_as_of, window):
            return label
    return None


def reinstate(
    locked: LockedMerchants, merchant: LockedMerchant, *, actor: str, note: str | None, at: datetime
) -> None:
    """End a standing of fraud. Its verdicts and labels stay true of their time."""
    if not merchant.is_fraud:
        return
    connection, merchant_id = locked.connection, merchant.merchant_id
    in_force = [label for label in labels.find(connection, merchant_id) if says_fraud([label])]
    for label in in_force:
        label.reinstated_at = at
    labels.save(connection, in_force)
    merchant.labelled_fraud = False
    for alert in merchant.alerts:
        if alert.is_fraud:
            alert.reinstated_at = at
            locked.log(alert, Event(at, actor, "reinstated", note=note))
    changes.add(connection, actor, "merchant", "reinstated", merchant_id, note)
    reason = "The merchant was reinstated."
    holding.release_automatic(locked, merchant, actor=actor, note=reason, at=at)
    locked.announce("merchant.reinstated", at, merchant_id, merchant.standing)
