"""The documented daily job for a week, on Postgres and Redis with two workers, recounted."""

import re
from datetime import timedelta

import polars as pl
import pytest

import periscore
from tests.support.bundles import linear_bundle
from tests.support.service import KEY, Service, cli
from tests.support.traffic import days_ago, end_of

pytestmark = pytest.mark.slow

MERCHANTS, HISTORY, JOB_DAYS, LATE_DAY = 300, 20, 6, 4
# Seven payments in a day are flagged, and most merchants take one or two.
BUNDLE = linear_bundle(["txn_count_1d", "volume_1d"], {"txn_count_1d": 0.5}, bias=-1.0)
# The days, counted back from today, on which a merchant is busy.
BUSY = {
    "m0": range(1, 6),  # a fraud that goes on after its verdict
    "m1": [5],  # an honest merchant's good day
    "m2": [3, 2],  # never judged
    "m3": [LATE_DAY],  # a fraud that is only in the late file
    "m4": [2],  # payments that were booked to it by mistake
    "m5": [10],  # it then stops trading
}
VERDICTS = {"m0": "fraud", "m1": "legitimate", "m3": "fraud"}


def write_day(folder, age, *, mistake=True):
    rows = []
    for i in range(MERCHANTS):
        busy = age in BUSY.get(f"m{i}", ()) and (mistake or i != 4)
        count = 0 if i == 5 and age < 10 else 9 if busy else 1 + (i + age) % 2
        noon = end_of(days_ago(age)) - timedelta(hours=12)
        rows += [(f"m{i}", noon + timedelta(minutes=n), 10.0 + i) for n in range(count)]
    table = pl.DataFrame(rows, ["merchant_id", "time", "amount"], orient="row")
    table.write_csv(folder / f"{days_ago(age)}.csv")


class Job:
    """`sent` has the latest row of every merchant-day that the job has pushed."""

    def __init__(self, service, folder):
        self.service, self.files, self.table = service, folder / "files", folder / "table.parquet"
        self.files.mkdir()
        self.sent = {}

    def run(self, all_days_since=None):
        since = ["--since", all_days_since] if all_days_since else []
        cli("features", self.files, "--out", self.table, *since)
        self.push(*["--all-days"] * bool(since))
        rows = pl.read_parquet(self.table)
        rows = rows if since else rows.sort("date").group_by("merchant_id").last()
        for row in rows.iter_rows(named=True):
            self.sent[row["merchant_id"], row["date"]] = row

    def push(self, *options):
        cli("push", self.table, "--url", self.service.url, "--key", KEY, *options)

    def work_the_queue(self):
        for alert in self.service.http.get("/alerts?status=open").json()["items"]:
            if verdict := VERDICTS.get(alert["merchant_id"]):
                body = {"verdict": verdict, "version": alert["version"]}
                self.service.http.post(
                    f"/alerts/{alert['id']}/verdict", json=body
                ).raise_for_status()


def test_every_figure_equals_a_recount(stores, tmp_path):
    BUNDLE.write(tmp_path / "model")
    with Service(tmp_path, tmp_path / "model", workers=2, audit_sample=500, **stores) as service:
        job = Job(service, tmp_path)
        for age in range(HISTORY, JOB_DAYS, -1):
            write_day(job.files, age)
        for age in range(JOB_DAYS, 0, -1):
            if age != LATE_DAY:
                write_day(job.files, age)
                job.run()
                job.work_the_queue()
        write_day(job.files, LATE_DAY)
        write_day(job.files, 2, mistake=False)
        job.run(all_days_since=days_ago(LATE_DAY))
        job.work_the_queue()
        for _ in range(3):
            job.push("--all-days")
        service.stop()
        service.start()
        job.run()
        service.stop()
        service.start()

        rows = pl.DataFrame(list(job.sent.values()), infer_schema_length=None)
        rows = rows.with_columns(periscore.load(tmp_path / "model").score(rows)["flagged"])
        week, flagged = rows.filter(pl.col("date") >= days_ago(6)), rows.filter("flagged")
        assert set(flagged["merchant_id"]) == {"m0", "m1", "m2", "m3", "m5"}
        expected = {
            "merchant_days": len(week),
            "flag_rate": week["flagged"].mean(),
            "honest_merchants": MERCHANTS - 2,
            "alert_rate": 3 / (MERCHANTS - 2),
            "precision": 2 / 3,
            "recent_precision": 2 / 3,
        }
        assert {name: service.metric(name) for name in expected} == pytest.approx(expected)
        outcomes = {"true_positive": 2, "false_positive": 1, "open": 2, "unsure": 0}
        assert {name: service.metric("alerts", outcome=name) for name in outcomes} == outcomes
        assert service.metric("feature_missing_share", feature="volume_1d") == 0
        alerts = service.http.get("/alerts").json()["items"]
        hits = {a["merchant_id"]: a["hits"] for a in alerts if a["status"] != "withdrawn"}
        assert hits == dict(flagged["merchant_id"].value_counts().rows())

        def page(address):
            return " ".join(re.sub(r"<[^>]+>", " ", service.http.get(address).text).split())

        monitoring = page("/ui/monitoring")
        assert "2 true, 1 false" in monitoring
        assert f"{len(flagged)} of {len(rows):,} merchant-days" in monitoring
        assert f"Based on {len(rows):,} merchant-days" in monitoring
        assert "mean of 3 verdicts" in monitoring
        a_day = week["flagged"].sum() / JOB_DAYS, 4 / JOB_DAYS
        assert "1% 2.33 {:.1f} {:.1f} 0 of 2".format(*a_day) in page("/ui/threshold")

        service.cli("export", "--out", tmp_path / "export.parquet")
        export = pl.read_parquet(tmp_path / "export.parquet")
        assert len(export) == export["sample_weight"].sum() == len(rows)
        assert export["txn_count_1d"].sum() == rows["txn_count_1d"].sum()
        assert (export["label"] == 1).sum() == hits["m0"] + hits["m3"]
