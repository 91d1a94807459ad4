"""The rules by which alerts open, grow and close."""

from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from copy import copy
from datetime import datetime, timedelta

from sqlalchemy import Connection

from periscore.alerts import store
from periscore.alerts.alert import Alert, Event, Verdict
from periscore.decisions import store as decisions
from periscore.decisions.record import Record
from periscore.errors import ConflictError
from periscore.labels import store as labels
from periscore.labels.store import Label
from periscore.settings import Settings
from periscore.webhooks import store as outbox

# On the normal scale. From the default threshold it is a five times rarer score.
CLEAR_RISE = 0.5


class AlertPolicy:
    """Each method is the work of one transaction."""

    def __init__(self, settings: Settings) -> None:
        self._quiet = timedelta(days=settings.quiet_days)
        self._window = settings.label_window
        self._announces = settings.webhook_url is not None

    def receive(self, connection: Connection, flagged: Sequence[Record]) -> None:
        """Store flagged decisions, each with its alert. Repeating it changes nothing."""
        flagged = [record for record in flagged if record.flagged]
        merchants = {record.merchant_id for record in flagged}
        store.lock_merchants(connection, merchants)
        records = sorted(decisions.unstored(connection, flagged), key=lambda r: r.received_at)
        if not records:
            return
        known = defaultdict(list)
        for existing in store.current(connection, merchants, records[0].received_at):
            known[existing.merchant_id].append(existing)
        opened, changed, homes = [], {}, []
        for record in records:
            own = known[record.merchant_id]
            if alert := open_when_received(own, record):
                join(alert, record)
                if alert.id:
                    changed[alert.id] = alert
            elif not (alert := keeping_quiet(own, record)):
                for earlier in own:  # the new alert's verdict, not theirs, decides what is quiet
                    if earlier.quiet_until:
                        earlier.quiet_until, changed[earlier.id] = None, earlier
                alert = new_alert(record)
                own.append(alert)
                opened.append(alert)
            homes.append(alert)
        store.save(connection, changed.values())
        if opened:
            store.add(connection, opened)
            events = [(alert, Event(alert.opened_at, "periscore", "opened")) for alert in opened]
            self._log(connection, "alert.opened", events)
        decisions.add_flagged(connection, [(r, a.id) for r, a in zip(records, homes, strict=True)])
        if opened:
            store.count(connection, opened)  # last, as all writers wait on these few rows

    def judge(
        self,
        connection: Connection,
        versions: Mapping[int, int | None],
        verdict: Verdict,
        *,
        actor: str,
        note: str | None,
        at: datetime,
    ) -> list[Alert]:
        """Give or correct a verdict on alerts, given the version of each that `actor` has seen.

        Without a version, only a verdict of their own can be changed.
        """
        found = store.get_locked(connection, versions)
        for alert in found:
            seen = versions[alert.id]
            unopposed = alert.status in ("open", verdict) or alert.closed_by == actor
            if seen != alert.version and not (seen is None and unopposed):
                by = f" by {alert.closed_by}" if alert.closed_by else ""
                raise ConflictError(
                    f"Alert {alert.id} has been marked {alert.status}{by}, and is at version "
                    f"{alert.version}. Look at it again before you change it."
                )
        self._close(connection, found, verdict, Event(at, actor, "verdict", verdict, note or None))
        return found

    def label(self, connection: Connection, label: Label) -> list[Alert]:
        """Store a label and apply it to the merchant's alerts. Returns those that it settled."""
        store.lock_merchants(connection, [label.merchant_id])
        if not labels.add(connection, label):
            return []
        own = store.of_merchant(connection, label.merchant_id)
        fraud = label.label == "fraud"
        if fraud:
            quiet = [alert for alert in own if alert.quiet_until]
            for alert in quiet:
                alert.quiet_until = None
            store.save(connection, quiet)
        settled = [
            alert
            for alert in own
            if label.covers(alert.first_as_of, alert.last_as_of, self._window)
            and (alert.status != "fraud" if fraud else alert.status == "open")
        ]
        note = f"As of {label.as_of:%Y-%m-%d %H:%M} UTC"
        event = Event(label.received_at, label.actor, "label", label.label, note)
        self._close(connection, settled, label.label, event)
        return settled

    def _close(
        self, connection: Connection, found: list[Alert], verdict: Verdict, event: Event
    ) -> None:
        if not found:
            return
        before = list(map(copy, found))
        for alert in found:
            alert.status, alert.closed_by = verdict, event.actor
            alert.closed_at = alert.closed_at or event.at
            alert.quiet_until = event.at + self._quiet if verdict == "legitimate" else None
            alert.version += 1
        store.save(connection, found)
        self._log(connection, "alert.verdict", [(alert, event) for alert in found])
        store.count(connection, found, before)

    def _log(self, connection: Connection, kind: str, events: list[tuple[Alert, Event]]) -> None:
        store.add_events(connection, events)
        if self._announces:
            outbox.add(connection, kind, [(event.at, alert) for alert, event in events])


def annotate(connection: Connection, alert_ids: Collection[int], event: Event) -> None:
    """Add a note to alerts, claim them or release them. Nobody takes another's claim unseen."""
    found = store.get_locked(connection, alert_ids)
    for alert in found:
        if event.action == "claimed" and alert.assignee not in (None, event.actor):
            raise ConflictError(f"Alert {alert.id} is claimed by {alert.assignee}.")
        if event.action != "note":
            alert.assignee = event.actor if event.action == "claimed" else None
    store.save(connection, found)
    store.add_events(connection, [(alert, event) for alert in found])


def open_when_received(own: Sequence[Alert], record: Record) -> Alert | None:
    """A decision that comes late, from a spool, joins the alert that was open in its time."""
    return next((a for a in own if not a.closed_at or a.closed_at >= record.received_at), None)


def keeping_quiet(own: Sequence[Alert], record: Record) -> Alert | None:
    """The merchant's last alert, if it was cleared lately and the score has not clearly risen."""
    if not own or not (until := own[-1].quiet_until):
        return None
    quiet = record.received_at < until and record.score < own[-1].score + CLEAR_RISE
    return own[-1] if quiet else None


def new_alert(record: Record) -> Alert:
    return Alert(
        id=0,
        merchant_id=record.merchant_id,
        status="open",
        score=record.score,
        p_value=record.p_value,
        hits=1,
        model=record.model,
        decision_id=record.id,
        opened_at=record.received_at,
        first_as_of=record.as_of,
        last_as_of=record.as_of,
    )


def join(alert: Alert, record: Record) -> None:
    alert.hits += 1
    alert.first_as_of = min(alert.first_as_of, record.as_of)
    alert.last_as_of = max(alert.last_as_of, record.as_of)
    if record.score > alert.score:
        alert.score, alert.p_value, alert.decision_id = record.score, record.p_value, record.id
