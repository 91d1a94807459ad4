"""The figures that `periscore evaluate` prints."""

from dataclasses import replace

import numpy as np
import polars as pl
from pydantic import BaseModel

from periscore.inference.frames import match, to_matrix
from periscore.inference.graph import offline_threads
from periscore.inference.manifest import Estimate
from periscore.inference.scorer import Scorer, Scores
from periscore.tables.reader import Table
from periscore.tables.roles import LABEL
from periscore_training.data.dataset import Rows, with_roles
from periscore_training.data.roles import find_roles, read_roles
from periscore_training.evaluation import metrics
from periscore_training.evaluation.summary import in_percent
from periscore_training.options import Options


class Counts(BaseModel):
    """What one threshold does. Counts are of rows; shares honour sampling weights."""

    promised_fpr: float
    tp: int
    fp: int
    fn: int
    tn: int
    recall: Estimate | None
    precision: Estimate | None
    fpr: Estimate | None


class Figures(Counts):
    """Those that need both classes are None without them."""

    model: str
    rows: int
    frauds: int
    unassessed: int
    average_precision: float | None
    auroc: float | None
    fp_at_80_recall: int | None
    alerted_merchants_per_30_days: float | None


def read_labelled(model: Scorer, table: Table, options: Options, *, allow_absent: bool) -> Rows:
    trained = model.manifest.training
    options = replace(
        options,
        label=options.label or table.find(trained.label_column) or LABEL,
        id=options.id or table.find(trained.id_column or ""),
        time=options.time or table.find(trained.time_column or ""),
    )
    roles = find_roles(table, options)
    with table.blamed():
        found = match(model.columns.names, table.columns, allow_absent=allow_absent)
    values, metas = zip(
        *table.map(
            lambda batch: (to_matrix(batch, model.columns, found), read_roles(table, roles, batch)),
            [*roles.columns, *found.values()],
            [roles.id],
        ),
        strict=True,
    )
    return with_roles(np.vstack(values), pl.concat(metas))


def counts_at(fpr: float, rows: Rows, scores: Scores) -> Counts:
    flagged, fraud = scores.flagged(fpr), rows.fraud

    def share(hit: metrics.Flags, among: metrics.Flags) -> Estimate | None:
        return metrics.share(hit[among], rows.merchant[among], rows.weight[among])

    tn, fp, fn, tp = np.bincount(2 * fraud + flagged, minlength=4).tolist()
    return Counts(
        promised_fpr=fpr,
        tp=tp,
        fp=fp,
        fn=fn,
        tn=tn,
        recall=share(flagged, fraud),
        precision=share(fraud, flagged),
        fpr=share(flagged, ~fraud),
    )


def measure(model: Scorer, rows: Rows) -> tuple[Figures, Scores]:
    scores = model.scores(rows.values, offline_threads())
    fraud, both = rows.fraud, 0 < rows.fraud.sum() < len(rows)
    flagged = scores.flagged(model.manifest.fpr)
    figures = Figures(
        **dict(counts_at(model.manifest.fpr, rows, scores)),
        model=model.id,
        rows=len(rows),
        frauds=int(fraud.sum()),
        unassessed=int((scores.known == 0).sum()),
        average_precision=metrics.average_precision(fraud, scores.score, rows.weight)
        if both
        else None,
        auroc=metrics.auroc(fraud, scores.score, rows.weight) if both else None,
        fp_at_80_recall=metrics.false_positives_at(0.8, fraud, scores.score) if both else None,
        alerted_merchants_per_30_days=metrics.alerted_per_month(
            flagged[~fraud], rows.merchant[~fraud], rows.day[~fraud]
        )
        if rows.dated and not fraud.all()
        else None,
    )
    return figures, scores


def in_lines(figures: Figures) -> list[str]:
    lines = [f"Model {figures.model} on {figures.rows:,} rows, {figures.frauds:,} of them fraud"]
    if figures.average_precision is not None:
        lines.append(
            f"Average precision {figures.average_precision:.1%}, AUROC {figures.auroc:.1%}, "
            f"{figures.fp_at_80_recall:,} false positives at 80% recall"
        )
    lines += [
        f"At the threshold: TP {figures.tp:,}, FP {figures.fp:,}, FN {figures.fn:,}, TN {figures.tn:,}",
        f"Recall: {in_percent(figures.recall)}",
        f"Precision: {in_percent(figures.precision, 1)}",
        f"False-positive rate: {in_percent(figures.fpr, 2)}, promised {figures.promised_fpr:.2%}",
    ]
    if (monthly := figures.alerted_merchants_per_30_days) is not None:
        lines.append(f"Ordinary merchants alerted in 30 days: {monthly:.1%}")
    if figures.unassessed:
        lines.append(f"{figures.unassessed:,} rows have no known feature, and count as not flagged")
    return lines
