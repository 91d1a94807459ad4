import asyncio
import time

import pytest

from periscore.engine.job import Job
from periscore.engine.snapshot import Snapshot, SnapshotFile
from periscore.inference.bundle import BundleError
from periscore.settings import Settings
from tests.support.rows import FRAUD, ORDINARY
from tests.support.service import App, merchant

# The hand-built graph's sum overflows on these.
OVERFLOWING = ORDINARY | {"refund_rate": 3e38, "decline_rate": 3e38}


def test_a_row_that_fails_never_shifts_later_replies(app):
    bad, good = merchant(), merchant()
    expected = [app.score(FRAUD, bad)["score"], app.score(ORDINARY, good)["score"]]
    body = {"merchant_id": merchant(), "features": OVERFLOWING}
    assert app.http.post("/score", json=body).status_code == 503
    answers = [app.score({}, who) for who in (bad, good)]
    assert [answer["score"] for answer in answers] == expected
    assert [answer["degraded"] for answer in answers] == [[], []]


def test_a_row_that_fails_harms_no_caller_in_the_same_batch(app):
    live, engine, now = app.parts["follower"].live, app.parts["engine"], time.time()

    async def together():
        jobs = [
            Job(merchant(), live.bind(features)[0], now, now, now, merchant())
            for features in (ORDINARY, OVERFLOWING, FRAUD)
        ]
        scoring = (engine.score(live, [job]) for job in jobs)
        return await asyncio.gather(*scoring, return_exceptions=True)

    (ordinary,), failed, (fraud,) = app.call(together)
    assert isinstance(failed, BundleError)
    assert (ordinary.flagged, fraud.flagged) == (False, True)
    assert len(app.alerts(fraud.merchant_id)) == 1


def test_a_request_is_one_decision_across_a_promotion(bundle, other_bundle, tmp_path):
    with App(tmp_path, bundle) as app:
        first = app.score(FRAUD | {"tips": 1}, "m", request_id="r")
        app.cli("models", "add", other_bundle, "--promote")
        app.settle()
        again = app.score(FRAUD | {"tips": 1}, "m", request_id="r")
        assert (again["id"], app.alerts("m")[0]["hits"]) == (first["id"], 1)
        assert again["model"] != first["model"]


def test_without_a_model_it_is_ready_and_says_what_is_lacking(bundle, tmp_path):
    with App(tmp_path) as app:
        refused = app.http.post("/score", json={"merchant_id": "m"})
        assert (refused.status_code, app.http.get("/readyz").status_code) == (503, 200)
        assert "No model is live" in refused.json()["detail"]
        app.cli("models", "add", bundle, "--promote")
        app.settle()
        assert app.score(FRAUD)["flagged"]


def test_a_full_disk_leaves_no_outdated_copy_of_the_keys(tmp_path):
    resource = pytest.importorskip("resource")
    file = SnapshotFile(Settings(data_dir=tmp_path))
    revoked = Snapshot(keys={}, rollout={}, models=[], columns=[])
    file.save(revoked.model_copy(update={"keys": {"digest": ("leaked", [])}}))
    limit = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (1, limit[1]))
    try:
        file.save(revoked)
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limit)
    assert file.load() is None
    file.save(revoked)
    assert file.load() == revoked
