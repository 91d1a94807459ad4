import numpy as np
import pytest

from periscore.inference.manifest import Feature
from periscore.inference.model import Model
from periscore.inference.reasons import effects, explain, explain_many, with_text
from periscore.inference.recipe import Recipe
from tests.support.bundles import linear_bundle
from tests.support.rows import CAUSES, FRAUD, merchants


def numbers(*names, **fields):
    return [Feature(name=name, kind="number", typical=1.0, **fields) for name in names]


def texts(model, row):
    return [reason["text"] for reason in model.score(row, reasons=True)["reasons"]]


def test_an_effect_is_what_the_value_adds_to_the_score():
    model = Model(linear_bundle(numbers("a", "b", "c", "d"), {"a": 1, "b": -1, "c": 2, "d": 5}))
    row = np.array([3, 4, 1.5, np.nan], np.float32)
    assert effects(model, row).tolist() == [2, -3, 1, 0]


def test_the_strongest_causes_are_found_among_hundreds_of_odd_values():
    rng = np.random.default_rng(0)
    features = numbers(*(f"x{i}" for i in range(300)), usual_range=(0, 2))
    weights, values = rng.normal(size=300), rng.normal(1, 3, 300)
    names = [feature.name for feature in features]
    model = Model(linear_bundle(features, dict(zip(names, weights, strict=True))))
    reasons = model.score(dict(zip(names, values, strict=True)), reasons=True)["reasons"]
    strongest = np.argsort(weights * (1 - values))[:5]
    assert [reason["feature"] for reason in reasons] == [names[i] for i in strongest]


def test_a_rare_category_of_many_is_a_reason():
    codes = [f"c{i}" for i in range(60)]
    trade = Feature(name="trade", kind="category", categories=codes, typical="c0")
    others = numbers(*(f"x{i}" for i in range(20)), usual_range=(0, 2))
    model = Model(linear_bundle([trade, *others], {f.name: 0.1 for f in [trade, *others]}))
    row = {"trade": "c55", **{feature.name: 30 for feature in others}}
    assert texts(model, row)[0] == "Trade: c55; usually c0."


def test_many_rows_get_the_reasons_that_each_gets_alone(model):
    rows = [model.columns.bind(row)[0] for row in merchants(60, 20).to_dicts()]
    assert explain_many(model, rows) == [explain(model, row) for row in rows]
    assert explain_many(model, []) == []


def test_a_users_column_is_told_by_its_description_or_its_name():
    features = [*numbers("cb", description="chargebacks this week."), *numbers("avg_basket")]
    model = Model(linear_bundle(features, {"cb": 1, "avg_basket": 1e-4}))
    assert texts(model, {"cb": 7, "avg_basket": 12345.6}) == [
        "Chargebacks this week: 7; usually 1.",
        "Avg basket: 12,346; usually 1.",
    ]


def test_a_users_description_wins_over_that_of_a_measure_with_the_same_name():
    features = numbers("volume_1d", "volume_7d", description="Parcels sent")
    model = Model(linear_bundle(features, {"volume_1d": 1, "volume_7d": 1}))
    assert texts(model, {"volume_1d": 7, "volume_7d": 3}) == [
        "Parcels sent: 7; usually 1.",
        "Parcels sent: 3; usually 1.",
    ]


def test_reasons_about_one_measure_are_merged_and_told_in_its_words():
    row = {"txn_count_1h": 412, "txn_count_24h": 301, "tips": 501}
    model = Model(linear_bundle(numbers(*row), dict.fromkeys(row, 0.01)))
    count, tips = model.score(row, reasons=True)["reasons"]
    assert (count["feature"], count["value"], tips["feature"]) == ("txn_count_1h", 412, "tips")
    assert count["effect"] == pytest.approx(4.11 + 3)
    assert count["text"].startswith("412 transactions in the last hour")


def test_money_is_told_in_the_currency_of_the_models_recipe():
    recipe = Recipe(version=1, rates={"EUR": 1.0, "USD": 0.9})
    model = Model(linear_bundle(numbers("volume_24h"), {"volume_24h": 1e-3}, recipe=recipe))
    assert "EUR" in texts(model, {"volume_24h": 48_200})[0]


def test_reasons_that_were_stored_without_a_sentence_gain_one(model):
    reasons = model.score(FRAUD, reasons=True)["reasons"]
    stored = [{key: reason[key] for key in reason.keys() - {"text"}} for reason in reasons]
    assert {reason["feature"] for reason in reasons[:3]} == set(CAUSES)
    assert with_text(model, stored, {}) == with_text(model, reasons, FRAUD) == reasons


def test_a_frame_gets_sentences_for_its_flagged_rows(model):
    frame = merchants(20, 3)
    for row, scored in zip(
        frame.to_dicts(), model.score(frame, reasons=True).to_dicts(), strict=True
    ):
        assert scored["reasons"] == (" ".join(texts(model, row)) if scored["flagged"] else None)
