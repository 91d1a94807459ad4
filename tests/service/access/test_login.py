import ssl

import httpx
import pytest

from tests.support.servers import HaProxy, certificate_in, eventually
from tests.support.service import Service, csrf_of, merchant, sign_in

TLS_PROXY = """
listen periscore
  bind 127.0.0.1:{port} ssl crt {pem}
  option forwardfor
  option http-server-close
  http-request set-header X-Forwarded-Proto https
  server only 127.0.0.1:{service}
"""


def test_guessing_is_throttled(app):
    app.add_user(name := merchant())
    with app.client() as guesser:
        assert [sign_in(guesser, name, "wrong").status_code for _ in range(6)] == [401] * 5 + [429]
        assert sign_in(guesser, name).status_code == 429


def test_signing_out_needs_the_token_and_ends_the_session(app):
    app.add_user(name := merchant())
    with app.client() as browser, app.client() as thief:
        sign_in(browser, name)
        thief.cookies.update(browser.cookies)
        assert browser.post("/ui/logout", data={"csrf": "guess"}).status_code == 403
        assert thief.get("/alerts").is_success
        browser.post("/ui/logout", data={"csrf": csrf_of(browser.get("/"))})
        assert "periscore_session" not in browser.cookies
        assert thief.get("/alerts").status_code == 401


def test_in_the_api_docs_a_login_alone_is_told_to_send_a_key(app):
    app.add_user(name := merchant(), "admin")
    schemas = app.http.get("/openapi.json").json()["components"]["schemas"]
    (example,) = schemas["ScoreRequest"]["examples"]
    with app.client() as browser:
        sign_in(browser, name)
        assert "API key" in browser.post("/score", json=example).json()["detail"]
    assert app.http.post("/score", json=example).is_success


@pytest.mark.slow
def test_behind_a_tls_proxy_workers_share_sessions_and_throttle_by_real_address(
    program, bundle, stores, tmp_path
):
    program("openssl", "apt-get install openssl")
    certificate, key = certificate_in(tmp_path)
    (pem := tmp_path / "both.pem").write_bytes(certificate.read_bytes() + key.read_bytes())
    haproxy = program("haproxy", "apt-get install haproxy")
    with (
        Service(tmp_path, bundle, workers=2, **stores) as service,
        HaProxy(haproxy, TLS_PROXY, pem=pem, service=service.port) as proxy,
    ):

        def visitor(address):
            trusted = ssl.create_default_context(cafile=certificate)
            transport = httpx.HTTPTransport(verify=trusted, local_address=address)
            url = f"https://127.0.0.1:{proxy.port}"
            return httpx.Client(base_url=url, transport=transport, timeout=60, trust_env=False)

        eventually(lambda: service.log.count("startup complete") == 2, 90)
        service.add_user("ana")
        with visitor("127.0.0.2") as guesser, visitor("127.0.0.3") as ana:
            statuses = [sign_in(guesser, "ana", "wrong").status_code for _ in range(6)]
            assert statuses == [401] * 5 + [429]
            assert "Secure" in sign_in(ana, "ana").headers["set-cookie"]
            assert all(ana.get("/alerts").is_success for _ in range(12))
            service.cli("users", "sign-out", "ana")
            assert {ana.get("/alerts").status_code for _ in range(12)} == {401}
