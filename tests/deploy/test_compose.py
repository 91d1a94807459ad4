"""The Dockerfile and the compose file, followed step by step where there is no Docker engine."""

import json
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import ExitStack
from pathlib import Path

import httpx
import pytest

from periscore.settings import Settings
from tests.deploy.conftest import ROOT
from tests.support.rows import FRAUD
from tests.support.servers import Postgres, eventually, find_program, free_port
from tests.support.service import sign_in

# What only an image needs: a system user and system packages.
IMAGE_ONLY = ("useradd", "apt-get", "mkdir /data")
NOBODY = {"user": "nobody"} if os.geteuid() == 0 else {}


@pytest.fixture(scope="module")
def services(tool):
    text = tool("docker-compose", "--profile", "monitoring", "config", "--format", "json")
    return json.loads(text)["services"]


def test_only_web_ports_are_published_and_only_on_loopback(services):
    ports = {
        (name, port["host_ip"]) for name, own in services.items() for port in own.get("ports", [])
    }
    assert ports == {(name, "127.0.0.1") for name in ("service", "prometheus", "grafana")}
    for own in services.values():
        mounted = [
            Path(v["source"])
            for v in own["volumes"]
            if v["type"] == "bind" and v["target"] != "/model"
        ]
        assert all(path.exists() for path in mounted)


def test_every_setting_reaches_the_service(services):
    fixed = {"database_url", "redis_url", "data_dir", "api_key"}
    wanted = {f"PERISCORE_{name.upper()}" for name in Settings.model_fields.keys() - fixed}
    assert set(services["service"]["environment"]) >= wanted | {"FORWARDED_ALLOW_IPS"}


@pytest.mark.parametrize(("bundle_folder", "within"), [("", ""), ("next-model", ".")])
def test_the_bundle_is_a_folder_that_the_daemon_never_makes(
    tool, monkeypatch, bundle_folder, within
):
    monkeypatch.setenv("PERISCORE_BUNDLE", bundle_folder)
    seed = json.loads(tool("docker-compose", "config", "--format", "json"))["services"]["seed"]
    (mount,) = (volume for volume in seed["volumes"] if volume["target"] == "/model")
    assert (mount["type"], Path(mount["source"])) == ("bind", ROOT / bundle_folder)
    assert mount["bind"] in ({}, {"create_host_path": False})
    assert seed["command"][-1] == within


class Machine:
    """A folder that stands for the containers' file systems, and free ports for their network."""

    def __init__(self, root, postgres):
        self.root, self.port, redis = root, free_port(), free_port()
        self.renames = {
            r"(?<![\w/])/(app|opt/venv|secrets|data|model)\b": rf"{root}/\1",
            "postgres:5432": f"127.0.0.1:{postgres.port}",
            "redis:6379": f"127.0.0.1:{redis}",
            r"(?<=port=)5432": str(postgres.port),
            r"(?<=--port )6379": f"{redis} --bind 127.0.0.1",
            r"(?<=-p )6379": str(redis),
            r"(^|(?<=127.0.0.1:))8000\b": str(self.port),
            "0.0.0.0": "127.0.0.1",
            r"\$\$": "$",
        }
        tools = Path(find_program("initdb")).parent
        self.environment = {
            "PATH": f"{root}/opt/venv/bin:{os.environ['PATH']}:{tools}",
            "HOME": str(root / "data"),
        }

    def local(self, text):
        for pattern, replacement in self.renames.items():
            text = re.sub(pattern, replacement, text)
        return text

    def build(self, python):
        """The base stage, which is all of the serving image, from only the files that it copies."""
        app = self.root / "app"
        app.mkdir()
        stage = (ROOT / "Dockerfile").read_text().split("\nFROM ")[0]
        for instruction, _, rest in (line.partition(" ") for line in stage.splitlines()):
            if instruction == "ENV":
                pairs = dict(pair.split("=") for pair in self.local(rest).split())
                self.environment = pairs | self.environment
            elif instruction == "COPY":
                *sources, target = rest.split()
                for source in (ROOT / source for source in sources):
                    (shutil.copytree if source.is_dir() else shutil.copy)(source, app / target)
            elif instruction == "RUN" and not rest.startswith(IMAGE_ONLY):
                command = self.local(rest).replace("python -m venv", f"{python} -m venv")
                subprocess.run(
                    command,
                    shell=True,
                    cwd=app,
                    env=os.environ | {"PATH": self.environment["PATH"]},
                    check=True,
                )
        for name in ("data", "secrets"):
            (self.root / name).mkdir()
            shutil.chown(self.root / name, NOBODY.get("user", os.geteuid()))

    def start(self, service, command=None, **extra):
        own = {
            name: self.local(value)
            for name, value in service.get("environment", {}).items()
            if value
        }
        command = [self.local(part) for part in command or service["command"]]
        return subprocess.Popen(
            command, env=self.environment | own | extra, cwd=self.root / "app", **NOBODY
        )

    def healthy(self, service):
        kind, *command = service["healthcheck"]["test"]
        return (
            self.start(service, ["sh", "-c", *command] if kind == "CMD-SHELL" else command).wait()
            == 0
        )


