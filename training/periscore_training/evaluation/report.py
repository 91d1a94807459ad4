"""One HTML page about a model on a table. It needs no other file and no network."""

from dataclasses import replace
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from jinja2 import Environment, PackageLoader
from markupsafe import Markup
from sklearn.metrics import precision_recall_curve

from periscore import charts
from periscore.files import replacing
from periscore.inference.graph import offline_threads
from periscore.inference.reasons import effects
from periscore.inference.scorer import Scorer, Scores, threshold
from periscore.wording import count, duration, percent
from periscore_training.blanking import blanked
from periscore_training.data.dataset import Rows
from periscore_training.evaluation.assessment import Assessment
from periscore_training.evaluation.figures import counts_at
from periscore_training.evaluation.lines import comparison_lines, merchant_facts
from periscore_training.evaluation.merchants import MerchantFigures
from periscore_training.evaluation.metrics import average_precision, ranked

RATES = (0.0005, 0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.1)
ALERT_RATES = (0.005, 0.01, 0.02, 0.05, 0.1)
BLANKED_SHARES = (0.0, 0.1, 0.2, 0.35, 0.5, 0.7)
EXPLAINED_ROWS, FEATURES_SHOWN = 200, 12
BLANKED_ROWS = 50_000
STYLESHEET = files("periscore") / "web/dashboard/static/theme.css"


def precision_recall(rows: Rows, scores: Scores) -> Markup:
    points = []
    if rows.fraud.any():
        precision, recall, _ = precision_recall_curve(
            rows.fraud, ranked(scores.score), sample_weight=rows.weight
        )
        # Of the thresholds that share a recall, the last is the strictest.
        strictest = np.flatnonzero(np.diff(recall) < 0)
        shown = strictest[:: len(strictest) // 200 + 1]
        points = list(zip(recall[shown].tolist(), precision[shown].tolist(), strict=True))
    return charts.draw(
        "XY",
        {"Precision": points},
        percent,
        range=(0, 1),
        xrange=(0, 1),
        show_dots=False,
        x_value_formatter=percent,
    )


def distributions(rows: Rows, scores: Scores) -> Markup:
    edges = np.arange(-3.5, 8, 0.5)
    series = {}
    for name, own in (("Ordinary", ~rows.fraud), ("Fraud", rows.fraud)):
        if (own := own & (scores.known > 0)).any():
            counts = np.histogram(
                scores.score[own].clip(-3.4, 7.4), edges, weights=rows.weight[own]
            )[0]
            series[name] = list(
                zip((edges[1:] - 0.25).tolist(), (counts / counts.sum()).tolist(), strict=True)
            )
    return charts.draw("XY", series, percent)


def under_missing(model: Scorer, rows: Rows) -> list[dict[str, Any]]:
    """On every fraud and a sample of the other rows, weighted to stand for them all."""
    step = len(rows) // BLANKED_ROWS + 1
    rows = rows[rows.fraud | (np.random.default_rng(0).integers(step, size=len(rows)) == 0)]
    rows = replace(rows, weight=rows.weight * np.where(rows.fraud, 1, step))
    both = 0 < rows.fraud.sum() < len(rows)
    results = []
    for rate in BLANKED_SHARES:
        scores = model.scores(
            blanked(rows.values, rate, np.random.default_rng(0)), offline_threads()
        )
        ap = average_precision(rows.fraud, scores.score, rows.weight) if both else None
        results.append(
            {"rate": rate, "ap": ap, "counts": counts_at(model.manifest.fpr, rows, scores)}
        )
    return results


def important_features(model: Scorer, rows: Rows, scores: Scores) -> list[tuple[str, float]]:
    """The mean of what each feature adds to the score, over a spread of the flagged rows."""
    flagged = rows.values[scores.flagged(model.manifest.fpr)]
    if not len(flagged):
        return []
    mean = np.mean(
        [effects(model, row) for row in flagged[:: len(flagged) // EXPLAINED_ROWS + 1]], axis=0
    )
    return [
        (model.columns.names[i], float(mean[i]))
        for i in np.argsort(-mean)[:FEATURES_SHOWN]
        if mean[i] > 0
    ]


def by_alert_rate(assessment: Assessment) -> list[MerchantFigures]:
    merchants = assessment.merchants
    if not assessment.figures.merchants or not len(merchants.honest):
        return []
    return [
        merchants.figures(merchants.flagged_at(assessment.scores.score, rate))
        for rate in ALERT_RATES
    ]


def write_report(path: Path, model: Scorer, assessment: Assessment, source: str) -> None:
    rows, scores, figures = assessment.rows, assessment.scores, assessment.figures
    thresholds = [counts_at(rate, rows, scores) for rate in sorted({*RATES, model.manifest.fpr})]
    labels = [percent(counts.promised_fpr) for counts in thresholds]
    promise: dict[str, list[float | None]] = {
        "Real": [counts.fpr.value if counts.fpr else None for counts in thresholds],
        "Promised": [counts.promised_fpr for counts in thresholds],
    }
    missing = under_missing(model, rows)
    accuracy = {
        "Average precision": [row["ap"] for row in missing],
        "Recall": [row["counts"].recall and row["counts"].recall.value for row in missing],
    }
    templates = Environment(loader=PackageLoader(__package__ or "", "."), autoescape=True)
    templates.filters.update(percent=percent, count=count, duration=duration)
    html = templates.get_template("report.html").render(
        css=Markup(STYLESHEET.read_text("utf-8")),  # noqa: S704
        source=source,
        manifest=model.manifest,
        figures=figures,
        facts=merchant_facts(figures.merchants) if figures.merchants else {},
        rule_facts=merchant_facts(figures.simple_rule) if figures.simple_rule else {},
        comparison=comparison_lines(figures.comparison) if figures.comparison else [],
        alert_rates=by_alert_rate(assessment),
        thresholds=[(threshold(counts.promised_fpr), counts) for counts in thresholds],
        missing=missing,
        features=important_features(model, rows, scores),
        charts={
            "precision_recall": precision_recall(rows, scores),
            "distributions": distributions(rows, scores),
            "promise": charts.draw("Line", promise, percent, labels, x_labels_major=labels),
            "accuracy": charts.draw(
                "Line",
                accuracy,
                percent,
                list(map(percent, BLANKED_SHARES)),
                show_minor_x_labels=True,
            ),
        },
    )
    with replacing(path) as draft:
        draft.write_text(html, "utf-8")
