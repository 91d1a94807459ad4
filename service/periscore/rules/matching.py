"""Which rules the rows of a batch meet."""

import operator
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from periscore.inference.rows import Columns, Row
from periscore.inference.values import Matrix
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


class Matcher:
    """The rules that a model's columns can apply. It is false when there are none."""

    def __init__(self, rules: Sequence[Rule], columns: Columns) -> None:
        self._columns = columns
        self._conditions = {
            rule.id: check(rule, columns.features).when
            for rule in rules
            if applies(rule, columns.features)
        }

    def __bool__(self) -> bool:
        return bool(self._conditions)

    def match(self, matrix: Matrix, rows: Sequence[Row]) -> list[Sequence[int]]:
        """For each row, the ids of the rules that it meets. `matrix` is the rows, stacked."""
        met: list[Sequence[int]] = [()] * len(rows)
        for rule_id, conditions in self._conditions.items():
            for i in self._meeting(conditions, matrix, rows):
                met[i] = (*met[i], rule_id)
        return met

    def _meeting(
        self, conditions: Sequence[Condition], matrix: Matrix, rows: Sequence[Row]
    ) -> NDArray[np.intp]:
        left = np.arange(len(rows))
        for condition in conditions:
            column = self._columns.index[condition.feature]
            if column in self._columns.codes:
                left = left[texts_meet(condition, [rows[i].texts.get(column) for i in left])]
            else:
                left = left[numbers_meet(condition, matrix[left, column])]
            if not len(left):
                break
        return left
