"""Everything that is known about one alert."""

from dataclasses import dataclass
from functools import partial

from sqlalchemy import Connection, RowMapping

from periscore.alerts import hits, store
from periscore.alerts.alert import Alert, Event
from periscore.database.engine import Database
from periscore.decisions import store as decisions
from periscore.engine.explainer import Explainer
from periscore.inference.reasons import Reason


@dataclass
class Case:
    alert: Alert
    worst: RowMapping | None
    decisions: list[RowMapping]
    history: list[Event]
    reasons: list[Reason]


def read_case(connection: Connection, alert_id: int) -> Case:
    alert = store.get(connection, alert_id)
    latest = list(decisions.of_alert(connection, alert_id, hits.SHOWN))
    worst = decisions.get(connection, alert.decision_id) if alert.decision_id else None
    if worst and all(decision["id"] != alert.decision_id for decision in latest):
        latest.append(worst)
    return Case(alert, worst, latest, store.history(connection, alert_id), [])


async def open_case(database: Database, explainer: Explainer, alert_id: int) -> Case:
    case = await database.read(partial(read_case, alert_id=alert_id))
    if case.worst:
        case.reasons = await explainer.of_stored(case.worst)
    return case
