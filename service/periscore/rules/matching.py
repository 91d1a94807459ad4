"""Which rules the rows of a batch meet."""

import math
import operator
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from periscore.inference.rows import Columns, Row
from periscore.inference.values import Matrix, number
from periscore.rules.rule import Condition, Rule, applies, check

COMPARE = {
    ">": operator.gt,
    ">=": operator.ge,
    "<": operator.lt,
    "<=": operator.le,
    "==": operator.eq,
    "!=": operator.ne,
}


def numbers_meet(condition: Condition, values: Matrix) -> NDArray[np.bool_]:
    """In float32, as the values are, so that a value of 0.015 is not above a limit of 0.015."""
    met: NDArray[np.bool_] = COMPARE[condition.op](values, np.float32(condition.value))
    return met & ~np.isnan(values) if condition.op == "!=" else met


def texts_meet(condition: Condition, texts: Sequence[str | None]) -> NDArray[np.bool_]:
    compare, wanted = COMPARE[condition.op], str(condition.value).lower()
    return np.array([t is not None and compare(t.lower(), wanted) for t in texts], np.bool_)


def as_number(value: object) -> float:
    try:
        return number(value)
    except ValueError:
        return math.nan


class Matcher:
    """Rules as a model's rows meet them. It is false when there are none.

    `others` are the names in the rules that the model has no column for.
    """

    def __init__(self, rules: Sequence[Rule], columns: Columns) -> None:
        self._columns = columns
        self.others = {c.feature for rule in rules for c in rule.when} - columns.index.keys()
        self._conditions = {
            rule.id: check(rule, columns.features, self.others).when
            for rule in rules
            if applies(rule, columns.features, self.others)
        }

    def __bool__(self) -> bool:
        return bool(self._conditions)

    def match(
        self, matrix: Matrix, rows: Sequence[Row], others: Sequence[Mapping[str, Any]] = ()
    ) -> list[Sequence[int]]:
        """For each row, the ids of the rules that it meets.

        `matrix` is the rows, stacked. `others` has each row's values that the model does not read.
        """

        def meet(condition: Condition, among: NDArray[np.intp]) -> NDArray[np.bool_]:
            column = self._columns.index.get(condition.feature)
            if column is None:
                sent = [others[i].get(condition.feature) if others else None for i in among]
                return numbers_meet(condition, np.array(list(map(as_number, sent)), np.float32))
            if column in self._columns.codes:
                return texts_meet(condition, [rows[i].texts.get(column) for i in among])
            return numbers_meet(condition, matrix[among, column])

        met: list[Sequence[int]] = [()] * len(rows)
        for rule_id, conditions in self._conditions.items():
            left = np.arange(len(rows))
            for condition in conditions:
                if len(left):
                    left = left[meet(condition, left)]
            for i in left:
                met[i] = (*met[i], rule_id)
        return met
