"""Alerts and labels that were stored before there were episodes go on as if they were new."""

from datetime import timedelta

import pytest
from alembic import command
from sqlalchemy import MetaData, select

from periscore.alerts import search
from periscore.database.engine import Database, database_url
from periscore.database.migrate import alembic_config, migrate
from periscore.database.tables.alerts import alert_counts
from periscore.database.tables.webhooks import outbox
from periscore.labels import audits
from periscore.labels import store as labels
from periscore.merchants import store as merchants
from tests.support.stories import Story, day


class FirstSchema:
    def __init__(self, connection):
        command.upgrade(alembic_config(connection), "0001")
        self.connection, self.schema, self.count = connection, MetaData(), 0
        self.schema.reflect(connection)

    def add(self, table, **row):
        return self.connection.execute(
            self.schema.tables[table].insert(), row
        ).inserted_primary_key[0]

    def decision(self, who, on, alert_id=None):
        self.count += 1
        stored = {"degraded": [], "cached": [], "features": {"volume_30d": 900.0}, "chance": 1}
        times = {"received_at": day(on), "as_of": day(on)}
        scored = {"model": "m", "score": 3.0, "p_value": 0.001, "flagged": bool(alert_id)}
        self.add(
            "decisions",
            id=f"d{self.count}",
            merchant_id=who,
            alert_id=alert_id,
            **stored,
            **times,
            **scored,
        )

    def alert(self, who, on, *closings):
        """Each closing is an action and its value, a day after the one before."""
        times = dict.fromkeys(("opened_at", "first_as_of", "last_as_of"), day(on))
        status = closings[-1][1] if closings else "open"
        if closings:
            times |= {"closed_at": day(on + 1), "closed_by": "ana"}
        if status == "legitimate":
            times["quiet_until"] = day(on + 8)
        worst = {"score": 3.0, "p_value": 0.001, "model": "m", "decision_id": f"d{self.count + 1}"}
        id_ = self.add(
            "alerts",
            merchant_id=who,
            status=status,
            hits=1,
            version=len(closings),
            **times,
            **worst,
        )
        self.decision(who, on, id_)
        for i, (action, value) in enumerate(closings, 1):
            self.add(
                "alert_events",
                alert_id=id_,
                at=day(on + i),
                actor="ana",
                action=action,
                value=value,
            )
            if action == "label":
                sent = {"source": "late", "actor": "ana", "received_at": day(on + i)}
                self.add("labels", merchant_id=who, label=value, as_of=day(on), **sent)


@pytest.mark.filterwarnings("ignore:.*expression-based index")
def test_episodes_standing_quiet_and_labels_carry_over(database_settings):
    with (
        Database(database_url(database_settings)) as database,
        database.transaction() as connection,
    ):
        old = FirstSchema(connection)
        for on in (0, 20, 45, 100):
            old.alert("ÉCOLE", on, ("verdict", "fraud"))
        old.alert("charged back", 0, ("verdict", "legitimate"), ("label", "fraud"))
        old.alert("cleared", 0, ("verdict", "legitimate"))
        old.alert("waiting", 0)
        old.decision("sampled", 0)
        old.add("outbox", id="msg", payload='{"data": {"merchant_id": "waiting"}}', attempts=0)
        migrate(connection)

        frauds = connection.execute(select(alert_counts).filter_by(status="fraud")).all()
        assert [sum(row.alerts for row in frauds), sum(row.episodes for row in frauds)] == [5, 3]
        assert sum(row.seconds_open for row in frauds) == pytest.approx(5 * 86_400)
        assert len(search.page(connection, search.Filters(search="école"))[0]) == 4
        assert merchants.read(connection, "waiting").state.standing == "review"
        assert connection.scalar(select(outbox.c.merchant_id)) == "waiting"
        (entry,) = audits.waiting(connection, 5, at=day(0) + timedelta(1))
        assert entry["merchant_id"] == "sampled"

        fraud, honest, cleared = (
            Story(connection, w) for w in ("ÉCOLE", "charged back", "cleared")
        )
        fraud.flag(110)
        assert [alert.repeat_of for alert in fraud.alerts] == [None, 1, 1, None]
        assert honest.standing == ("fraud", "hold")
        honest.take_back(3, *labels.find(connection))
        assert (honest.told, honest.standing) == ([("legitimate", 1)], ("clear", "allow"))
        assert cleared.flag(2, features={"volume_30d": 1000.0}).status == "legitimate"
        assert cleared.flag(3, features={"volume_30d": 9000.0}).status == "open"
