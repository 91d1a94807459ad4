"""The Monitoring, Models and Threshold pages, and /metrics."""

import re
from datetime import timedelta

import pytest

from periscore.clock import now
from periscore.monitoring.overview import overview
from periscore.web.dashboard.monitoring import weekly_precision
from tests.support.service import App
from tests.support.traffic import CURVE, Request, Worker, days_ago, end_of, plain_bundle

PAGES = ("/ui/monitoring", "/ui/models", "/ui/threshold")
PER_MERCHANT = plain_bundle(fpr=0.001, alert_rate=0.02, alert_curve=CURVE)


def text(app, address):
    return " ".join(re.sub(r"<[^>]+>", " ", app.http.get(address).raise_for_status().text).split())


def form(app, label):
    """The fields that the Models page sends for a button."""
    forms = re.findall(r"(?s)<form.*?</form>", app.http.get("/ui/models").text)
    chosen = next(form for form in forms if f">{label}" in form)
    return dict(re.findall(r'name="(\w+)" value="([^"]*)"', chosen))


def add(app, bundle, name, *options):
    bundle.write(app.folder / name)
    app.cli("models", "add", app.folder / name, *options)
    app.settle()


@pytest.fixture
def empty(tmp_path):
    with App(tmp_path) as app:
        yield app


def test_everything_opens_before_there_is_a_model(empty):
    for address in PAGES:
        assert "No model" in text(empty, address)
    assert (empty.metric("database_up"), empty.metric("alerts", outcome="open")) == (1, 0)
    assert empty.metric("promised_flag_rate") is None
    add(empty, plain_bundle(), "first")
    assert empty.http.post("/ui/models", data=form(empty, "Promote")).status_code == 303
    assert empty.metric("promised_flag_rate") == 0.01
    assert "nothing to replay" in text(empty, "/ui/threshold")


def test_a_form_sent_twice_acts_once_and_a_stale_one_is_refused(empty):
    for i, name in enumerate(("march", "april", "may")):
        add(empty, plain_bundle(fpr=0.005 * (i + 1)), name, "--promote")
    back, promote_april = form(empty, "Roll back to april"), form(empty, "Promote")
    for _ in range(2):
        assert empty.http.post("/ui/models", data=back).status_code == 303
    assert empty.score({"x": 0})["model"] == promote_april["model"]
    assert "The rate in force is 0.5% of ordinary rows" in text(empty, "/ui/models")
    empty.cli("models", "shadow", "march")
    stop = form(empty, "Stop shadow")
    empty.cli("models", "shadow", "may")
    assert empty.http.post("/ui/models", data=stop).status_code == 409
    assert empty.http.post("/ui/models", data={"action": "rollback"}).is_client_error
    assert re.search(r"shadow .* may", empty.cli("models", "list"))


def test_a_model_with_an_alert_rate_is_set_and_watched_in_it(empty):
    add(empty, PER_MERCHANT, "live", "--promote")
    for i, score in enumerate([5, 5, *[0] * 49]):
        empty.score({"x": score, "y": 0}, f"m{i}")
    empty.http.post("/labels", json={"merchant_id": "m0", "label": "fraud"})
    empty.settle()
    assert empty.metric("alert_rate") == empty.metric("promised_alert_rate") == 0.02
    assert empty.metric("judged_alert_rate") == 0
    expected = "0% to 2% 2% promised in 30 days 0 of 50 honest merchants in 1 day, and 1 not judged"
    for address in ("/ui/monitoring", "/ui/threshold"):
        assert expected in text(empty, address)
    assert "Apply 3%" in empty.http.get("/ui/threshold?alert_percent=3").text
    assert "at most 20%" in empty.http.get("/ui/threshold?alert_percent=30").text
    seen = re.search(r'name="seen" value="(\d+)"', empty.http.get("/ui/threshold").text)[1]
    for percent, status in ((20, 303), (20, 303), (5, 409)):
        answer = empty.http.post("/ui/threshold", data={"alert_percent": percent, "seen": seen})
        assert answer.status_code == status
    assert empty.metric("promised_flag_rate") == pytest.approx(0.01)


def test_drifted_scores_get_a_warning_and_no_page_needs_a_glossary(empty):
    add(empty, plain_bundle(), "model", "--promote")
    items = [{"merchant_id": f"m{i}", "features": {"x": 1.5, "y": 0}} for i in range(500)]
    empty.http.post("/score/batch", json={"items": items}).raise_for_status()
    empty.settle()
    assert "differ greatly from those in training" in text(empty, "/ui/monitoring")
    for address in PAGES:
        assert not re.search("PSI|imputed|reference rows", text(empty, address))


def test_precision_counts_the_models_episodes_and_is_the_same_in_every_period(connection):
    worker = Worker(connection, plain_bundle())
    policy, act = worker.policy, {"actor": "ana"}

    def alert_on(merchant_id, age, verdict):
        at = end_of(days_ago(age))
        worker.score([Request(merchant_id, {"x": 4}, days_ago(age))], at)
        alert = policy.open_by_hand(connection, merchant_id, at=at, **act)
        policy.judge(connection, {alert.id: None}, verdict, at=at + timedelta(hours=1), **act)

    alert_on("fraud", 9, "fraud")
    worker.score([Request("fraud", {"x": 5}, days_ago(8))], end_of(days_ago(8)))
    alert_on("honest", 6, "legitimate")
    by_hand = policy.open_by_hand(connection, "reported", at=now(), **act)
    policy.judge(connection, {by_hand.id: None}, "fraud", at=now(), **act)
    policy.open_by_hand(connection, "waiting", at=now(), **act)
    week, month = (overview(connection, worker.settings, None, days) for days in (7, 30))
    assert (month.recent.fraud, month.recent.legitimate, month.total.backlog) == (1, 1, 1)
    assert weekly_precision(week, days_ago(6)) == weekly_precision(month, days_ago(6)) == 0.5
    assert weekly_precision(month, days_ago(7)) is None
