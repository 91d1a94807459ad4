"""A rule as its form holds it: a list of features, one of comparisons and one of values."""

from collections.abc import Sequence
from contextlib import suppress
from decimal import Decimal, DecimalException
from itertools import zip_longest
from typing import Literal, NamedTuple, Self

from pydantic import BaseModel, Field

from periscore.errors import FieldError, PeriscoreError
from periscore.fields import Text
from periscore.inference.manifest import Feature
from periscore.rules.rule import MAX_CONDITIONS, Comparison, Condition, Draft, check

COMPARISONS: dict[Comparison, str] = {
    ">": "is above",
    ">=": "is at least",
    "<": "is below",
    "<=": "is at most",
    "==": "is",
    "!=": "is not",
}
PARTS = {"feature": "the feature", "op": "the comparison", "value": "the value"}


class Line(NamedTuple):
    feature: str = ""
    op: Comparison = ">"
    value: str = ""


def as_share(value: str) -> str:
    """1.5% is 0.015."""
    if value.endswith("%"):
        with suppress(DecimalException):
            return str(Decimal(value[:-1]) / 100)
    return value


class RuleForm(BaseModel):
    name: Text = ""
    feature: list[Text] = Field([], max_length=MAX_CONDITIONS)
    op: list[Comparison] = Field([], max_length=MAX_CONDITIONS)
    value: list[Text] = Field([], max_length=MAX_CONDITIONS)
    then: Literal["alert", "hold"] = "alert"
    step: Literal["edit", "more", "preview"] = "edit"

    @classmethod
    def of(cls, draft: Draft) -> Self:
        return cls(
            name=draft.name,
            feature=[condition.feature for condition in draft.when],
            op=[condition.op for condition in draft.when],
            value=[str(condition.value).removesuffix(".0") for condition in draft.when],
            then=draft.then,
        )

    @property
    def lines(self) -> list[Line]:
        """A line with neither feature nor value is not a condition."""
        typed = zip_longest(self.feature, self.op, self.value)
        lines = [Line(name or "", op or ">", (value or "").strip()) for name, op, value in typed]
        return [line for line in lines if line.feature or line.value]

    def draft(self, features: Sequence[Feature]) -> Draft:
        if not self.name.strip():
            raise PeriscoreError("Give the rule a name.")
        if not self.lines:
            raise PeriscoreError("Choose a feature and a value for at least one condition.")
        for number, line in enumerate(self.lines, start=1):
            if not (line.feature and line.value):
                raise PeriscoreError(f"Condition {number} needs both a feature and a value.")
        when = [Condition(feature=name, op=op, value=as_share(v)) for name, op, v in self.lines]
        try:
            return check(Draft(name=self.name.strip(), when=when, then=self.then), features)
        except FieldError as error:
            _, index, part = error.field.split(".")
            reason = error.reason.replace("== or !=", "“is” or “is not”").rstrip(".")
            raise PeriscoreError(
                f"In condition {int(index) + 1}, {PARTS[part]} {reason}."
            ) from None
