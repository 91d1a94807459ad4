import json
import os
import re
import signal
import subprocess
from functools import partial

import httpx
from typer.testing import CliRunner

from periscore.cli import app
from periscore.cli.demo import model as demo_model
from tests.support.models import QUICK
from tests.support.servers import eventually, free_port
from tests.support.service import PERISCORE, cli, environment, sign_in


def test_the_demo_prints_a_login_and_a_curl_line_that_work(program, tmp_path):
    program("curl", "apt-get install curl")
    port, output = free_port(), tmp_path / "output"
    # It must not touch the stores that the environment names.
    elsewhere = environment(database_url=f"postgresql://127.0.0.1:{free_port()}/real") | {
        "TMPDIR": str(tmp_path)
    }
    command = [*PERISCORE, "demo", "--port", str(port)]
    with (
        output.open("w") as file,
        subprocess.Popen(command, stdout=file, env=elsewhere, cwd=tmp_path) as demo,
    ):
        try:
            eventually(lambda: "curl" in output.read_text() or demo.poll() is not None, 600)
            banner = output.read_text()
            curl = re.search("curl .*", banner)[0]
            answer = json.loads(
                subprocess.check_output(curl, shell=True, env=os.environ | {"NO_PROXY": "*"})
            )
            assert answer["flagged"]
            assert answer["features"]["cached"] > 100
            with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False) as http:
                sign_in(http, *re.search(r"Login +(\S+) / (\S+)", banner).groups())
                assert "Demo: simulated data" in http.get("/").text
                assert "from late labels" in http.get("/ui/monitoring").text
        finally:
            demo.send_signal(signal.SIGINT)
    assert not list(tmp_path.glob("periscore-*"))


def test_with_no_bundle_an_empty_registry_is_seeded_with_a_marked_demo_model(tmp_path, monkeypatch):
    """Smaller than the real one, which the test above trains."""
    monkeypatch.setattr(demo_model, "MERCHANTS", 150)
    monkeypatch.setattr(demo_model, "train_bundle", partial(demo_model.train_bundle, preset=QUICK))
    monkeypatch.setenv("PERISCORE_DATA_DIR", str(tmp_path))
    seeded = CliRunner().invoke(app, ["seed", str(tmp_path / "absent")], catch_exceptions=False)
    assert seeded.exit_code == 0, seeded.output
    assert re.search(r"live +auto \(simulated data\)", cli("models", "list", data_dir=tmp_path))
