"""Starting each peer from a virtual environment of its own, on loopback, with telemetry off."""

import json
import os
import subprocess
import sys
from importlib.metadata import version
from pathlib import Path

from benchmarks.serving.rig import SERVER_CORE
from benchmarks.workloads import CACHE
from tests.support.servers import Server, free_port

HERE = Path(__file__).parent.resolve()
PACKAGES = {
    "mlserver": ["mlserver==1.7.1", "httptools"],
    "fastapi": ["fastapi", "uvicorn", "httptools", "uvloop", "redis[hiredis]", "prometheus-client"],
}

# MLServer installs on no later Python.
PYTHONS = {"mlserver": os.environ.get("MLSERVER_PYTHON", "python3.12"), "fastapi": sys.executable}


def programs(name):
    folder = (CACHE / "peers" / name).resolve()
    if not (folder / "installed").exists():
        subprocess.run([PYTHONS[name], "-m", "venv", "--clear", folder], check=True)
        install = [folder / "bin/pip", "install", "--quiet"]
        subprocess.run([*install, "--upgrade", "pip"], check=True)
        subprocess.run([*install, "numpy", *PACKAGES[name]], check=True)
        # The same runtime as Periscore's. Its bound on protobuf would clash with MLServer's.
        subprocess.run(
            [*install, "--no-deps", f"onnxruntime=={version('onnxruntime')}"], check=True
        )
        (folder / "installed").touch()
    return folder / "bin"


class Peer(Server):
    path = "/score"

    def __init__(self, bundle, redis_url):
        super().__init__()
        self.bundle = bundle.resolve()
        quiet = {
            "ORT_DISABLE_TELEMETRY": "1",
            "OTEL_SDK_DISABLED": "true",
            "PYTHONDONTWRITEBYTECODE": "1",
        }
        self.environment = (
            os.environ
            | quiet
            | {"PYTHONPATH": str(HERE), "BUNDLE": str(self.bundle), "REDIS_URL": redis_url}
        )

    @property
    def url(self):
        return f"http://127.0.0.1:{self.port}{self.path}"


class Uvicorn(Peer):
    def __init__(self, app, *arguments):
        super().__init__(*arguments)
        self.app = app

    def start(self):
        command = [
            programs("fastapi") / "uvicorn",
            f"peer_apps:{self.app}",
            "--port",
            str(self.port),
        ]
        self.launch([*SERVER_CORE, *command, "--no-access-log"], env=self.environment)


class MLServer(Peer):
    path = "/v2/models/fraud/infer"

    def start(self):
        ports = {"http_port": self.port, "grpc_port": free_port(), "metrics_port": free_port()}
        server = {"host": "127.0.0.1", "parallel_workers": 0, "debug": False, **ports}
        parameters = {"uri": str(self.bundle / "model.onnx")}
        model = {
            "name": "fraud",
            "implementation": "peer_runtime.Runtime",
            "parameters": parameters,
        }
        (self.folder / "settings.json").write_text(json.dumps(server))
        (self.folder / "model-settings.json").write_text(json.dumps(model))
        self.launch(
            [*SERVER_CORE, programs("mlserver") / "mlserver", "start", "."], env=self.environment
        )
