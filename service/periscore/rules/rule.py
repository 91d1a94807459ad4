"""A rule, and whether a model can apply it."""

from collections.abc import Sequence
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, ConfigDict, Field, StringConstraints

from periscore.errors import FieldError, suggestion
from periscore.fields import Name, Text
from periscore.inference.manifest import Feature
from periscore.inference.values import LARGEST, category, number

Comparison = Literal[">", ">=", "<", "<=", "==", "!="]
MAX_CONDITIONS = 20


class Condition(BaseModel):
    """A missing value meets no condition."""

    model_config = ConfigDict(extra="forbid")

    feature: Name = Field(examples=["volume_7d"])
    op: Comparison
    value: Annotated[float, Field(ge=-LARGEST, le=LARGEST)] | Text = Field(examples=[20_000])

    def in_words(self) -> str:
        value = self.value if isinstance(self.value, str) else f"{self.value:,.12g}"
        return f"{self.feature} {self.op} {value}"


class Draft(BaseModel):
    """All the conditions must hold. `hold` opens an alert too."""

    model_config = ConfigDict(extra="forbid")

    name: Annotated[Name, StringConstraints(pattern=r"\S")] = Field(examples=["A large week"])
    when: list[Condition] = Field(min_length=1, max_length=MAX_CONDITIONS)
    then: Literal["alert", "hold"]

    def in_words(self) -> str:
        action = "hold payouts" if self.then == "hold" else "open an alert"
        return f"When {' and '.join(c.in_words() for c in self.when)}, {action}."


class Rule(Draft):
    id: int
    created_at: datetime
    created_by: str


def check(draft: Draft, features: Sequence[Feature]) -> Draft:
    """The draft with each value as its feature reads it. Raises if it could never be met."""
    by_name = {feature.name: feature for feature in features}
    conditions = []
    for i, condition in enumerate(draft.when):
        if (feature := by_name.get(condition.feature)) is None:
            reason = "is not a feature of the live model." + suggestion(condition.feature, by_name)
            raise FieldError(f"when.{i}.feature", reason)
        if feature.kind == "category":
            if condition.op not in ("==", "!="):
                raise FieldError(f"when.{i}.op", "must be == or != for a category")
            if (text := category(condition.value)) is None:
                raise FieldError(f"when.{i}.value", "must name a category")
            conditions.append(condition.model_copy(update={"value": text}))
            continue
        try:
            conditions.append(condition.model_copy(update={"value": number(condition.value)}))
        except ValueError:
            raise FieldError(f"when.{i}.value", "must be a number, such as 1500 or 0.015") from None
    return draft.model_copy(update={"when": conditions})


def applies(draft: Draft, features: Sequence[Feature]) -> bool:
    """A rule rests while the live model lacks one of its features."""
    try:
        check(draft, features)
    except FieldError:
        return False
    return True
