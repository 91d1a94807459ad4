"""What a fraud lead should know about a new model."""

from periscore.inference.manifest import Estimate, Validation
from periscore.wording import percent
from periscore_training.data.dataset import Schema
from periscore_training.data.measured import is_measured
from periscore_training.data.months import MONTH_DAYS, Months
from periscore_training.data.profile import leaking_gaps, leaks
from periscore_training.data.split import FOLDS, MIN_MERCHANTS, Split

# With fewer calibration cases past the threshold, the real rate may be off by half or more.
MIN_PAST_THRESHOLD = 10
UNSURE_RATE = 1.8


def precision_to_expect(
    recall: Estimate | None, split: Split, fpr: float, hidden_fraud: float
) -> Estimate | None:
    """Precision if fraud is as common as the table's labels, and `--hidden-fraud`, say."""
    if recall is None:
        return None
    fraud = split.fraud_share + hidden_fraud * (1 - split.fraud_share)
    return Estimate(**{name: r * fraud / (r * fraud + fpr * (1 - fraud)) for name, r in recall})


def leak_warnings(schema: Schema, split: Split) -> list[str]:
    classes = (schema.features, split.ordinary, split.every_fraud)
    signs = leaking_gaps(*classes) | dict.fromkeys(
        leaks(*classes), "alone separates fraud from the rest"
    )
    return [
        f"Suspected leak: {name!r} {sign}. If it is known only after the outcome, train again and "
        "--ignore it."
        for name, sign in signs.items()
    ]


def merchant_promise_warnings(split: Split) -> list[str]:
    found, rate, months = [], split.promise.rate, Months(split.calibration)
    if len(months) * rate < MIN_PAST_THRESHOLD:
        found.append(
            f"Too few merchants to promise an alert rate of {percent(rate)}: {len(months):,} "
            f"merchant-months were held out, and that takes {MIN_PAST_THRESHOLD / rate:,.0f}."
        )
    if months.days != MONTH_DAYS:
        found.append(f"The alert rate is extrapolated from {months.days} days of rows.")
    return found


def row_promise_warnings(split: Split, checked: Validation) -> list[str]:
    fpr, rows = split.promise.rate, len(split.calibration)
    if rows * fpr < MIN_PAST_THRESHOLD:
        return [
            f"Too few rows to promise a false-positive rate of {fpr:g}: {rows:,} were held "
            f"out for calibration, and that takes {MIN_PAST_THRESHOLD / fpr:,.0f}."
        ]
    if checked.fpr and checked.fpr.high > UNSURE_RATE * max(checked.fpr.value, fpr):
        return [
            f"The real false-positive rate may be as high as {percent(checked.fpr.high, 2)}, because "
            "a few merchants or heavily weighted rows decide the threshold. More merchants would "
            "steady it."
        ]
    return []


def warnings_for(schema: Schema, split: Split, checked: Validation) -> list[str]:
    found = leak_warnings(schema, split)
    if split.promise.per_merchant:
        found += merchant_promise_warnings(split)
    else:
        found += row_promise_warnings(split, checked)
    if (merchants := split.calibration.merchants) < min(len(split.calibration), MIN_MERCHANTS):
        found.append(f"Calibration rests on {merchants} merchants, too few to speak for others.")
    if not len(split.frauds):
        found.append(
            "No row is labelled as fraud, so the model only measures how unusual a row is."
        )
    elif split.frauds.merchants < FOLDS:
        found.append(
            f"Fraud is confirmed at fewer than {FOLDS} merchants, too few to learn much from."
        )
    if guessed := split.every_fraud[split.every_fraud.listed]:
        found.append(
            f"Only the day of the catch is known for {guessed.merchants:,} merchants. Training took "
            f"{len(guessed):,} of their rows for fraud, so the expected recall runs high."
        )
    if is_measured(schema.features) and not schema.recipe:
        found.append(
            "The table no longer says how `periscore features` made it, so the service cannot feed "
            "this model from transactions. Name the original table with --recipe-from."
        )
    return found
