"""A rule, and whether a model can apply it."""

from collections.abc import Collection, Sequence
from datetime import datetime
from typing import Annotated, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from periscore.errors import FieldError, suggestion
from periscore.fields import Name
from periscore.inference.manifest import Feature
from periscore.inference.values import MAX_TEXT, category, number, storable

Comparison = Literal[">", ">=", "<", "<=", "==", "!="]
MAX_CONDITIONS = 20


def number_or_text(value: object) -> float | str:
    if isinstance(value, str) and len(value) <= MAX_TEXT:
        return storable(value)
    try:
        return number(value)
    except ValueError:
        raise ValueError("must be a number, or a category's name") from None


class Condition(BaseModel):
    """A missing value meets no condition."""

    model_config = ConfigDict(extra="forbid")

    feature: Name = Field(examples=["volume_7d"])
    op: Comparison
    value: Annotated[float | str, BeforeValidator(number_or_text)] = Field(examples=[20_000])

    def in_words(self) -> str:
        value = self.value if isinstance(self.value, str) else f"{self.value:,.12g}"
        return f"{self.feature} {self.op} {value}"


class Draft(BaseModel):
    """All the conditions must hold. `hold` opens an alert too."""

    model_config = ConfigDict(extra="forbid")

    name: Name = Field(examples=["A large week"])
    when: list[Condition] = Field(min_length=1, max_length=MAX_CONDITIONS)
    then: Literal["alert", "hold"]

    def in_words(self) -> str:
        action = "hold payouts" if self.then == "hold" else "open an alert"
        return f"When {' and '.join(c.in_words() for c in self.when)}, {action}."


class Rule(Draft):
    id: int
    created_at: datetime
    created_by: str


def check(draft: Draft, features: Sequence[Feature], others: Collection[str] = ()) -> Draft:
    """The draft with each value as its feature reads it. Raises if it could never be met.

    `others` are numbers that come with each row although the model does not read them.
    """
    kinds = dict.fromkeys(others, "number") | {feature.name: feature.kind for feature in features}
    conditions = []
    for i, condition in enumerate(draft.when):
        if condition.feature not in kinds:
            reason = "is not a feature of the live model." + suggestion(condition.feature, kinds)
            raise FieldError(f"when.{i}.feature", reason)
        value: float | str | None
        if kinds[condition.feature] == "category":
            if condition.op not in ("==", "!="):
                raise FieldError(f"when.{i}.op", "must be == or != for a category")
            if (value := category(condition.value)) is None:
                raise FieldError(f"when.{i}.value", "must name a category")
        else:
            try:
                value = number(condition.value)
            except ValueError:
                raise FieldError(
                    f"when.{i}.value", "must be a number, like 1500 or 0.015"
                ) from None
        conditions.append(condition.model_copy(update={"value": value}))
    return draft.model_copy(update={"when": conditions})


def applies(draft: Draft, features: Sequence[Feature], others: Collection[str] = ()) -> bool:
    """A rule rests while one of its features is not there."""
    try:
        check(draft, features, others)
    except FieldError:
        return False
    return True
