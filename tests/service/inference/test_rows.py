import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from periscore.errors import FieldError
from periscore.inference.manifest import Feature
from periscore.inference.rows import Columns

COLUMNS = Columns(
    [
        Feature(name="count", kind="number"),
        Feature(name="rate", kind="number"),
        Feature(name="mcc", kind="category", categories=["5812", "0742", "DE"]),
    ]
)
anything = st.recursive(
    st.none()
    | st.booleans()
    | st.integers(-(10**400), 10**400)
    | st.floats()
    | st.text(st.characters()),
    lambda inner: (
        st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=2), inner, max_size=2)
    ),
    max_leaves=3,
)


@pytest.mark.parametrize(
    ("sent", "code"),
    [
        (5812, 0),
        (5812.0, 0),
        ("5812", 0),
        (" 5812.0", 0),
        ("0742", 1),
        (742, 3),
        ("de", 2),
        ("new", 3),
    ],
)
def test_a_code_means_the_same_however_it_arrives(sent, code):
    assert COLUMNS.bind({"mcc": sent})[0].array[2] == code


@given(st.dictionaries(st.sampled_from(COLUMNS.names), anything))
def test_any_json_is_bound_or_refused_by_field(features):
    try:
        outcome = COLUMNS.bind(features)[0]
    except FieldError as error:
        outcome = error
    if isinstance(outcome, FieldError):
        assert outcome.field.removeprefix("features.") in features
    else:
        assert not np.isinf(outcome.array).any()
        assert all(
            math.isnan(outcome.array[i]) == (features.get(name) is None)
            for i, name in enumerate(["count", "rate"])
        )


@given(
    st.floats(width=32, allow_nan=False, allow_infinity=False),
    st.sampled_from(["DE", "rare", None]),
)
def test_stored_values_bind_to_the_same_row(number, mcc):
    row, _ = COLUMNS.bind({"count": number, "rate": None, "mcc": mcc})
    assert COLUMNS.bind_stored(COLUMNS.by_name(row)) == row


def test_a_model_with_one_feature_binds():
    assert Columns(COLUMNS.features[:1]).bind({"count": 2})[0].array.tolist() == [2]


def test_stray_spaces_around_a_name_are_dropped():
    assert COLUMNS.bind({"count ": 2})[0].array[0] == 2


@given(st.dictionaries(st.sampled_from([*COLUMNS.names, "note", "stranger"]), anything))
def test_values_in_a_named_order_bind_as_a_dict_does(features):
    def outcome(bind):
        try:
            row, ignored = bind()
        except FieldError:
            return None
        return row.values, row.texts, row.named is None or row.named.tolist(), ignored

    by_place = outcome(lambda: COLUMNS.positional([*features], {"note"})([*features.values()]))
    by_name = outcome(lambda: COLUMNS.bind(features, {"note"}))
    assert by_place == by_name


def test_a_column_named_twice_or_a_row_of_the_wrong_length_is_refused():
    with pytest.raises(FieldError, match="count: is named twice"):
        COLUMNS.positional(["count", "rate", "count "])
    with pytest.raises(FieldError, match="has 1 values for 2 columns"):
        COLUMNS.positional(["count", "rate"])([1])
