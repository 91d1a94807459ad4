import operator
from datetime import timedelta

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from periscore.clock import now
from periscore.errors import FieldError
from periscore.features.catalogue import FEATURES
from periscore.inference.manifest import Feature
from periscore.inference.rows import Columns
from periscore.labels import audits
from periscore.merchants import store as merchants
from periscore.rules import preview
from periscore.rules.matching import Matcher
from periscore.rules.rule import Draft, Rule, check
from periscore.rules.starters import starters
from periscore.transactions.whole_merchants import Sample
from tests.support.rows import record
from tests.support.stories import POLICY, Story

MODEL = [
    Feature(name="rate", kind="number", typical=0.0),
    Feature(name="mcc", kind="category", typical="5812", categories=["5812"]),
]
COMPARE = {">": "gt", ">=": "ge", "<": "lt", "<=": "le", "==": "eq", "!=": "ne"}
numbers = st.sampled_from([0.015, 0.1, 3.0])


def draft(*conditions):
    when = [dict(zip(("feature", "op", "value"), c, strict=True)) for c in conditions]
    return Draft(name="r", when=when, then="alert")


def met(conditions, rows):
    columns = Columns(MODEL)
    rule = Rule(id=7, created_at=now(), created_by="admin", **dict(draft(*conditions)))
    bound, others = zip(*(columns.bind(row, {"unread"}) for row in rows), strict=True)
    return [
        list(ids) == [7]
        for ids in Matcher([rule], columns).match(columns.stack(bound), bound, others)
    ]


@given(
    st.sampled_from(["rate", "unread"]),
    st.sampled_from(list(COMPARE)),
    numbers,
    st.lists(numbers | st.none(), min_size=1),
)
def test_numbers_compare_as_written_and_a_missing_one_meets_nothing(name, op, limit, values):
    compare = getattr(operator, COMPARE[op])
    expected = [value is not None and compare(value, limit) for value in values]
    assert met([(name, op, limit)], [{name: value} for value in values]) == expected


def test_all_conditions_must_hold_and_unseen_categories_stay_apart():
    rows = [{"rate": 1, "mcc": mcc} for mcc in (7995, "7994", None)] + [{"rate": 0, "mcc": "7995"}]
    assert met([("rate", ">", "0.5"), ("mcc", "==", 7995)], rows) == [True, False, False, False]
    assert met([("mcc", "!=", "7995")], rows) == [False, True, False, False]


@pytest.mark.parametrize(
    ("condition", "complaint"),
    [
        (("rte", ">", 1), "when.0.feature: .* Did you mean 'rate'"),
        (("mcc", ">", 1), "when.0.op"),
        (("mcc", "==", ""), "when.0.value"),
        (("rate", ">", "1,5"), "when.0.value: must be a number"),
    ],
)
def test_a_rule_that_could_never_be_met_is_refused(condition, complaint):
    with pytest.raises(FieldError, match=complaint):
        check(draft(condition), MODEL)


@pytest.mark.parametrize("value", [None, float("nan"), 1e39, "x" * 257])
def test_a_value_is_a_number_or_a_short_text(value):
    with pytest.raises(ValueError, match="must be a number, or a category's name"):
        draft(("rate", ">", value))


def test_starters_name_only_features_that_exist():
    assert starters(MODEL) == []
    assert len(starters(MODEL, FEATURES)) == 4


def test_a_preview_weights_the_sample_up_and_tells_what_became_of_the_merchants(connection):
    high, low = ({"features": {"rate": rate, "mcc": "5812"}} for rate in (0.5, 0.1))
    yesterday, long_ago = now() - timedelta(1), now() - timedelta(40)
    flags = [record("bad", **high), record("bad", yesterday, **high), record("low", **low)]
    POLICY.receive(connection, [*flags, record("old", long_ago, **high), record("gappy")])
    Story(connection, "bad").judge(400, "fraud")
    audits.add(connection, [record("unflagged", flagged=False, chance=0.05, **high)])
    rule = check(draft(("rate", ">", 0.2), ("mcc", "==", 5812)), MODEL)
    shown = preview.summarise(connection, rule, preview.from_decisions(connection, rule))
    assert (shown.merchants, shown.merchant_days, shown.fraud, shown.not_alerted) == (21, 22, 1, 20)
    assert (shown.found, shown.examples, shown.exact) == (2, ["bad", "unflagged"], False)


def test_a_preview_of_transactions_prefers_declared_attributes(connection):
    rows = {"merchant_id": ["a", "a", "b", "c"], "time": [now()] * 4, "mcc": ["1"] * 4}
    sample = Sample(pl.DataFrame(rows | {"rate": [1.0, 1.0, 1.0, np.nan]}), 3, 6)
    merchants.describe(connection, "b", attributes={"mcc": 2})
    rule = check(draft(("rate", "!=", 0), ("mcc", "==", "1")), MODEL)
    shown = preview.summarise(connection, rule, preview.from_ledger(connection, rule, sample))
    assert (shown.examples, shown.merchants, shown.merchant_days) == (["a"], 2, 2)
