"""Everything that changes a merchant's alerts, hold or standing."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime

from sqlalchemy import Connection

from periscore.alerts import holding, labelling, receiving, store, verdicts
from periscore.alerts.alert import Alert, Event, Verdict
from periscore.alerts.labelling import Labelled
from periscore.alerts.locked import LockedMerchants
from periscore.alerts.verdicts import Versions
from periscore.decisions import store as decisions
from periscore.decisions.record import Record
from periscore.labels import audits
from periscore.labels import store as labels
from periscore.labels.store import Label, Truth
from periscore.merchants.standing import Standing
from periscore.settings import Settings


class AlertPolicy:
    """Each method is the work of one transaction, and repeating it changes nothing more."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    @contextmanager
    def _changing(
        self, connection: Connection, merchants: Collection[str]
    ) -> Iterator[LockedMerchants]:
        locked = LockedMerchants(connection, self._settings, merchants)
        yield locked
        locked.save()

    def receive(self, connection: Connection, records: Sequence[Record]) -> None:
        """Store decisions that were flagged or met a rule, and corrected rows."""
        if records:
            with self._changing(connection, {r.merchant_id for r in records}) as locked:
                receiving.receive(locked, records)

    def judge(
        self,
        connection: Connection,
        versions: Versions,
        verdict: Verdict,
        *,
        actor: str,
        at: datetime,
        note: str | None = None,
    ) -> list[Alert]:
        """Give or correct a verdict."""
        with self._changing(connection, store.merchants_of(connection, versions)) as locked:
            verdicts.judge(locked, versions, Event(at, actor, "verdict", verdict, note or None))
        return list(map(locked.alert, versions))

    def undo(
        self, connection: Connection, versions: Versions, *, actor: str, at: datetime
    ) -> list[Alert]:
        """Put alerts back as they were before their last verdict."""
        return self._act(connection, versions, verdicts.undo, actor, at)

    def claim(
        self, connection: Connection, versions: Versions, *, actor: str, at: datetime
    ) -> list[Alert]:
        return self._act(connection, versions, verdicts.claim, actor, at)

    def unclaim(
        self, connection: Connection, versions: Versions, *, actor: str, at: datetime
    ) -> list[Alert]:
        return self._act(connection, versions, verdicts.unclaim, actor, at)

    def _act(
        self,
        connection: Connection,
        versions: Versions,
        act: verdicts.Act,
        actor: str,
        at: datetime,
    ) -> list[Alert]:
        with self._changing(connection, store.merchants_of(connection, versions)) as locked:
            for alert_id, version in versions.items():
                act(locked, locked.alert(alert_id), version, actor, at)
        return list(map(locked.alert, versions))

    def note(
        self, connection: Connection, alert_id: int, *, actor: str, note: str, at: datetime
    ) -> Alert:
        with self._changing(connection, store.merchants_of(connection, [alert_id])) as locked:
            alert = locked.alert(alert_id)
            verdicts.add_note(locked, alert, Event(at, actor, "note", note=note))
        return alert

    def open_by_hand(
        self,
        connection: Connection,
        merchant_id: str,
        *,
        actor: str,
        at: datetime,
        note: str | None = None,
        money_at_risk: float | None = None,
    ) -> Alert:
        """If the merchant has an open alert, that one gets the note."""
        with self._changing(connection, [merchant_id]) as locked:
            opening = Event(at, actor, "opened", note=note or None)
            return verdicts.open_by_hand(locked, merchant_id, opening, money_at_risk)

    def hold(
        self,
        connection: Connection,
        merchant_id: str,
        *,
        actor: str,
        at: datetime,
        note: str | None = None,
    ) -> Standing:
        with self._changing(connection, [merchant_id]) as locked:
            holding.hold_by_hand(locked, locked[merchant_id], actor=actor, note=note, at=at)
        return locked[merchant_id].standing

    def release(
        self,
        connection: Connection,
        merchant_id: str,
        *,
        actor: str,
        at: datetime,
        note: str | None = None,
        hold_id: int | None = None,
        version: int | None = None,
    ) -> Standing:
        """Refused if the hold is newer than `hold_id`, or the open alert worse than `version`."""
        with self._changing(connection, [merchant_id]) as locked:
            merchant = locked[merchant_id]
            if version is not None and merchant.hold and merchant.open_alert:
                verdicts.check_no_worse(locked, merchant.open_alert, version)
            holding.release_by_hand(locked, merchant, hold_id, actor=actor, note=note, at=at)
        return merchant.standing

    def reinstate(
        self,
        connection: Connection,
        merchant_id: str,
        *,
        actor: str,
        at: datetime,
        note: str | None = None,
    ) -> Standing:
        with self._changing(connection, [merchant_id]) as locked:
            labelling.reinstate(locked, locked[merchant_id], actor=actor, note=note, at=at)
        return locked[merchant_id].standing

    def label(self, connection: Connection, label: Label) -> Labelled:
        """Store a label, take back those that it contradicts, and settle alerts."""
        with self._changing(connection, [label.merchant_id]) as locked:
            own = labels.find(connection, label.merchant_id)
            return labelling.add(locked, label, own)

    def import_labels(self, connection: Connection, new: Sequence[Label]) -> list[Labelled]:
        """As `label`, but one that was taken back stays so: an old file must not bring it back."""
        merchant_ids = {label.merchant_id for label in new}
        with self._changing(connection, merchant_ids) as locked:
            known = defaultdict(list)
            for label in labels.of_merchants(connection, merchant_ids):
                known[label.merchant_id].append(label)
            return [labelling.add_once(locked, label, known[label.merchant_id]) for label in new]

    def take_back(
        self, connection: Connection, label_id: int, *, actor: str, at: datetime
    ) -> Label:
        merchant_id = labels.get(connection, label_id).merchant_id
        with self._changing(connection, [merchant_id]) as locked:
            own = labels.find(connection, merchant_id)
            wrong = [label for label in own if label.id == label_id]
            labelling.take_back(locked, wrong, own, actor=actor, at=at)
        return labels.get(connection, label_id)

    def audit(
        self,
        connection: Connection,
        decision_id: str,
        answer: Truth,
        *,
        actor: str,
        at: datetime,
        note: str | None = None,
    ) -> Label:
        """Store an auditor's answer about a sampled decision."""
        decision = decisions.get(connection, decision_id)
        merchant_id, source = decision["merchant_id"], audits.source_of(connection, decision)
        label = Label(
            merchant_id, answer, decision["as_of"], source, actor, at, note or None, decision_id
        )
        with self._changing(connection, [merchant_id]) as locked:
            return labelling.add_audit(locked, label, labels.find(connection, merchant_id))
