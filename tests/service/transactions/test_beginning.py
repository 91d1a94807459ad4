"""A stray old date makes nobody look new, in a file or in the ledger."""

import polars as pl
import pytest
from alembic import command
from hypothesis import given
from hypothesis import strategies as st

from periscore.database.engine import Database, database_url
from periscore.database.migrate import alembic_config, migrate
from periscore.features.beginning import beginning
from periscore.zones import DAY
from tests.support.ledger import ago, check, payment, send, trading
from tests.support.service import App, cli

AGE = "merchant_age_days"


@pytest.fixture
def history():
    return [payment("stray", ago(days=900)), *trading("old", 20), *trading("young", 5)]


@given(st.sets(st.integers(0, 93), max_size=3), st.integers(0, 6))
def test_trade_on_weekdays_begins_on_its_first_day_whatever_strays_before(strays, weekday):
    days = [day for day in range(100, 130) if (day + weekday) % 7 < 5]
    assert beginning([*days, *strays]) == days[0]


def test_until_trade_is_under_way_the_earliest_day_counts():
    assert beginning([50, 10, 51]) == 10


def test_in_a_file(history, tmp_path):
    pl.DataFrame(history, infer_schema_length=None).write_csv(tmp_path / "sent.csv")
    cli("features", tmp_path / "sent.csv", "--out", tmp_path / "table.parquet")
    ages = pl.read_parquet(tmp_path / "table.parquet").group_by("merchant_id").agg(pl.min(AGE))
    assert dict(ages.rows()) == {"stray": None, "old": None, "young": 0}


@pytest.mark.parametrize("order", [1, -1])
def test_in_the_ledger(history, order, live_bundle, database_settings, tmp_path):
    url = database_url(database_settings).render_as_string(hide_password=False)
    with App(tmp_path, live_bundle, database_url=url) as app:
        for start in range(0, len(history), 10)[::order]:
            send(app, history[start : start + 10])
        assert check(app, "old")["features"][AGE] is None
        assert check(app, "young")["features"][AGE] in (4, 5)


def test_a_ledger_that_kept_only_its_first_time_gets_its_days(database_settings):
    with (
        Database(database_url(database_settings)) as database,
        database.transaction() as connection,
    ):
        command.upgrade(alembic_config(connection), "0004")
        run = connection.exec_driver_sql
        run(f"UPDATE ledger SET first_time = {20_000 * DAY + 5}")
        for number, time in enumerate([20_000 * DAY + 5, 20_003 * DAY, 20_004 * DAY - 1]):
            run(
                "INSERT INTO transactions (merchant_id, id, type, time, timed, declined) "
                f"VALUES ('m', '{number}', 0, {time}, true, false)"
            )
        migrate(connection)
        assert run("SELECT first_day FROM ledger").scalar() == 20_000
        assert sorted(run("SELECT day FROM ledger_days").scalars()) == [20_000, 20_003]
