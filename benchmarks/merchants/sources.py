"""Transactions and their feature tables, made by the commands and kept for the next run."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import polars as pl

from benchmarks.merchants.protocols import FIRST_DAY

# The first release. Its simulator and its 116 daily features are the fixed point of comparison.
RELEASE = "6ceae0c"
SCENARIO = ("--merchants", 4000, "--days", 210, "--fraud-share", 0.12)


def periscore(*arguments, release=None):
    paths = {"PYTHONPATH": f"{release}/service{os.pathsep}{release}/training"} if release else {}
    command = [sys.executable, "-m", "periscore", *map(str, arguments)]
    done = subprocess.run(
        command, env=os.environ | paths, capture_output=True, text=True, check=False
    )
    if done.returncode:
        sys.exit(done.stderr)


@dataclass(frozen=True)
class Source:
    """`name` is real, simulated (by the first release) or extended (by today's simulator)."""

    name: str
    seed: int
    data: Path
    cache: Path

    def path(self, part):
        stem = self.name if self.name == "real" else f"{self.name}-{self.seed}"
        return self.cache / f"{stem}-{part}.parquet"

    def release(self):
        folder = self.cache.resolve() / "release"
        if not folder.exists():
            root = Path(__file__).parents[2]
            archive = subprocess.check_output(["git", "archive", RELEASE], cwd=root)
            folder.mkdir()
            subprocess.run(["tar", "-x"], input=archive, cwd=folder, check=True)
        return folder

    def transactions(self):
        if self.name == "real":
            return self.data / "scam_accounts.parquet"
        if not (path := self.path("transactions")).exists():
            release = self.release() if self.name == "simulated" else None
            files = ("--out", path, "--frauds", self.path("frauds"))
            periscore("simulate", *SCENARIO, "--seed", self.seed, *files, release=release)
        return path

    def frauds(self):
        self.transactions()
        return pl.read_parquet(self.path("frauds"))

    def table(self, kind):
        """`kind` is live, daily, or released: the first release's daily features."""
        if not (path := self.path(kind)).exists():
            since = () if self.name == "real" else ("--since", FIRST_DAY.date())
            if kind == "released":
                periscore(
                    "features", self._untyped(), "--out", path, *since, release=self.release()
                )
            else:
                live = ("--live",) * (kind == "live")
                periscore("features", self.transactions(), "--out", path, *since, *live)
        return pl.read_parquet(path)

    def _untyped(self):
        """The first release knows payments and refunds, and would take the rest for payments."""
        records = pl.scan_parquet(self.transactions())
        if "type" not in records.collect_schema():
            return self.transactions()
        kept = records.filter(pl.col("type").is_in(["payment", "refund"]))
        kept.with_columns(refund=pl.col("type") == "refund").sink_parquet(self.path("untyped"))
        return self.path("untyped")
