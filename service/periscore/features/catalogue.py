"""The feature columns: each measure in each of its windows and forms."""

from dataclasses import dataclass
from typing import Literal

from periscore.features.definitions import AGES, MEASURES
from periscore.features.measure import Measure
from periscore.features.windows import COMPARED, SURPRISED

Form = Literal["value", "vs_past", "surprise"]


@dataclass(frozen=True)
class Feature:
    measure: Measure
    window: str
    form: Form = "value"

    @property
    def name(self) -> str:
        suffix = "" if self.form == "value" else f"_{self.form}"
        return f"{self.measure.name}_{self.window}{suffix}"


def list_features() -> list[Feature]:
    forms: tuple[Form, ...] = ("value", "vs_past")
    features = [
        Feature(measure, window, form)
        for window in COMPARED
        for measure in MEASURES
        if measure.compared
        for form in forms
    ]
    for measure in MEASURES:
        features += [Feature(measure, window) for window in measure.windows]
        if measure.surprising:
            features += [Feature(measure, window) for window in (*SURPRISED, "usual")]
            features += [Feature(measure, window, "surprise") for window in SURPRISED]
    return features


WINDOWED = {feature.name: feature for feature in list_features()}
FEATURES = (*AGES, *WINDOWED)