def python_for_anyone(root):
    """This Python or, if it lives where another user cannot go, a copy."""
    home = Path(sys.base_prefix)
    if not NOBODY or all(folder.stat().st_mode & 1 for folder in (home, *home.parents)):
        return sys.executable, {}
    unneeded = shutil.ignore_patterns("site-packages", "test", "*.a")
    shutil.copytree(home, root / "python", symlinks=True, ignore=unneeded)
    libraries = {"LD_LIBRARY_PATH": str(root / "python/lib")}
    return root / "python/bin" / f"python{sysconfig.get_python_version()}", libraries


@pytest.mark.slow
@pytest.mark.usefixtures("postgres", "redis_server")
def test_the_stack_comes_up_as_an_unprivileged_user_without_torch(services, bundle, model):
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        root.chmod(0o755)
        postgres = stack.enter_context(Postgres("fsync=off"))
        machine = Machine(root, postgres)
        python, libraries = python_for_anyone(root)
        machine.environment |= libraries
        machine.build(python)
        assert not list(root.glob("opt/venv/lib/*/site-packages/torch"))
        shutil.copytree(bundle, root / "model/model")

        def run_in_background(name):
            process = stack.enter_context(machine.start(services[name]))
            stack.callback(process.terminate)
            eventually(lambda: machine.healthy(services[name]), 60)

        assert machine.start(services["secrets"]).wait() == 0
        login = (root / "secrets/login").read_text()
        postgres.demand_password((root / "secrets/postgres_password").read_text(), user="periscore")
        assert machine.healthy(services["postgres"])
        run_in_background("redis")
        # Each `up` runs the one-off jobs again.
        assert [machine.start(services[name]).wait() for name in ("seed", "secrets", "seed")] == [
            0,
            0,
            0,
        ]
        assert (root / "secrets/login").read_text() == login
        run_in_background("service")

        password, key, _ = (line.split()[-1] for line in login.splitlines())
        http = stack.enter_context(
            httpx.Client(base_url=f"http://127.0.0.1:{machine.port}", trust_env=False, timeout=30)
        )
        body = {"merchant_id": "m-17", "features": FRAUD}
        answer = http.post("/score", json=body, headers={"authorization": f"Bearer {key}"}).json()
        assert (answer["flagged"], answer["model"], answer["degraded"]) == (True, model.id, [])
        scraper = {"authorization": "Bearer " + (root / "secrets/metrics_key").read_text().strip()}
        assert [
            http.get(route, headers=scraper).status_code for route in ("/metrics", "/alerts")
        ] == [200, 403]
        sign_in(http, "admin", password)
        assert "m-17" in http.get("/").text
        assert http.get("/static/theme.css").is_success
