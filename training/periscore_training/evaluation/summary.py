"""The few lines with which `periscore train` ends."""

from collections import defaultdict

from periscore.inference.bundle import Bundle
from periscore.inference.manifest import Manifest
from periscore.inference.scorer import threshold
from periscore.wording import count, percent
from periscore_training.evaluation.estimates import in_hours, in_percent

MAX_NAMES = 8


def merchant_lines(manifest: Manifest) -> list[str]:
    checked, lines = manifest.validation, []
    if checked.caught:
        lines.append(
            f"Expected to catch {in_percent(checked.caught)} of fraudulent merchants, judging by "
            f"{checked.fraudulent_merchants:,} labelled ones"
        )
    if checked.hours_to_alert:
        lines.append(
            f"Median time from a fraud's first row to its alert: {in_hours(checked.hours_to_alert)}"
        )
    if checked.honest_alerted:
        promise = f", promised {percent(manifest.alert_rate)}" if manifest.alert_rate else ""
        lines.append(
            f"Honest merchants alerted in 30 days: {in_percent(checked.honest_alerted, 1)}{promise}"
        )
    return lines


def row_lines(manifest: Manifest) -> list[str]:
    checked = manifest.validation
    lines = [
        f"Threshold: a score of {threshold(manifest.fpr):.2f} flags {percent(manifest.fpr)} of "
        f"ordinary rows, calibrated on {checked.calibration_rows:,} held-out rows",
        f"Expected recall: {in_percent(checked.recall)}" + " of fraud rows" * bool(checked.recall),
        f"Expected precision: {in_percent(checked.precision, 1)}"
        + ", if fraud is as common as in this table" * bool(checked.precision),
    ]
    if not checked.honest_alerted:
        false = f"about {count(manifest.fpr * 10_000)} are false"
        if checked.precision:
            false = (
                f"{count(manifest.fpr * 10_000 / (1 - checked.precision.value))}, of which {false}"
            )
        lines.append(f"Alerts per 10,000 merchants scored once: {false}")
    return lines


def summary(bundle: Bundle) -> list[str]:
    manifest, training = bundle.manifest, bundle.manifest.training
    lines = [
        f"Model {bundle.id} ({training.model}, {training.preset} preset, on {training.device}): "
        f"{len(manifest.features)} features, {training.rows:,} rows, {training.frauds:,} labelled fraud",
        *merchant_lines(manifest),
        *row_lines(manifest),
    ]
    lines.append(
        f"Validated with up to {percent(manifest.max_missing_share, 0)} of a row's features missing"
    )
    by_reason = defaultdict(list)
    for name, reason in training.left_out.items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        more = f" and {len(names) - MAX_NAMES} more" if names[MAX_NAMES:] else ""
        lines.append(f"Left out {', '.join(names[:MAX_NAMES])}{more}: {reason}")
    return lines + [f"Warning: {warning}" for warning in training.warnings]
