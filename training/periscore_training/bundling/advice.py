"""What a fraud lead should know about a new model."""

from collections.abc import Sequence

from periscore.inference.manifest import Estimate, Feature, Validation
from periscore_training.data.profile import leaks
from periscore_training.data.split import FOLDS, MIN_MERCHANTS, Split
from periscore_training.options import Options

# With fewer calibration rows past the threshold, the real rate may be off by half or more.
MIN_ROWS_PAST_THRESHOLD = 10
UNSURE_RATE = 1.8


def precision_to_expect(recall: Estimate | None, split: Split, options: Options) -> Estimate | None:
    """Precision if fraud is as common as the table's labels, and `--hidden-fraud`, say."""
    if recall is None:
        return None
    fraud = split.fraud_share + options.hidden_fraud * (1 - split.fraud_share)
    return Estimate(
        **{name: r * fraud / (r * fraud + options.fpr * (1 - fraud)) for name, r in recall}
    )


def warnings_for(
    features: Sequence[Feature], split: Split, options: Options, checked: Validation
) -> list[str]:
    found = [
        f"Suspected leak: {name!r} alone separates fraud from the rest. If it is known only after "
        "the outcome, train again and --ignore it."
        for name in leaks(features, split.ordinary, split.frauds)
    ]
    if (rows := len(split.calibration)) * options.fpr < MIN_ROWS_PAST_THRESHOLD:
        found.append(
            f"Too few rows to promise a false-positive rate of {options.fpr:g}: {rows:,} were held "
            f"out for calibration, and that takes {MIN_ROWS_PAST_THRESHOLD / options.fpr:,.0f}."
        )
    elif checked.fpr and checked.fpr.high > UNSURE_RATE * max(checked.fpr.value, options.fpr):
        found.append(
            f"The real false-positive rate may be as high as {checked.fpr.high:.2%}, because a few "
            "merchants or heavily weighted rows decide the threshold. More merchants would steady it."
        )
    if (merchants := split.calibration.merchants) < min(rows, MIN_MERCHANTS):
        found.append(f"Calibration rests on {merchants} merchants, too few to speak for others.")
    if not len(split.frauds):
        found.append(
            "No row is labelled as fraud, so the model only measures how unusual a row is."
        )
    elif split.frauds.merchants < FOLDS:
        found.append(
            f"Fraud is confirmed at fewer than {FOLDS} merchants, too few to learn much from."
        )
    return found
