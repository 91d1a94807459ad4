import asyncio
import shutil

import pytest
from sqlalchemy import select

from periscore.alerts.policy import AlertPolicy
from periscore.database.migrate import open_database
from periscore.database.tables.decisions import decisions
from periscore.decisions.spool import Spool
from periscore.engine.draining import Drain
from periscore.settings import Settings
from tests.support.rows import record


@pytest.fixture
def spool(tmp_path):
    """Three groups of 40 records, of the merchants 0 to 119."""
    spool = Spool(tmp_path / "replica")
    for start in (0, 40, 80):
        spool.append([record(str(i)) for i in range(start, start + 40)])
    return spool


def drained(spool, settings):
    with open_database(settings) as database:
        asyncio.run(Drain(spool, database, AlertPolicy(settings)).everything())
        with database.transaction() as connection:
            return sorted(map(int, connection.scalars(select(decisions.c.merchant_id))))


def zero_a_page(data):
    return data[:4096] + bytes(4096) + data[8192:]


@pytest.mark.parametrize("damage", [zero_a_page, lambda data: data[:5000], lambda _: b""])
def test_damage_is_set_aside_and_the_rest_arrives(spool, tmp_path, damage):
    first = next(spool.groups("waiting")).path
    whole = first.read_bytes()
    first.write_bytes(damage(whole))
    intact = len(set(whole.splitlines()) & set(first.read_bytes().splitlines()))
    stored = drained(spool, Settings(data_dir=tmp_path))
    assert (len(stored), stored[-80:]) == (80 + intact, list(range(40, 120)))
    assert spool.sizes() == {"waiting": 0, "rejected": 40 - intact}


def test_a_record_that_cannot_be_stored_blocks_no_other(spool, postgres):
    spool.append([record("120"), record("a\0b"), record("121")])
    settings = Settings(database_url=postgres.new_database())
    for _ in range(2):  # the second time tries the rejected one again
        assert drained(spool, settings) == list(range(122))
        assert spool.sizes() == {"waiting": 0, "rejected": 1}


def test_after_the_folder_is_deleted_new_records_are_kept(spool, tmp_path):
    shutil.rmtree(spool.data_dir)
    spool.append([record("7")])
    assert drained(spool, Settings(data_dir=tmp_path)) == [7]
