from datetime import timedelta

from sqlalchemy import select

from periscore.alerts.desk import Desk
from periscore.clock import now
from periscore.database.tables import daily_scores, decisions
from periscore.decisions.store import add_sampled
from periscore.labels.store import Label
from periscore.monitoring.retention import expire
from periscore.monitoring.store import High, raise_highs
from periscore.settings import Settings
from tests.support.models import record


def test_only_what_nobody_acted_on_expires_by_default(connection):
    desk, old = Desk(Settings()), now() - timedelta(days=200)
    desk.receive(
        connection,
        [
            record("a", old, id="open"),
            record("b", old, 4, id="worst"),
            record("b", old, id="lesser"),
        ],
    )
    desk.judge(connection, {2: None}, "fraud", actor="ana", note=None, at=old)
    samples = [
        record(id_, at, id=id_, flagged=False)
        for id_, at in (("old", old), ("audited", old), ("new", now()))
    ]
    add_sampled(connection, samples)
    desk.label(connection, Label("audited", "legitimate", old, "audit", "ana", old))
    raise_highs(connection, [(("a", at.date()), High(1, False, 0.1)) for at in (old, now())])

    def kept():
        return set(connection.scalars(select(decisions.c.id)))

    assert not expire(connection, Settings())
    assert kept() == {"open", "worst", "lesser", "audited", "new"}
    assert connection.scalars(select(daily_scores.c.day)).all() == [now().date()]
    expire(connection, Settings(closed_retention_days=30))
    assert kept() == {"open", "worst", "audited", "new"}
