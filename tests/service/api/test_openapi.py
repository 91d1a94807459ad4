import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.rows import FRAUD
from tests.support.service import KEY, Service

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"


@pytest.mark.slow
def test_generated_requests_find_no_500_and_no_reply_outside_the_schema(bundle, stores, tmp_path):
    with Service(tmp_path, bundle, **stores) as service:
        service.score(FRAUD)
        command = [
            Path(sys.executable).with_name("schemathesis"),
            "run",
            service.url + "/openapi.json",
        ]
        options = [
            "--checks",
            CHECKS,
            "--max-examples",
            "10",
            "--seed",
            "1",
            "--phases",
            "examples,coverage,fuzzing",
        ]
        run = subprocess.run(
            [*command, *options, "--header", f"Authorization: Bearer {KEY}"],
            cwd=tmp_path,
            capture_output=True,
            text=True,
            check=False,
        )
        assert run.returncode == 0, run.stdout
        paths = service.http.get("/openapi.json").json()["paths"].values()
        assert f"Tested: {sum(map(len, paths))}" in run.stdout
        assert service.metric("refused_total", reason="bug") == 0
