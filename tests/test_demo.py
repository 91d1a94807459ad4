import json
import os
import re
import signal
import subprocess
from functools import partial

import httpx
import pytest

from tests.support.servers import eventually, free_port
from tests.support.service import PERISCORE, cli, environment, sign_in

pytestmark = pytest.mark.slow


def test_the_demos_attack_reaches_the_queue_and_the_payout_check(program, tmp_path):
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
        httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=60) as http,
    ):
        try:
            eventually(lambda: "Simulating" in output.read_text() or demo.poll() is not None, 900)
            banner = output.read_text()
            attacked = re.search(r"card testing at (\S+)", banner)[1]
            sign_in(http, *re.search(r"Login +(\S+) / (\S+)", banner).groups())
            eventually(
                lambda: f">{attacked}<" in http.get("/", params={"search": attacked}).text, 90
            )
            curl = re.search("curl .*", banner)[0]
            answer = json.loads(
                subprocess.check_output(curl, shell=True, env=os.environ | {"NO_PROXY": "*"})
            )
            assert (answer["merchant_id"], answer["standing"]) == (attacked, "review")
            assert "Demo: simulated data" in http.get("/").text
            assert http.get("/alerts", params={"status": "fraud"}).json()["items"]
            assert http.get("/ui/monitoring").is_success
        finally:
            demo.send_signal(signal.SIGINT)
    assert not list(tmp_path.glob("periscore-*"))


def test_with_no_bundle_an_empty_registry_is_seeded_with_a_marked_demo_model(tmp_path, monkeypatch):
    """Smaller than the real one, which the test above trains."""
    from periscore.cli.demo import model as demo_model
    from tests.support.models import QUICK

    monkeypatch.setattr(demo_model, "TRAINING_MERCHANTS", 80)
    monkeypatch.setattr(demo_model, "train_bundle", partial(demo_model.train_bundle, preset=QUICK))
    cli("seed", tmp_path / "absent", data_dir=tmp_path)
    assert re.search(r"live .*auto \(simulated data\)", cli("models", "list", data_dir=tmp_path))
