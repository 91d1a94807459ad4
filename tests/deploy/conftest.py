import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
SOURCES = {
    "helm": "micromamba install -c conda-forge kubernetes-helm",
    "docker-compose": "micromamba install -c conda-forge docker-compose",
    "promtool": "apt-get install prometheus",
    "openssl": "apt-get install openssl",
}


@pytest.fixture(scope="session")
def tool(program):
    def run(name, *arguments, cwd=ROOT):
        command = [program(name, SOURCES[name]), *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
        assert done.returncode == 0, done.stdout + done.stderr
        return done.stdout

    return run
