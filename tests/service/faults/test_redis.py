import pytest

from tests.support.load import Load
from tests.support.rows import ORDINARY
from tests.support.servers import eventually

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("fault", ["stopped", "frozen"])
def test_answers_say_degraded_and_recover_unaided(fragile, own_redis, fault):
    with Load(fragile.url) as load:
        with getattr(own_redis, fault)():
            load.more()
            assert fragile.score(ORDINARY)["degraded"] == ["cache"]
            blind = fragile.score({}, "0")
            assert (blind["assessed"], blind["degraded"]) == (False, ["cache", "features"])
            assert fragile.http.put("/merchants/m/features", json={}).status_code == 503
            assert fragile.metric("cache_up") == 0
            assert fragile.http.get("/readyz").is_success
        eventually(lambda: fragile.score({}, "0")["features"]["cached"] == 9)
    assert not load.failures
    load.check_stored(fragile)


def test_a_flush_or_a_quick_restart_costs_only_what_was_cached(fragile, own_redis):
    fragile.score(ORDINARY, "m")
    own_redis.flush()
    all_but_one = {name: value for name, value in ORDINARY.items() if name != "refund_rate"}
    for features in ({"age": 1}, all_but_one):
        assert fragile.score(features, "m")["degraded"] == ["features"]
    with own_redis.stopped():
        pass
    eventually(lambda: fragile.score(ORDINARY, "m")["degraded"] == [])
    assert fragile.score({}, "m")["features"]["cached"] == 9
