"""An evaluation's figures in words, for the terminal and the report."""

from periscore.wording import count, percent
from periscore_training.evaluation.comparison import Comparison
from periscore_training.evaluation.estimates import in_hours, in_percent, in_points, with_interval
from periscore_training.evaluation.figures import Figures
from periscore_training.evaluation.merchants import MerchantFigures


def merchant_facts(figures: MerchantFigures) -> dict[str, str]:
    facts = {}
    if figures.caught:
        facts["Merchants caught"] = f"{in_percent(figures.caught)} of {count(figures.fraudulent)}"
    if figures.hours_to_alert:
        facts["Median time to the alert"] = in_hours(figures.hours_to_alert)
    if figures.money and figures.money_stopped is not None:
        facts["Money stopped"] = (
            f"{in_percent(figures.stopped)} of the average fraud; "
            f"{count(figures.money_stopped)} of {count(figures.money)} in all"
        )
    if figures.honest_alerted:
        period = f" in {figures.honest_days} days" if figures.honest_days else ""
        facts[f"Honest merchants alerted{period}"] = in_percent(figures.honest_alerted, 1)
    if figures.alerts_a_day:
        facts["Alerts a day"] = with_interval(figures.alerts_a_day, "{:,.1f}".format)
    return facts


def verdict(comparison: Comparison) -> str:
    gain = comparison.caught_gain
    if gain.low > 0:
        return "This model catches more"
    return (
        "This model catches fewer" if gain.high < 0 else "These merchants show no clear difference"
    )


def comparison_lines(comparison: Comparison) -> list[str]:
    ours, theirs = comparison.figures, comparison.against_figures
    lines = [
        f"Against model {comparison.against}, with both held to {percent(comparison.rate, 1)} of "
        "honest merchants alerted:",
        f"  Caught: {in_percent(ours.caught)} against {in_percent(theirs.caught)}",
        f"  Caught by this model alone: {count(comparison.only_this_caught)}; "
        f"by the other alone: {count(comparison.only_against_caught)}",
        f"  Gain in merchants caught, in points: {in_points(comparison.caught_gain)}",
    ]
    if comparison.stopped_gain:
        lines.append(f"  Gain in money stopped, in points: {in_points(comparison.stopped_gain)}")
    return [*lines, f"  {verdict(comparison)}"]


def row_lines(figures: Figures) -> list[str]:
    lines = []
    if figures.average_precision is not None:
        lines.append(
            f"Average precision {percent(figures.average_precision, 1)}, AUROC "
            f"{percent(figures.auroc, 1)}, {figures.fp_at_80_recall:,} false positives at 80% recall"
        )
    lines += [
        f"At the threshold: TP {figures.tp:,}, FP {figures.fp:,}, FN {figures.fn:,}, TN {figures.tn:,}",
        f"Recall: {in_percent(figures.recall)}",
        f"Precision: {in_percent(figures.precision, 1)}",
        f"False-positive rate: {with_interval(figures.fpr, percent)}, "
        f"promised {percent(figures.promised_fpr)}",
    ]
    if figures.unassessed:
        lines.append(f"{figures.unassessed:,} rows have no known feature, and count as not flagged")
    return lines


def indented(facts: dict[str, str]) -> list[str]:
    return [f"  {name}: {value}" for name, value in facts.items()]


def in_lines(figures: Figures) -> list[str]:
    lines = [f"Model {figures.model} on {figures.rows:,} rows, {figures.frauds:,} of them fraud"]
    if figures.merchants:
        promise = figures.promised_alert_rate
        lines.append(
            f"Merchants, at a promise of {percent(promise)} of honest ones alerted in 30 days:"
            if promise
            else "Merchants:"
        )
        lines += indented(merchant_facts(figures.merchants))
    if rule := figures.simple_rule:
        lines.append(f"The best rule on one column, {rule.rule}, with no more false alerts:")
        lines += indented(merchant_facts(rule))
    if figures.comparison:
        lines += comparison_lines(figures.comparison)
    lines += ["Rows:", *(f"  {line}" for line in row_lines(figures))]
    return lines + [f"Warning: {warning}" for warning in figures.warnings]
