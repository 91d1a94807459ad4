"""Merchants' alerts and holds in memory, while a transaction has them locked and changes them.

Whatever follows from them is worked out here, once: standing, repeats, counts and webhooks.
"""

from collections.abc import Collection
from copy import copy
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import cached_property

from sqlalchemy import Connection

from periscore.alerts import counts, store
from periscore.alerts.alert import Alert, Event
from periscore.clock import now
from periscore.decisions import store as decisions
from periscore.decisions.record import Record
from periscore.errors import NotFoundError
from periscore.merchants import holds
from periscore.merchants import store as merchants
from periscore.merchants.holds import Hold
from periscore.merchants.standing import Standing, StandingName
from periscore.rules import store as rules
from periscore.settings import Settings
from periscore.webhooks import store as outbox

ANNOUNCED = {
    "opened": "alert.opened",
    "verdict": "alert.verdict",
    "label": "alert.verdict",
    "restored": "alert.verdict",
    "withdrawn": "alert.withdrawn",
    "reopened": "alert.reopened",
}


@dataclass
class LockedMerchant:
    """`alerts` are oldest first. `labelled_fraud` says that a fraud label is in force."""

    merchant_id: str
    alerts: list[Alert] = field(default_factory=list)
    hold: Hold | None = None
    labelled_fraud: bool = False
    erased_at: datetime | None = None

    @property
    def open_alert(self) -> Alert | None:
        return next((alert for alert in self.alerts if alert.status == "open"), None)

    @property
    def is_fraud(self) -> bool:
        return self.labelled_fraud or any(alert.is_fraud for alert in self.alerts)

    @property
    def standing(self) -> Standing:
        alert = self.open_alert
        name: StandingName = "fraud" if self.is_fraud else "review" if alert else "clear"
        hold_id = self.hold.id if self.hold else None
        return Standing.of(self.merchant_id, name, alert.id if alert else None, hold_id)

    def limit_quiet(self) -> None:
        """Only the newest alert keeps a merchant quiet, and none while it is suspected."""
        standing = [alert for alert in self.alerts if alert.status != "withdrawn"]
        for alert in standing if self.is_fraud or self.open_alert else standing[:-1]:
            alert.quiet_until = None

    def mark_repeats(self) -> None:
        frauds = sorted(
            (alert for alert in self.alerts if alert.status == "fraud"),
            key=lambda alert: (alert.first_as_of, alert.id),
        )
        for alert in self.alerts:
            alert.repeat_of = None
        for i, alert in enumerate(frauds):
            for earlier in reversed(frauds[:i]):
                near = earlier.is_near(alert.first_as_of, alert.last_as_of)
                if near and earlier.was_fraud_at(alert.opened_at):
                    alert.repeat_of = earlier.repeat_of or earlier.id
                    break


class LockedMerchants:
    """They stay locked until the transaction ends. Nothing counts as changed before `save`."""

    def __init__(self, connection: Connection, settings: Settings, ids: Collection[str]) -> None:
        self.connection, self.settings = connection, settings
        merchants.lock_merchants(connection, ids)
        self._states = merchants.states(connection, ids)
        self._merchants = {id_: LockedMerchant(id_) for id_ in ids}
        for id_, state in self._states.items():
            self[id_].labelled_fraud, self[id_].erased_at = state.labelled_fraud, state.erased_at
        held = [s.standing.hold for s in self._states.values() if s.standing.hold is not None]
        for hold in holds.get_many(connection, held):
            self[hold.merchant_id].hold = hold
        self._alerts = {alert.id: alert for alert in store.of_merchants(connection, ids)}
        self._before = {id_: copy(alert) for id_, alert in self._alerts.items()}
        self._written = self._before
        for alert in self._alerts.values():
            self[alert.merchant_id].alerts.append(alert)
        self._events: list[tuple[Alert, Event]] = []
        self._placed: list[tuple[Record, Alert, int, bool]] = []
        self._messages: list[outbox.Message] = []
        self._touched: set[str] = set()

    def __getitem__(self, merchant_id: str) -> LockedMerchant:
        return self._merchants[merchant_id]

    def alert(self, alert_id: int) -> Alert:
        if alert_id not in self._alerts:
            raise NotFoundError(f"There is no alert {alert_id}.")
        return self._alerts[alert_id]

    @cached_property
    def hold_rate(self) -> float | None:
        return holds.rate(self.connection)

    @cached_property
    def holding_rules(self) -> set[int]:
        return {rule.id for rule in rules.active(self.connection) if rule.then == "hold"}

    @cached_property
    def rule_names(self) -> dict[int, str]:
        return rules.names(self.connection)

    def log(self, alert: Alert, event: Event) -> None:
        """Add to the alert's history. All but its opening and a note make a new version."""
        alert.version += event.action not in ("opened", "note")
        self._events.append((alert, replace(event, version=alert.version)))
        if kind := ANNOUNCED.get(event.action):
            self.announce(kind, event.at, alert.merchant_id, alert)

    def announce(self, kind: str, at: datetime, merchant_id: str, data: object) -> None:
        """The message has `data` as it is when saved."""
        if self.settings.webhook_url:
            self._messages.append(outbox.Message(kind, at, merchant_id, data))

    def place(self, record: Record, alert: Alert, *, quiet: bool = False) -> None:
        """Store a decision under an alert, as of the alert's present version."""
        self._placed.append((record, alert, alert.version, quiet))

    def touch(self, merchant_id: str) -> None:
        """Give the merchant a row, even if it is clear."""
        self._touched.add(merchant_id)

    def flush(self) -> None:
        """Write alerts, history and decisions, so that queries see them and new alerts have ids."""
        everything = [alert for merchant in self._merchants.values() for alert in merchant.alerts]
        for merchant in self._merchants.values():
            merchant.limit_quiet()
            merchant.mark_repeats()
        store.save(self.connection, [a for a in everything if a.id and a != self._written[a.id]])
        store.add(self.connection, [alert for alert in everything if not alert.id])
        self._written = {alert.id: copy(alert) for alert in everything}
        self._alerts = {alert.id: alert for alert in everything}
        store.add_events(self.connection, self._events)
        placed = [
            decisions.Placed(r, a.id, version, quiet) for r, a, version, quiet in self._placed
        ]
        decisions.put(self.connection, placed)
        self._events, self._placed = [], []

    def save(self) -> None:
        self.flush()
        changed, announced = [], {message.merchant_id for message in self._messages}
        for id_, merchant in self._merchants.items():
            state, standing = self._states.get(id_), merchant.standing
            used = id_ in self._touched or merchant.alerts or merchant.hold
            if standing != state.standing if state else used:
                changed.append(standing)
            was_fraud = state is not None and state.standing.standing == "fraud"
            if was_fraud != merchant.is_fraud and id_ not in announced:
                self.announce("merchant.labelled", now(), id_, standing)
        merchants.save_standings(self.connection, changed)
        unlisted = {s.merchant_id for s in changed} | self._touched
        merchants.remember(self.connection, unlisted)
        outbox.add(self.connection, self._messages)
        # Last, as all writers wait on these few rows.
        counts.update(self.connection, list(self._alerts.values()), list(self._before.values()))
