import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from periscore import charts
from periscore.wording import currency_of, money, percent, plural, short


@pytest.mark.parametrize(
    ("share", "text"),
    [
        (0, "0%"),
        (0.005, "0.5%"),
        (0.12345, "12.3%"),
        (1, "100%"),
        (13.1, "1,310%"),
        (1e-8, "0.000001%"),
    ],
)
def test_a_percentage_has_no_exponent_and_no_idle_zeros(share, text):
    assert percent(share) == text


@given(st.floats(1e-12, 100))
def test_a_percentage_keeps_three_digits(share):
    assert float(percent(share)[:-1].replace(",", "")) == pytest.approx(share * 100, rel=0.0051)


def test_amounts_and_counts():
    assert [money(48_200.4), money(-0.2), money(None)] == ["48,200", "0", "unknown"]
    assert money(1234.5, "EUR", 2) == "1,234.50 EUR"
    assert [plural(1, "alert"), plural(1200, "alert")] == ["1 alert", "1,200 alerts"]
    assert [short(950), short(1500), short(2e7)] == ["950", "1.5k", "20M"]


def test_the_currency_is_the_one_whose_rate_is_one():
    assert currency_of({"USD": 0.9, "EUR": 1}) == "EUR"
    assert currency_of({"USD": 0.9}) is currency_of({"USD": 1, "PAB": 1}) is None


def test_only_bars_with_a_height_are_drawn():
    svg = charts.draw("StackedBar", {"Sales": [3, 0, 1], "Refunds": [0, 0, -2]}, str, list("abc"))
    assert re.findall("<title>(.*?)</title>", svg) == ["a: 3", "c: 1", "c: -2"]


def test_a_line_stops_at_a_day_without_a_value():
    whole, broken = (
        charts.draw("Line", {"Rate": [1, 2, middle, 2, 1]}, str, list("abcde"))
        for middle in (3, None)
    )
    assert [svg.count('class="line reactive') for svg in (whole, broken)] == [1, 2]
