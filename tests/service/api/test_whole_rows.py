import json

from hypothesis import given
from hypothesis import strategies as st

from periscore.engine.job import id_from
from periscore.inference.manifest import Feature
from periscore.inference.rows import Columns
from periscore.web.api.whole_rows import whole_rows
from tests.support.bundles import linear_bundle
from tests.support.service import App

NAMES = [f"größe {number}" for number in range(24, 0, -1)]
COLUMNS = Columns(
    [
        *(Feature(name=name, kind="number") for name in NAMES[:-1]),
        Feature(name=NAMES[-1], kind="category", categories=["a", "7"]),
    ]
)
CELLS = st.none() | st.booleans() | st.integers(-99, 99) | st.floats(-1e9, 1e9) | st.just("7")
WHOLE = dict.fromkeys(NAMES, 1.5)


def body_of(features, **fields):
    return json.dumps(
        {"merchant_id": "m", "features": features, **fields}, ensure_ascii=False
    ).encode()


@given(st.lists(CELLS, min_size=len(NAMES), max_size=len(NAMES)))
def test_a_whole_row_is_bound_and_named_as_its_dict_is(cells):
    features, whole = dict(zip(NAMES, cells, strict=True)), whole_rows(COLUMNS)
    read = whole.decode(body_of(features))["features"]
    assert whole.bind(read) == COLUMNS.bind(features)
    assert id_from(read) == id_from(features)


def test_any_other_body_is_left_to_the_general_reader():
    whole = whole_rows(COLUMNS)
    for features in (
        dict(list(WHOLE.items())[:-1]),
        WHOLE | {"more": 1},
        dict(reversed(WHOLE.items())),
    ):
        assert whole.decode(body_of(features)) is None
    assert whole.decode(body_of(WHOLE)[:-1]) is None
    assert whole_rows(Columns([Feature(name=f'"{name}', kind="number") for name in NAMES])) is None


def test_the_order_of_names_changes_neither_an_answer_nor_a_fault(tmp_path):
    linear_bundle(NAMES, {NAMES[0]: 1.0}).write(tmp_path / "model")
    with App(tmp_path, tmp_path / "model") as app:
        for features, fields, status in (
            (WHOLE, {"request_id": "r"}, 200),
            (WHOLE | {NAMES[5]: "much"}, {}, 422),
            (WHOLE, {"as_of": 3}, 422),
            (WHOLE, {"stray": "x"}, 422),
        ):
            ordered, backwards = (
                app.http.post("/score", content=body_of(own, **fields))
                for own in (features, dict(reversed(features.items())))
            )
            assert (ordered.status_code, ordered.json()) == (status, backwards.json())
