import shutil

import httpx
import pytest

from tests.support.load import Load
from tests.support.rows import FRAUD
from tests.support.servers import HaProxy, Postgres, Redis, certificate_in, eventually, free_port
from tests.support.service import Service

pytestmark = pytest.mark.slow
PROXY = """
listen periscore
  bind 127.0.0.1:{port}
  stats uri /proxy
  option httpchk GET /readyz
  default-server check inter 100ms fall 1 rise 1
  timeout check 10s
  server a 127.0.0.1:{a}
  server b 127.0.0.1:{b}
"""


def sees_both(proxy):
    lines = httpx.get(proxy.url + "/proxy;csv", trust_env=False).text.splitlines()
    return sum(",UP," in line and "BACKEND" not in line for line in lines) == 2


def test_a_rolling_restart_fails_no_request_and_loses_no_alert(program, bundle, stores, tmp_path):
    path = program("haproxy", "apt-get install haproxy")
    a, b = (Service(tmp_path / name, bundle, drain_seconds=2, **stores) for name in "ab")
    with a, b, HaProxy(path, PROXY, a=a.port, b=b.port) as proxy:
        with Load(proxy.url) as load:
            for replica in (a, b):
                eventually(lambda: sees_both(proxy))
                assert replica.stop() == 0
                load.more()
                replica.start()
            load.more()
        assert not load.failures
        assert not load.degraded
        load.check_stored(a)


@pytest.mark.usefixtures("postgres", "redis_server")
def test_stores_that_demand_tls_and_passwords(program, bundle, tmp_path):
    postgres = Postgres("ssl=on", "ssl_cert_file=../cert", "ssl_key_file=../key")
    program("openssl", "apt-get install openssl")
    certificate, key = certificate_in(postgres.folder)
    if postgres.account:
        shutil.chown(key, postgres.account["user"])
    tls_port = free_port()
    files = ["--tls-cert-file", certificate, "--tls-key-file", key, "--tls-auth-clients", "no"]
    with postgres, Redis("--tls-port", str(tls_port), *files, "--requirepass", "p@ss"):
        postgres.demand_password("p@ss", "hostssl")
        database = f"postgres://test:p%40ss@127.0.0.1:{postgres.port}/postgres"
        urls = {
            "database_url": f"{database}?sslmode=verify-full&sslrootcert={certificate}",
            "redis_url": f"rediss://:p%40ss@127.0.0.1:{tls_port}/0?ssl_ca_certs={certificate}",
        }
        with Service(tmp_path, bundle, **urls) as service:
            service.score(FRAUD, "m")
            assert service.score({}, "m")["degraded"] == []
            assert service.alerts("m")[0]["hits"] == 2
            assert "p%40ss" not in service.log
