import re
import subprocess
import sys
from datetime import UTC, datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from hypothesis import given
from hypothesis import strategies as st

from periscore.features.catalogue import FEATURES, WINDOWED
from periscore.features.definitions import AGES, MEASURES
from periscore.features.descriptions import describe, evidence, measure_of
from periscore.features.sentences import sentence
from tests.service.features.histories import burst, histories, steady, table


@pytest.fixture(scope="module")
def card_testing():
    usual = steady(60, a_day=6) + steady(60, a_day=1, status="declined")[::4]
    attack = burst(62, 321, status="declined", amount=1.0) + burst(62, 91, amount=1.0)
    return table(usual + attack).row(-1, named=True)


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (
            "txn_count_1h",
            "412 payments in the last hour, 78% declined; usually under 1, and 4.2%.",
        ),
        (
            "txn_count_24h_surprise",
            "412 payments in the last 24 hours, 78% declined; usually 6, and 4.2%.",
        ),
        (
            "decline_rate_24h",
            "78% of 412 payments in the last 24 hours were declined; usually 4.2%.",
        ),
        (
            "avg_ticket_1d_vs_past",
            "The average sale that day was 1.00; 25.00 in the 30 days before.",
        ),
        ("volume_1d_vs_past", "Sales of 91.00 that day; usually 140."),
        ("max_ticket_1h", "The largest sale in the last hour was 1.00; usually at most 25.00."),
        ("small_declined_count_1h", "321 payments of at most 5 were declined in the last hour."),
        ("merchant_age_days", "It has been trading for a month or more."),
        ("typical_gap_24h", "Payments in the last 24 hours were typically 8 seconds apart."),
    ],
)
def test_a_sentence_gives_the_figure_and_the_merchant_s_own_past(card_testing, name, text):
    assert sentence(name, card_testing, {}) == text


def test_a_merchant_with_no_past_is_set_against_a_typical_one():
    row = table(burst(0, 2, amount=250_000.0)).row(0, named=True)
    text = sentence("volume_1d", row, {"volume_1d": 412.0})
    assert text == "Sales of 500,000 that day; 412 for a typical merchant."
    assert sentence("merchant_age_days", row, {}) == "A new merchant: this is its first day."


def test_money_is_in_the_currency_given(card_testing):
    assert sentence("volume_1d_vs_past", card_testing, {}, "EUR") == (
        "Sales of 91.00 EUR that day; usually 140 EUR."
    )
    assert "at most 5 EUR were" in sentence("small_declined_count_1h", card_testing, {}, "EUR")


@pytest.mark.parametrize(
    ("refunds", "word"), [(0, "payments"), (0.5, "transactions"), (None, "transactions")]
)
def test_a_count_that_may_hold_refunds_is_not_called_payments(refunds, word):
    values = {"txn_count_1h": 8, "refund_rate_24h": refunds}
    assert sentence("txn_count_1h", values, {}) == f"8 {word} in the last hour."


@pytest.mark.parametrize(
    ("since", "lead"),
    [
        ({"dispute_count_7d": 4}, "Disputes arrive while it has gone quiet"),
        ({"payout_count_24h": 1}, "It is paid out while it has gone quiet"),
        ({}, "It has gone quiet"),
    ],
)
def test_silence_is_told_with_what_makes_it_matter(since, lead):
    values = {"txn_count_7d": 0, "txn_count_usual": 3, **since}
    assert sentence("txn_count_7d", values, {}) == (
        f"{lead}: no payments in the last 7 days; usually 21."
    )


@pytest.mark.parametrize(
    ("name", "value", "start"),
    [
        ("payer_concentration_30d", 0.5, "Trade comes from few payers: 50% of the pairs"),
        ("payer_concentration_30d", 0.01, "Trade is spread over more payers: 1% of the pairs"),
        ("ticket_spread_7d", 1.0, "Small and large sales are mixed: sales in the last 7 days"),
        ("new_country_share_7d", 1.0, "A new merchant: 100% of its transactions"),
    ],
)
def test_a_figure_that_does_not_speak_for_itself_follows_its_meaning(name, value, start):
    assert sentence(name, {name: value, "merchant_age_days": 3}, {name: 0.1}).startswith(start)


def test_one_of_a_thing_is_singular():
    assert (
        sentence("dispute_count_7d", {"dispute_count_7d": 1}, {})
        == "1 dispute arrived in the last 7 days."
    )
    text = sentence("declined_count_1h", {"declined_count_1h": 1, "txn_count_1h": 1}, {})
    assert text == "1 of 1 transaction in the last hour was declined."


@given(histories)
def test_every_known_value_of_a_row_can_be_said(records):
    row = table(records).row(-1, named=True)
    for name in FEATURES:
        if row[name] is not None:
            text = sentence(name, row, {})
            assert re.fullmatch(r"[A-Z0-9][^_{}]+\.", text), (name, text)
            assert not re.search(r"\b(nan|inf|None)\b|e[-+]\d|-\d+%", text), (name, text)


@given(st.sampled_from(FEATURES), st.none() | st.floats() | st.text(max_size=2))
def test_values_that_no_transactions_could_give_raise_nothing(name, value):
    values = dict.fromkeys(FEATURES, value)
    text = sentence(name, values, values)
    assert text is None or text.endswith(".")


def test_every_feature_has_a_description_of_its_own():
    assert len({describe(name) for name in FEATURES} - {None}) == len(FEATURES)


def test_a_user_s_own_column_is_left_alone():
    assert (describe("v12"), evidence("v12"), sentence("v12", {"v12": 1}, {})) == (None,) * 3
    assert measure_of("v12") == "v12"


def test_reasons_about_one_thing_merge():
    assert measure_of("declined_count_1h") == measure_of("decline_rate_7d_surprise")
    assert measure_of("volume_1d") == measure_of("volume_30d_vs_past") != measure_of("txn_count_1d")


@pytest.mark.parametrize(
    ("name", "start"),
    [
        ("declined_count_1h", datetime(2026, 3, 30, 9, 41)),
        ("txn_count_24h_surprise", datetime(2026, 3, 29, 10, 45)),
        ("volume_1d", datetime(2026, 3, 29, 22)),
        ("volume_7d_vs_past", datetime(2026, 3, 23, 23)),
    ],
)
def test_evidence_starts_where_the_window_does(name, start):
    moment = datetime(2026, 3, 30, 10, 40, 30, tzinfo=UTC)
    assert evidence(name).start(moment, ZoneInfo("Europe/Berlin")) == start.replace(tzinfo=UTC)


def test_evidence_is_of_the_transactions_that_the_measure_counts():
    assert evidence("dispute_rate_30d").selected.types == ("dispute",)
    assert evidence("decline_rate_1h").selected.declined is True
    assert all(bool(evidence(name)) != name.endswith("_usual") for name in WINDOWED)


def test_the_docs_name_every_measure():
    docs = Path(__file__).parents[3].joinpath("docs/features.md").read_text()
    names = [*(measure.name for measure in MEASURES), *AGES]
    assert [name for name in names if f"`{name}`" not in docs] == []


@pytest.mark.slow
def test_the_words_load_without_polars():
    code = "import sys; from periscore.features import descriptions, sentences; "
    code += "sys.exit('polars' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
