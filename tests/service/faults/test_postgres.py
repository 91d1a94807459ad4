import resource

import pytest

from periscore.decisions.spool import Spool
from tests.support.load import Load
from tests.support.rows import FRAUD, ORDINARY
from tests.support.servers import eventually, free_port
from tests.support.service import cli

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("fault", ["stopped", "frozen"])
def test_scoring_goes_on_and_every_flag_arrives_once(fragile, own_postgres, fault):
    with (
        fragile.client(fragile.cli("keys", "create", "stored")) as keyed,
        Load(fragile.url) as load,
    ):
        assert keyed.get("/model").is_success
        with getattr(own_postgres, fault)():
            load.more()
            assert fragile.score(FRAUD, "during", request_id=1)["degraded"] == ["database"]
            load.acknowledged.append(fragile.score(FRAUD, "during", request_id=1)["id"])
            assert keyed.post("/score", json={"merchant_id": "new"}).is_success
            assert fragile.http.get("/readyz").is_success
            assert fragile.metric("database_up") == 0
            assert fragile.metric("spool_records", state="waiting") > 0
        load.more()
    assert not load.failures
    load.check_stored(fragile)
    eventually(lambda: fragile.metric("spool_records", state="waiting") == 0)
    assert fragile.score(FRAUD)["degraded"] == []


def test_a_service_killed_in_an_outage_restarts_in_it_and_loses_nothing(fragile, own_postgres):
    del fragile.arguments[1]
    with fragile.client(fragile.cli("keys", "create", "stored")) as keyed:
        assert keyed.get("/model").is_success
        with Load(fragile.url) as load, own_postgres.stopped():
            load.more()
            fragile.kill()
            fragile.start()
            load.more()
            assert keyed.post("/score", json={"merchant_id": "new"}).is_success
            assert fragile.http.get("/alerts").status_code == 503
    load.check_stored(fragile, exactly=False)


def test_a_gone_replicas_spool_drains_past_a_bad_record(fragile, own_postgres, tmp_path):
    with own_postgres.stopped():
        with Load(fragile.url) as load:
            load.more()
        fragile.kill()
    folder = fragile.settings["data_dir"]
    good = next(Spool(folder).groups("waiting")).lines()[0].decode()
    unstorable = good.replace('"merchant_id":"', '"merchant_id":"\\u0000').replace(
        '"id":"', '"id":"0'
    )
    Spool(folder).write("0", ["not a record", unstorable, good])
    elsewhere = {
        "database_url": fragile.settings["database_url"],
        "data_dir": tmp_path / "operator",
    }
    assert "2 entries cannot be stored" in cli("spool", "drain", folder, ok=False, **elsewhere)
    load.check_stored(fragile)
    assert cli("spool", "status", folder) == "0 waiting, 2 rejected\n"


def test_a_full_disk_gives_503_and_never_a_false_200(fragile, own_postgres):
    limit = resource.prlimit(fragile.process.pid, resource.RLIMIT_FSIZE)
    with Load(fragile.url) as load:
        with own_postgres.stopped():
            load.more()
            resource.prlimit(fragile.process.pid, resource.RLIMIT_FSIZE, (1, limit[1]))
            eventually(lambda: load.failures[503] > 5)
            items = [{"merchant_id": "b", "features": FRAUD}]
            assert fragile.http.post("/score/batch", json={"items": items}).status_code == 503
            assert not fragile.score(ORDINARY)["flagged"]
            resource.prlimit(fragile.process.pid, resource.RLIMIT_FSIZE, limit)
            load.more()
        load.more()
    assert set(load.failures) == {503}
    load.check_stored(fragile)


def test_a_spool_that_filled_its_disk_drains_after_a_restart(fragile, own_postgres):
    with own_postgres.stopped():
        with Load(fragile.url) as load:
            load.more()
        fragile.kill()
    fragile.launcher = ["prlimit", "--fsize=1"]
    fragile.start()
    load.check_stored(fragile)
    eventually(lambda: fragile.metric("spool_records", state="waiting") == 0)


def test_a_first_start_without_its_database_says_so_and_hides_the_password(
    bundle, own_postgres, tmp_path
):
    url = own_postgres.url("absent").replace("test@", "test:hunter2@")
    port = free_port()
    message = cli("serve", bundle, "--port", port, ok=False, database_url=url, data_dir=tmp_path)
    assert "Cannot use the database" in message
    assert "hunter2" not in message
