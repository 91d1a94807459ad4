"""Numbers and times as a person would say them."""

import math
from datetime import datetime

from markupsafe import Markup

from periscore.clock import now
from periscore.inference.manifest import Manifest

UNITS = (("d", 86_400), ("h", 3600), ("min", 60))
COMMON = 0.2


def percent(share: float | None, digits: int | None = None) -> str:
    if share is None:
        return "unknown"
    return f"{share * 100:.3g}%" if digits is None else f"{share:.{digits}%}"


def count(number: float) -> str:
    return f"{number:,.0f}"


def duration(seconds: float | None) -> str:
    if seconds is None:
        return "unknown"
    for unit, size in UNITS:
        if seconds >= 2 * size:
            return f"{seconds / size:.0f} {unit}"
    return f"{max(seconds, 0):.0f} s"


def age(moment: datetime) -> str:
    return duration((now() - moment).total_seconds())


def moment(time: datetime) -> str:
    return f"{time:%Y-%m-%d %H:%M} UTC"


def odds(p_value: float, manifest: Manifest) -> str:
    """Nothing is called rarer than the model's reference rows can show."""
    rows = manifest.validation.calibration_rows
    if p_value * (rows + 1) < 1:
        return f"rarer than 1 in {rows:,}"
    return "common" if p_value > COMMON else f"1 in {float(f'{1 / p_value:.2g}'):,.0f}"


def breakable(name: str) -> Markup:
    """A long feature name may wrap after an underscore."""
    return Markup("_<wbr>").join(name.split("_"))


def standing(score: float, p_value: float, manifest: Manifest) -> str:
    if score > manifest.extrapolated_above:
        return f"Higher than all {manifest.validation.calibration_rows:,} reference rows"
    digits = max(math.ceil(-math.log10(p_value)) - 2, 0)
    share = math.floor((1 - p_value) * 10 ** (digits + 2)) / 10**digits
    return f"Higher than {share:.{digits}f}% of ordinary merchants"
