"""Measuring a model on a labelled table, from end to end."""

from collections.abc import Iterable
from dataclasses import dataclass

import polars as pl

from periscore.inference.graph import offline_threads
from periscore.inference.scorer import Scorer, Scores
from periscore.tables.reader import Table
from periscore.wording import percent
from periscore_training.data.dataset import Rows
from periscore_training.data.fingerprints import trained_share
from periscore_training.data.months import MONTH_DAYS
from periscore_training.evaluation import metrics
from periscore_training.evaluation.comparison import compare
from periscore_training.evaluation.figures import Figures, counts_at
from periscore_training.evaluation.labelled import fraudulent_transactions, read_labelled
from periscore_training.evaluation.merchants import Merchants
from periscore_training.evaluation.rule import best_rule
from periscore_training.options import Options

# Below this share, the likely cause is rows that are alike by chance.
MIN_TRAINED_SHARE = 0.02


@dataclass(frozen=True)
class Assessment:
    figures: Figures
    rows: Rows
    scores: Scores
    merchants: Merchants


def training_rows_warning(model: Scorer, rows: Rows) -> list[str]:
    trained = model.manifest.training.fingerprints
    if not trained or (share := trained_share(rows, trained)) < MIN_TRAINED_SHARE:
        return []
    return [
        f"Model {model.id} was trained on about {percent(share, 0)} of these rows, which flatters "
        "it. Evaluate on later rows or other merchants."
    ]


def assess(
    model: Scorer,
    table: Table,
    *,
    options: Options | None = None,
    records: Iterable[pl.DataFrame] | None = None,
    against: Scorer | None = None,
    allow_absent: bool = False,
) -> Assessment:
    """`records` are the transactions behind the table. `options` name its columns.

    The rule and `against` are held to the share of honest merchants that `model` alerts.
    """
    options, manifest = options or Options(), model.manifest
    labelled = read_labelled(model, table, options, allow_absent=allow_absent)
    rows, warnings = labelled.rows, training_rows_warning(model, labelled.rows)
    scores = model.scores(rows.values, offline_threads())
    transactions = None if records is None else fraudulent_transactions(labelled, records)
    merchants, flagged = Merchants(labelled, transactions), scores.flagged(manifest.fpr)
    alerted = merchants.honest_alerted(flagged)
    rate, by_merchant = alerted.value if alerted else 0.0, labelled.ids.count() and not rows.sampled
    comparison = None
    if against:
        their_rows = read_labelled(against, table, options, allow_absent=allow_absent).rows
        their_scores = against.scores(their_rows.values, offline_threads())
        comparison = compare(merchants, rate, scores, against, their_scores)
        warnings += training_rows_warning(against, their_rows)
    if rows.listed.any():
        warnings.append(
            "Some labels cover all the days before a catch, innocent or not. That lowers the figures "
            "for rows, and starts the time to an alert too early."
        )
    if rows.sampled:
        warnings.append("The rows are a weighted sample, so each counts as a merchant of its own.")
    fraud, both = rows.fraud, 0 < rows.fraud.sum() < len(rows)
    figures = Figures(
        **dict(counts_at(manifest.fpr, rows, scores)),
        model=model.id,
        rows=len(rows),
        frauds=int(fraud.sum()),
        unassessed=int((scores.known == 0).sum()),
        average_precision=metrics.average_precision(fraud, scores.score, rows.weight)
        if both
        else None,
        auroc=metrics.auroc(fraud, scores.score, rows.weight) if both else None,
        fp_at_80_recall=metrics.false_positives_at(0.8, fraud, scores.score) if both else None,
        alerted_merchants_per_30_days=rate if merchants.honest.days == MONTH_DAYS else None,
        promised_alert_rate=manifest.alert_rate,
        merchants=merchants.figures(flagged) if by_merchant else None,
        simple_rule=best_rule(manifest.features, merchants, rate) if both and alerted else None,
        comparison=comparison,
        warnings=warnings,
    )
    return Assessment(figures, rows, scores, merchants)
