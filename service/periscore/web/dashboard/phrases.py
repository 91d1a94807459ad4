"""Scores, names and validation errors in an analyst's words."""

import math
import re

from markupsafe import Markup

from periscore.features.catalogue import WINDOWED
from periscore.features.descriptions import describe
from periscore.inference.manifest import Feature, Manifest
from periscore.rules.rule import Condition
from periscore.web.api.problems import Problem

COMMON = 0.2
RAREST = 1e-6


def odds(p_value: float, manifest: Manifest | None = None) -> str:
    """Nothing is called rarer than the model's ordinary examples can show."""
    rows = manifest.validation.calibration_rows if manifest else round(1 / RAREST)
    if p_value * (rows + 1) < 1:
        return f"rarer than 1 in {rows:,}"
    return "common" if p_value > COMMON else f"1 in {float(f'{1 / p_value:.2g}'):,.0f}"


def rank(score: float, p_value: float, manifest: Manifest) -> str:
    if score > manifest.extrapolated_above or not p_value:
        examples = manifest.validation.calibration_rows
        return f"Higher than all {examples:,} ordinary examples that the model was checked on"
    digits = max(math.ceil(-math.log10(p_value)) - 2, 0)
    share = math.floor((1 - p_value) * 10 ** (digits + 2)) / 10**digits
    return f"Higher than {share:.{digits}f}% of ordinary merchants"


def definition(feature: Feature) -> str:
    return feature.description or describe(feature.name) or ""


def subject(condition: Condition) -> str | None:
    """What a rule compares, where a measure's definition fits into a sentence."""
    feature, words = WINDOWED.get(condition.feature), describe(condition.feature)
    if not words or (feature and feature.form != "value"):
        return None
    words = words.removesuffix(".").replace(", in the last", " in the last")
    return words[0].lower() + words[1:]


def limit(condition: Condition) -> str:
    """The value that a rule compares with. A share is a percentage."""
    if isinstance(condition.value, str):
        return condition.value
    feature = WINDOWED.get(condition.feature)
    if feature and feature.measure.unit == "percent" and feature.form == "value":
        return f"{condition.value * 100:,.10g}%"
    return f"{condition.value:,.12g}"


def breakable(name: str) -> Markup:
    """A long feature name may wrap after an underscore."""
    return Markup("_<wbr>").join(name.split("_"))


def complaint(problem: Problem) -> str:
    """A validator says "since: Input should be a valid date, input is too short"."""
    if not problem.errors:
        return problem.detail
    field, message = problem.errors[0]["field"], problem.errors[0]["message"]
    name = field.partition(".")[0].replace("_", " ").capitalize()
    if "match pattern" in message:
        return f"“{name}” is not in the form that this page gave it."
    if message == "Field required":
        return f"“{name}” is needed."
    message = re.sub(r"^\w+ (should [^,]*).*", r"\1", message)
    return f"“{name}” {message.rstrip('.')}."
