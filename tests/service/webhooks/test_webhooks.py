import base64
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from standardwebhooks import Webhook

from periscore.webhooks import sender
from tests.support.rows import FRAUD
from tests.support.servers import eventually
from tests.support.service import App, cli

SECRET = "whsec_" + base64.b64encode(b"a secret of the test, 32 bytes..").decode()


class Receiver(ThreadingHTTPServer):
    request_queue_size = 128


@pytest.fixture
def receiver():
    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            body = self.rfile.read(int(self.headers["content-length"]))
            server.received.append(
                (self.headers["webhook-id"], Webhook(SECRET).verify(body, dict(self.headers)))
            )
            if b"hanging" in body:
                server.released.wait(60)
            self.send_response(500 if len(server.received) == 1 else 204)
            self.end_headers()

        def log_message(self, *_):
            pass

    with Receiver(("127.0.0.1", 0), Handler) as server:
        server.received, server.released = [], threading.Event()
        threading.Thread(target=server.serve_forever).start()
        yield server
        server.released.set()
        server.shutdown()


@pytest.mark.slow
def test_alerts_and_verdicts_are_sent_signed_and_retried(
    bundle, database_settings, receiver, tmp_path
):
    url = database_settings.database_url and database_settings.database_url.get_secret_value()
    hook = {"webhook_url": f"http://127.0.0.1:{receiver.server_port}", "webhook_secret": SECRET}
    with App(tmp_path, bundle, database_url=url, **hook) as service:
        for _ in range(2):
            service.score(FRAUD, "m")
        eventually(lambda: len(receiver.received) == 2)
        service.http.post("/alerts/1/verdict", json={"verdict": "fraud"})
        eventually(lambda: service.metric("webhooks", state="waiting") == 0)
    refused, retried, (_, verdict) = receiver.received
    assert refused == retried
    assert (retried[1]["type"], retried[1]["data"]["merchant_id"]) == ("alert.opened", "m")
    assert (verdict["type"], verdict["data"]["status"]) == ("alert.verdict", "fraud")


def test_nothing_is_queued_until_it_is_configured(app):
    app.score(FRAUD)
    assert app.metric("webhooks", state="waiting") == 0


@pytest.mark.slow
def test_a_receiver_that_hangs_on_one_message_gets_the_rest(
    bundle, receiver, tmp_path, monkeypatch
):
    monkeypatch.setattr(sender, "TIMEOUT_SECONDS", 600)
    hook = {"webhook_url": f"http://127.0.0.1:{receiver.server_port}", "webhook_secret": SECRET}
    with App(tmp_path, bundle, **hook) as app:
        app.score(FRAUD, "hanging")
        eventually(lambda: receiver.received)
        items = [{"merchant_id": i, "features": FRAUD} for i in range(100)]
        app.http.post("/score/batch", json={"items": items})
        assert eventually(lambda: app.metric("webhooks", state="waiting") == 1, 55)


@pytest.mark.parametrize("secret", [None, "whsec_", "whsec_not base64!", "whsec_A"])
def test_a_webhook_without_a_proper_secret_is_refused(bundle, tmp_path, secret):
    hook = {"webhook_url": "http://127.0.0.1:1", "webhook_secret": secret}
    assert "WEBHOOK_SECRET" in cli("serve", bundle, ok=False, data_dir=tmp_path, **hook)
