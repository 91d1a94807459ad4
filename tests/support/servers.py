"""Throwaway Postgres and Redis servers on loopback, from the installed binaries."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
import uuid
from pathlib import Path

import psycopg
import redis


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


def eventually(check, seconds=30):
    """The first true result of `check`. The limit only stops a hang; it is no claim about speed."""
    deadline = time.monotonic() + seconds
    while not (result := check()):
        assert time.monotonic() < deadline, "it never came true"
        time.sleep(0.05)
    return result


def find_program(name):
    """Debian keeps Postgres's server programs off the path."""
    versions = sorted(Path("/usr/lib/postgresql").glob(f"*/bin/{name}"))
    return (
        shutil.which(name)
        or shutil.which(name, path="/usr/sbin")
        or (str(versions[-1]) if versions else None)
    )


def in_memory():
    """A folder in memory, if there is a roomy one: each new database is hundreds of files."""
    folder = Path("/dev/shm")
    return folder if folder.is_dir() and shutil.disk_usage(folder).free > 2**32 else None


def children(pid):
    listed = subprocess.run(["pgrep", "-P", str(pid)], capture_output=True, text=True, check=False)
    return list(map(int, listed.stdout.split()))


def certificate_in(folder):
    """The paths of a self-signed certificate for 127.0.0.1, and of its key."""
    command = "openssl req -x509 -newkey rsa:2048 -nodes -out cert -keyout key -subj /CN=localhost"
    command += " -addext subjectAltName=IP:127.0.0.1"
    subprocess.run(command.split(), cwd=folder, check=True, capture_output=True)
    return folder / "cert", folder / "key"


class Server:
    def __init__(self, scratch=None):
        self.port, self.process = free_port(), None
        self.folder = Path(tempfile.mkdtemp(prefix="periscore-test-", dir=scratch))

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        shutil.rmtree(self.folder)

    def launch(self, command, **options):
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        self.process = subprocess.Popen(command, cwd=self.folder, **quiet, **options)
        eventually(self.answers)

    def answers(self):
        with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
            return True

    def stop(self):
        if self.process.poll() is None:
            self.process.send_signal(signal.SIGINT)
            self.process.wait(30)

    def _signal_all(self, number):
        os.kill(self.process.pid, number)
        for pid in children(self.process.pid):
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)

    @contextlib.contextmanager
    def frozen(self):
        self._signal_all(signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal_all(signal.SIGCONT)

    @contextlib.contextmanager
    def stopped(self):
        self.stop()
        try:
            yield
        finally:
            self.start()


class HaProxy(Server):
    """It does not retry: a request that reaches a replica must be answered by it."""

    DEFAULTS = "defaults\n mode http\n retries 0\n" + "".join(
        f" timeout {kind} 60s\n" for kind in ("connect", "client", "server")
    )

    def __init__(self, path, configuration, **values):
        super().__init__()
        self.path, self.url = path, f"http://127.0.0.1:{self.port}"
        text = self.DEFAULTS + configuration.format(port=self.port, **values)
        (self.folder / "proxy.cfg").write_text(text)

    def start(self):
        self.launch([self.path, "-f", "proxy.cfg"])


class Postgres(Server):
    def __init__(self, *settings):
        super().__init__(in_memory() if "fsync=off" in settings else None)
        self.settings = [f"--{setting}" for setting in settings]
        # Postgres refuses to run as root.
        self.account = {"user": "nobody"} if os.geteuid() == 0 else {}
        if self.account:
            shutil.chown(self.folder, "nobody")
        create = [find_program("initdb"), "-D", "data", "-U", "test", "-A", "trust", "-N"]
        subprocess.run(
            [*create, "-E", "UTF8", "--locale=C"],
            cwd=self.folder,
            check=True,
            capture_output=True,
            **self.account,
        )

    def url(self, database="postgres"):
        return f"postgresql://test@127.0.0.1:{self.port}/{database}"

    def start(self):
        place = ["-D", "data", "-h", "127.0.0.1", "-p", str(self.port), "-k", self.folder]
        self.launch([find_program("postgres"), *place, *self.settings], **self.account)

    def answers(self):
        with contextlib.suppress(psycopg.OperationalError), psycopg.connect(self.url()):
            return True

    def demand_password(self, password, connections="host", user=None):
        """For the usual user, or for a new one with a database of its own."""
        with psycopg.connect(self.url(), autocommit=True) as connection:
            if user:
                connection.execute(f"CREATE USER {user}")
                connection.execute(f"CREATE DATABASE {user} OWNER {user}")
            connection.execute(f"ALTER USER {user or 'test'} PASSWORD '{password}'")
            rule = f"{connections} all all 127.0.0.1/32 scram-sha-256"
            (self.folder / "data/pg_hba.conf").write_text(rule)
            connection.execute("SELECT pg_reload_conf()")
        eventually(lambda: not self.answers())

    def new_database(self, options=""):
        name = f"db_{uuid.uuid4().hex}"
        with psycopg.connect(self.url(), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name} {options}")
        return self.url(name)


class Redis(Server):
    def __init__(self, *options):
        super().__init__()
        self.options, self.url = options, f"redis://127.0.0.1:{self.port}/0"

    def start(self):
        place = ["--bind", "127.0.0.1", "--port", str(self.port), "--save", ""]
        self.launch([find_program("redis-server"), *place, *self.options])

    def flush(self):
        with redis.Redis.from_url(self.url) as client:
            client.flushall()
            client.script_flush()

    def unread(self):
        """Whether a client has connected or written while the server is frozen."""
        sockets = [line.split() for line in Path("/proc/net/tcp").read_text().splitlines()[1:]]
        own = f":{self.port:04X}"
        return any(row[1].endswith(own) and int(row[4].split(":")[1], 16) for row in sockets)
