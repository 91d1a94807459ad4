"""An alert with its decisions and its history."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, RowMapping

from periscore.alerts import hits, store
from periscore.alerts.alert import Alert, Event
from periscore.decisions import store as decisions


@dataclass
class Detail:
    """`decisions` are the latest and the `worst`, which an alert opened by hand may lack."""

    alert: Alert
    worst: RowMapping | None
    decisions: Sequence[RowMapping]
    history: list[Event]


def read_detail(connection: Connection, alert_id: int) -> Detail:
    alert = store.get(connection, alert_id)
    latest = list(decisions.of_alert(connection, alert_id, hits.SHOWN))
    worst = decisions.get(connection, alert.decision_id) if alert.decision_id else None
    if worst and all(decision["id"] != alert.decision_id for decision in latest):
        latest.append(worst)
    return Detail(alert, worst, latest, store.history(connection, alert_id))
