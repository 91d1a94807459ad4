"""What a model promises of its false alerts: a share of rows, or of merchants in 30 days."""

from dataclasses import dataclass

import numpy as np

from periscore.errors import PeriscoreError
from periscore_training.data.dataset import Rows, Schema
from periscore_training.options import DEFAULT_ALERT_RATE, DEFAULT_FPR, Options

MIN_DAYS = 7


@dataclass(frozen=True)
class Promise:
    rate: float = DEFAULT_FPR
    per_merchant: bool = False


def obstacle(schema: Schema, rows: Rows) -> str | None:
    """What the table lacks to tell how many merchants are alerted in 30 days."""
    if not schema.roles.id:
        return "a column of merchant ids. Name it with --id"
    if not rows.dated:
        return "a column of dates or times. Name it with --time"
    if rows.sampled:
        return "all of a merchant's rows, and these are a weighted sample. Use --fpr"
    if np.ptp(np.floor(rows.day)) + 1 < MIN_DAYS:
        return f"rows from {MIN_DAYS} days or more. Use --fpr"
    return None


def choose_promise(options: Options, schema: Schema, rows: Rows) -> Promise:
    if options.fpr:
        return Promise(options.fpr)
    if not options.alert_rate and not schema.live:
        return Promise()
    if lacking := obstacle(schema, rows):
        subject = "--alert-rate" if options.alert_rate else "A --live table's promise per merchant"
        raise PeriscoreError(f"{subject} needs {lacking}.")
    return Promise(options.alert_rate or DEFAULT_ALERT_RATE, per_merchant=True)
