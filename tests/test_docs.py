import re
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from periscore.cli import app
from periscore.settings import Settings
from tests.support.servers import free_port
from tests.support.service import environment

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"


@pytest.mark.slow
def test_the_tutorial_leads_from_transactions_to_a_held_payout(program, tmp_path):
    program("curl", "apt-get install curl")
    blocks = re.findall(r"```sh\n(.*?)```", (DOCS / "tutorial.md").read_text(), re.S)
    dashboard = 'curl -s http://127.0.0.1:8000/ -H "Authorization: Bearer $KEY"'
    steps = ["trap 'kill $(jobs -p); wait' EXIT", *blocks, dashboard]
    script = "\n".join(steps).replace("8000", str(free_port()))
    variables = environment() | {"NO_PROXY": "*"}
    variables["PATH"] = f"{Path(sys.executable).parent}:{variables['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", script],
        cwd=tmp_path,
        env=variables,
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 0, done.stderr
    assert '"merchant_id":"new-shop","standing":"review","payouts":"allow"' in done.stdout
    assert '"payouts":"hold"' in done.stdout
    assert ">new-shop</a>" in done.stdout


def test_every_setting_and_command_is_in_the_manual():
    manual = (DOCS / "cli.md").read_text()
    names = [f"PERISCORE_{name.upper()}" for name in Settings.model_fields]
    names += [f"periscore {name}" for name in typer.main.get_command(app).commands]
    assert [name for name in names if name not in manual] == []


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def test_links_lead_somewhere():
    broken = []
    for page in (*ROOT.glob("*.md"), *DOCS.glob("*.md")):
        for name, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text()):
            target = page.parent / name if name else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {name}#{anchor}")
    assert broken == []
