"""wrk against a server on loopback. The server has one core; wrk and the stores share another."""

import json
import os
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import orjson

from periscore.inference.frames import ARROW_STREAM
from tests.support.servers import Postgres, Redis, children, eventually
from tests.support.service import Service

SERVER_CORE = ["taskset", "--cpu-list", "0"]
LOAD_CORE = 1


@contextmanager
def stores():
    os.sched_setaffinity(0, {LOAD_CORE})
    with Postgres() as postgres, Redis() as redis:
        yield postgres, redis


@contextmanager
def periscore(bundle, postgres, redis, workers=1):
    """As shipped: default deadlines, a stored key, and empty stores."""
    redis.flush()
    launcher = SERVER_CORE if workers == 1 else ["taskset", "--cpu-list", "0,1"]
    settings = {"database_url": postgres.new_database(), "redis_url": redis.url}
    defaults = {"cache_timeout_seconds": None, "database_timeout_seconds": None}
    with tempfile.TemporaryDirectory() as folder:
        service = Service(folder, bundle, workers, launcher, **settings, **defaults)
        service.key = service.cli("keys", "create", "benchmark")
        started = time.monotonic()
        with service:
            service.ready_seconds = time.monotonic() - started
            eventually(lambda: service.log.count("startup complete") == workers)
            yield service


def wrk(url, bodies, connections, seconds, key="none", merchants=0):
    """Requests a second, and the median and 99th percentile in milliseconds."""
    with tempfile.NamedTemporaryFile() as file:
        is_arrow = isinstance(bodies[0], bytes)
        for body in bodies if is_arrow else map(orjson.dumps, bodies):
            file.write(b"%d\n%b" % (len(body), body))
        media_type = ARROW_STREAM if is_arrow else "application/json"
        file.flush()
        script = ["--script", Path(__file__).with_name("load.lua"), "--timeout", "20s"]
        shape = ["--threads", "1", "--connections", str(connections), "--duration", f"{seconds}s"]
        output = subprocess.check_output(
            ["wrk", *script, *shape, url, "--", file.name, key, str(merchants), media_type]
        )
    result = json.loads(output.splitlines()[-1])
    if result["errors"]:
        raise RuntimeError(f"{result['errors']} requests to {url} failed")
    return result


def memory_mib(service):
    """Resident memory of the service's processes."""
    pids = [service.process.pid, *children(service.process.pid)]
    pages = sum(int(Path(f"/proc/{pid}/statm").read_text().split()[1]) for pid in pids)
    return pages * os.sysconf("SC_PAGE_SIZE") / 2**20
