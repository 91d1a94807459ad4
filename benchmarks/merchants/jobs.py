"""Each job trains one detector by a protocol, and gives its figures in percent."""

from dataclasses import dataclass, field

import polars as pl

import periscore_training
from benchmarks.merchants.attacks import attacked, flagged_on_the_day
from benchmarks.merchants.peer import peer_scores
from benchmarks.merchants.protocols import real_accounts, simulated
from periscore.features.frauds import FraudList
from periscore.tables.reader import Table
from periscore_training.evaluation.outcomes import MERCHANT, moments
from periscore_training.options import DEFAULT_ALERT_RATE

EVERYWHERE = ("real", "simulated", "extended")


@dataclass(frozen=True)
class Job:
    """With no `options`, the peer. `labels` are true, none, or only the day of the catch."""

    table: str
    options: dict | None = field(default_factory=dict)
    labels: str = "true"
    sources: tuple[str, ...] = EVERYWHERE


JOBS = {
    "auto": Job("live"),
    "auto, daily rows": Job("daily"),
    "auto, only the day of the catch": Job("live", labels="catch", sources=EVERYWHERE[1:]),
    "auto, no labels": Job("live", labels="none"),
    "peer, first release's features": Job("released", None),
    "peer, daily rows": Job("daily", None),
    "peer, live rows": Job("live", None),
    "pia-wal": Job("live", {"model": "pia-wal"}),
    "imad": Job("live", {"model": "imad"}, labels="none"),
    "pia-wal, paper preset": Job(
        "live", {"model": "pia-wal", "preset": "paper"}, sources=("real",)
    ),
}


def training_rows(job, trial, source):
    rows = trial.train
    if job.labels == "none":
        return rows.drop("label")
    if job.labels == "true":
        return rows
    listed = source.frauds().join(rows.filter(label=1), MERCHANT, "semi").select(MERCHANT, "date")
    return FraudList(Table(listed)).labelled(rows.drop("label"), rows["time"].dt.date())


def alerted_by_group(trial, flagged):
    """Honest merchants alerted in a calendar month, at the model's own threshold."""
    month = (moments(trial.test) - pl.duration(microseconds=1)).dt.truncate("1mo")
    size = pl.col("volume").mean().over(MERCHANT)
    months = (
        trial.test.select(MERCHANT, "merchant_age_days", "volume_30d", flagged, month=month)
        .join(trial.starts, MERCHANT, "anti")
        .group_by(MERCHANT, "month")
        .agg(pl.col("flagged").any(), age=pl.min("merchant_age_days"), volume=pl.max("volume_30d"))
        .with_columns(size=size)
    )
    groups = {
        "all": True,
        "new": pl.col("age") < 30,
        "smallest quarter": pl.col("size") <= pl.col("size").quantile(0.25),
        "largest quarter": pl.col("size") >= pl.col("size").quantile(0.75),
    }
    return {name: 100 * months.filter(own)["flagged"].mean() for name, own in groups.items()}


def by_kind(trial, scores, source):
    kinds = trial.outcomes(scores).join(source.frauds(), MERCHANT).group_by("kind")
    found = kinds.agg(pl.col("caught", "stopped").mean() * 100).sort("kind")
    return {kind: {"caught": caught, "stopped": stopped} for kind, caught, stopped in found.rows()}


def run(job, source, seed):
    protocol = real_accounts if source.name == "real" else simulated
    trial = protocol(source.table(job.table), source.transactions(), seed)
    found = {}
    if job.options is None:
        scores = peer_scores(trial, seed)
        if job.table == "live" and trial.monthly:
            flagged = pl.Series("flagged", scores > trial.threshold(scores, DEFAULT_ALERT_RATE))
            found["alerted"] = alerted_by_group(trial, flagged)
    else:
        model = periscore_training.train(
            training_rows(job, trial, source), seed=seed, **job.options
        )
        scored = model.score(trial.test)
        scores = scored["score"].to_numpy()
        if not job.options:
            found["alerted"] = alerted_by_group(trial, scored["flagged"])
            if source.name != "real":
                rows = attacked(source, job.table)
                found["attacks"] = flagged_on_the_day(rows, model.score(rows)["flagged"])
    if source.name != "real":
        found["kinds"] = by_kind(trial, scores, source)
    return found | trial.result(scores)
