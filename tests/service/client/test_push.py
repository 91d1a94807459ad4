import threading
from datetime import UTC, date, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import polars as pl
import pytest

from periscore.client.connection import Service as Connection
from periscore.client.push import PushOptions, envelopes
from periscore.errors import PeriscoreError
from tests.support.rows import FRAUD, ORDINARY
from tests.support.servers import free_port
from tests.support.service import KEY, cli, merchant

pytestmark = pytest.mark.slow

TODAY = datetime.now(UTC).date()
YESTERDAY = TODAY - timedelta(days=1)


@pytest.fixture
def push(app, tmp_path):
    def run(days, *options, ok=True):
        rows = [{"merchant_id": who, "date": day, **row} for who, day, row in days]
        table = pl.DataFrame(rows)
        table.drop(*["date"] * table["date"].has_nulls()).write_csv(tmp_path / "t.csv")
        with app.listening() as url:
            return app.cli("push", tmp_path / "t.csv", "--url", url, *options, ok=ok)

    return run


def test_each_latest_day_is_sent_and_a_rerun_is_harmless(app, push):
    bad, good = merchant(), merchant()
    days = [
        (bad, YESTERDAY, FRAUD),
        (bad, date(2026, 1, 1), ORDINARY),
        (good, date(2026, 1, 1), FRAUD),
        (good, TODAY, ORDINARY),
    ]
    assert push(days, "--cache-only") == "Cached 2 rows"
    assert (app.alerts(bad), app.score({}, good)["features"]["cached"]) == ([], 9)
    assert push(days) == push(days) == "Scored 2 rows and flagged 1"
    (alert,) = app.alerts(bad)
    assert (alert["hits"], alert["last_as_of"]) == (1, f"{YESTERDAY}T23:59:59Z")
    assert push(days, "--all-days") == "Scored 4 rows and flagged 2"
    assert "401" in push(days, "--key", "wrong", ok=False)


def test_a_corrected_day_replaces_its_decision_and_withdraws_the_alert(app, push):
    who = merchant()
    for volume in (100.0, 101.0):
        push([(who, YESTERDAY, FRAUD | {"volume": volume})])
    assert [alert["hits"] for alert in app.alerts(who)] == [1]
    push([(who, YESTERDAY, ORDINARY)])
    assert app.alerts(who, status="open") == []


def test_the_last_row_of_a_merchant_that_stopped_is_scored_once(app, push):
    gone, quiet, last = merchant(), merchant(), TODAY - timedelta(days=20)
    trading = (merchant(), YESTERDAY, ORDINARY)
    assert "flagged 1" in push([trading, (gone, last, FRAUD), (quiet, last, ORDINARY)])
    app.settle()
    # The window has slid, and both rows have lost some of their past.
    assert "flagged 0" in push([trading, (gone, last, ORDINARY), (quiet, last, FRAUD)])
    assert (len(app.alerts(gone, status="open")), app.alerts(quiet)) == (1, [])


def test_a_table_without_times_is_the_same_request_on_any_day(app, push):
    who = merchant()
    for _ in range(2):
        push([(who, None, FRAUD)])
    assert [alert["hits"] for alert in app.alerts(who)] == [1]


@pytest.mark.parametrize(
    ("zone", "day", "end"),
    [
        ("Europe/Berlin", "2026-03-29", "2026-03-29T21:59:59"),
        ("America/Santiago", "2026-04-04", "2026-04-05T03:59:59"),  # 23:00 comes twice
        ("America/Santiago", "2026-09-05", "2026-09-06T03:59:59"),  # midnight is skipped
    ],
)
def test_a_day_ends_by_its_zones_clock(zone, day, end):
    rows = pl.DataFrame({"time": [datetime.fromisoformat(day)]})
    assert envelopes(rows, zone, PushOptions())["as_of"][0].isoformat() == f"{end}+00:00"


def test_a_service_that_never_answers_is_named(tmp_path):
    pl.DataFrame([{"merchant_id": "m", **ORDINARY}]).write_csv(tmp_path / "t.csv")
    url = f"http://127.0.0.1:{free_port()}"
    arguments = ("push", tmp_path / "t.csv", "--url", url, "--retries", 1)
    assert "cannot be reached" in cli(*arguments, ok=False, api_key=KEY)


def test_retries_wait_longer_each_time_and_as_long_as_they_are_told():
    replies = [(503, ""), (503, "7"), (502, ""), (200, ""), (422, "")]

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            status, seconds = replies.pop(0)
            self.send_response(status)
            self.send_header("content-type", "application/json")
            self.send_header("retry-after", seconds)
            self.end_headers()
            self.wfile.write(b'{"detail": "Told so."}')

        def log_message(self, *_):
            pass

    waits = []
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        with Connection(f"http://127.0.0.1:{server.server_port}", KEY, retries=6) as service:
            service.retrying.sleep = waits.append
            assert service.call("GET", "/") == {"detail": "Told so."}
            with pytest.raises(PeriscoreError, match=r"422\. Told so"):
                service.call("GET", "/")
        server.shutdown()
    assert waits == [0.25, 7, 1]
