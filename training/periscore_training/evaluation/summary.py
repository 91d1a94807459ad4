"""The few lines with which `periscore train` ends."""

from collections import defaultdict

from periscore.inference.bundle import Bundle
from periscore.inference.manifest import Estimate
from periscore.inference.scorer import threshold

MAX_NAMES = 8


def in_percent(estimate: Estimate | None, digits: int = 0) -> str:
    if estimate is None:
        return "unknown"
    value, low, high = (f"{share:.{digits}%}" for _, share in estimate)
    return f"{value} (95% interval {low} to {high})"


def summary(bundle: Bundle) -> list[str]:
    manifest = bundle.manifest
    training, checked = manifest.training, manifest.validation
    lines = [
        f"Model {bundle.id} ({training.model}, {training.preset} preset, on {training.device}): "
        f"{len(manifest.features)} features, {training.rows:,} rows, {training.frauds:,} labelled fraud",
        f"Threshold: a score of {threshold(manifest.fpr):.2f} flags {manifest.fpr:.2%} of ordinary "
        f"rows, calibrated on {checked.calibration_rows:,} held-out rows",
        f"Expected recall: {in_percent(checked.recall)}",
        f"Expected precision: {in_percent(checked.precision, 1)}"
        + ", if fraud is as common as in this table" * bool(checked.precision),
    ]
    honest = manifest.fpr * 10_000
    alerts = (
        f"{honest / (1 - checked.precision.value):,.0f}, of which " if checked.precision else ""
    )
    lines.append(f"Alerts per 10,000 merchants scored once: {alerts}about {honest:,.0f} are false")
    if (monthly := checked.alerted_merchants_per_30_days) is not None:
        lines.append(
            f"Ordinary merchants alerted in 30 days of daily scores: {monthly * 10_000:,.0f} in 10,000"
        )
    lines.append(
        f"Validated with up to {manifest.max_missing_share:.0%} of a row's features missing"
    )
    by_reason = defaultdict(list)
    for name, reason in training.left_out.items():
        by_reason[reason].append(name)
    for reason, names in by_reason.items():
        more = f" and {len(names) - MAX_NAMES} more" if names[MAX_NAMES:] else ""
        lines.append(f"Left out {', '.join(names[:MAX_NAMES])}{more}: {reason}")
    return lines + [f"Warning: {warning}" for warning in training.warnings]
