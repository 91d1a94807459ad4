"""One merchant's alerts, told by the day, on a database that forgets them afterwards."""

from datetime import UTC, datetime, timedelta

import orjson
import pytest
from sqlalchemy import select

from periscore.alerts import store
from periscore.alerts.policy import AlertPolicy
from periscore.database.migrate import open_database
from periscore.database.tables.webhooks import outbox
from periscore.labels.store import Label
from periscore.merchants import store as merchants
from periscore.settings import Settings
from tests.support.rows import record

POLICY = AlertPolicy(Settings(webhook_url="http://127.0.0.1:1", webhook_secret="whsec_" + "A" * 44))


@pytest.fixture(scope="session", params=["sqlite", "postgres"])
def empty_database(request, tmp_path_factory):
    on_postgres = request.param == "postgres"
    url = request.getfixturevalue("postgres").new_database() if on_postgres else None
    settings = Settings(data_dir=tmp_path_factory.mktemp("data"), database_url=url)
    with open_database(settings) as database:
        yield database


@pytest.fixture
def connection(empty_database):
    with empty_database.transaction() as opened:
        yield opened
        opened.rollback()


@pytest.fixture
def shop(connection):
    return Story(connection, "shop")


def day(number):
    return datetime(2026, 6, 1, tzinfo=UTC) + timedelta(days=number)


def reason(feature, value=5.0, effect=1.0):
    text = f"{feature} is {value}."
    return {"feature": feature, "value": value, "typical": 1.0, "effect": effect, "text": text}


class Story:
    """Each step takes the day on which it happens."""

    def __init__(self, connection, merchant_id):
        self.connection, self.id = connection, merchant_id

    def record(self, on, score=3.0, about=None, why="refund_rate", **fields):
        defaults = {"as_of": day(on if about is None else about), "reasons": [reason(why)]}
        return record(self.id, day(on), score, **defaults | fields)

    def row(self, on, score, about=0, **fields):
        """A version of the merchant's row for a day."""
        own = {"id": f"{self.id} {about}", "day": day(about).date(), "features": {"x": score}}
        return self.record(on, score, about, **own | {"flagged": score > 2.3} | fields)

    def receive(self, *records):
        POLICY.receive(self.connection, records)
        return self.latest

    def flag(self, *arguments, **fields):
        return self.receive(self.record(*arguments, **fields))

    def judge(self, on, verdict, seen=None, actor="ana", **options):
        """`seen` is the alert as the analyst's page showed it."""
        seen = seen or self.latest
        versions = {seen.id: options.pop("version", seen.version)}
        return POLICY.judge(self.connection, versions, verdict, actor=actor, at=day(on), **options)[
            0
        ]

    def act(self, action, on, seen=None, actor="ana"):
        seen = seen or self.latest
        act = getattr(POLICY, action)
        return act(self.connection, {seen.id: seen.version}, actor=actor, at=day(on))[0]

    def do(self, action, on, actor="ana", **options):
        return getattr(POLICY, action)(self.connection, self.id, actor=actor, at=day(on), **options)

    def label(self, on, truth, about=None):
        as_of = day(on if about is None else about)
        return POLICY.label(self.connection, Label(self.id, truth, as_of, "late", "bank", day(on)))

    def take_back(self, on, label):
        return POLICY.take_back(self.connection, label.id, actor="ana", at=day(on))

    @property
    def alerts(self):
        return store.of_merchants(self.connection, [self.id])

    @property
    def latest(self):
        return (self.alerts or [None])[-1]

    @property
    def told(self):
        return [(alert.status, alert.hits) for alert in self.alerts]

    @property
    def standing(self):
        standing = merchants.read(self.connection, self.id).state
        return standing.standing, standing.payouts

    @property
    def announced(self):
        query = select(outbox.c.payload).where(outbox.c.merchant_id == self.id)
        return list(map(orjson.loads, self.connection.scalars(query.order_by(outbox.c.due_at))))
