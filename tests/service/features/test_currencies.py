import polars as pl
import pytest

from periscore.errors import PeriscoreError
from periscore.features.table import TableOptions, build_features
from periscore.features.transactions import Transactions
from periscore.tables.reader import Table
from tests.service.features.test_transactions import records, rows


@pytest.mark.parametrize(
    ("cell", "amount", "currency", "kind"),
    [
        ("42 USD", 42, "USD", "payment"),
        ("usd42", 42, "USD", "payment"),
        ("$1,042.50 CAD", 1042.5, "CAD", "payment"),
        ("R$ 1.042,50", 1042.5, "BRL", "payment"),
        ("-1\u202f042,50\u00a0€", 1042.5, "EUR", "refund"),
        ("(£5.00)", 5, "GBP", "refund"),
        ("EUR -5", 5, "EUR", "refund"),
        ("5,00- zł", 5, "PLN", "refund"),
        ("$42", 42, None, "payment"),
        ("1e3", 1000, None, "payment"),
        ({"value": "1.50", "currency": "EUR"}, 1.5, "EUR", "payment"),
        ('{"value": "1.50", "currency_code": "USD"}', 1.5, "USD", "payment"),
    ],
)
def test_an_amount_may_name_its_currency(cell, amount, currency, kind):
    found = records(rows(amount=[cell])).select("amount", "currency", "type")
    assert found.rows() == [(amount, currency, kind)]


@pytest.mark.parametrize(
    ("columns", "said"),
    [
        ({"amount": ["$42", "¥3,000"]}, "has amounts in \\$, ¥"),
        ({"amount": ["$42", "42 CAD"]}, "'\\$' can be several currencies"),
        ({"amount": ["1", "42k"]}, "row 2: 'k' is not a known currency"),
        ({"amount": ["USD 42 EUR"]}, "names two currencies"),
        ({"amount": ["¥42"], "currency": "USD"}, "'¥' is not USD"),
        ({"amount": ['{"total": 1}']}, "is not a number"),
        ({"card_currency": ["USD"], "bank_currency": "EUR"}, "with --currency"),
    ],
)
def test_a_doubtful_currency_is_refused(columns, said):
    with pytest.raises(PeriscoreError, match=said):
        records(rows(**columns))


@pytest.mark.parametrize(
    ("columns", "amount", "expected"),
    [
        ({"ccy": "JPY"}, "amount", "JPY"),
        ({"Transaction Currency": "JPY"}, "amount", "JPY"),
        ({"Net Currency": "EUR", "Gross Currency": "JPY"}, "Gross Credit", "JPY"),
        ({"currency": "JPY"}, "amount_usd", None),
        ({"is_foreign_currency": "no"}, "amount", None),
    ],
)
def test_the_amounts_own_currency_column_is_found(columns, amount, expected):
    assert records(rows(**{amount: [1]}, **columns), amount=amount)["currency"].item() == expected


def volume(folder, cells, rates):
    for number, cell in enumerate(cells):
        rows(amount=[cell]).write_csv(folder / f"{number}.csv")
    table = Table(sorted(folder.glob("*.csv")))
    rates = rates and Table(pl.DataFrame({"currency": [*rates], "rate": [*rates.values()]}))
    build_features(Transactions(table), folder / "out.parquet", TableOptions(rates=rates))
    return pl.read_parquet(folder / "out.parquet")["volume_1d"].item()


@pytest.mark.parametrize(
    "rates", [{"USD": 1.0, "JPY": 0.01}, {"USD": 1.0, "CAD": 0.5, "$": 1.0, "JPY": 0.01}]
)
def test_the_rates_say_what_a_shared_symbol_is(tmp_path, rates):
    assert volume(tmp_path, ["$42", "¥3,000", "8 USD"], rates) == 80


@pytest.mark.parametrize(
    ("cells", "rates", "said"),
    [
        (["€42", "£42"], None, "EUR, GBP, which cannot be added up"),
        (["42"], {"USD": 1.0}, "names no currency"),
        (["$42"], {"USD": 1.0, "CAD": 0.5}, "can be several currencies"),
    ],
)
def test_files_in_different_currencies_are_not_added_up(tmp_path, cells, rates, said):
    with pytest.raises(PeriscoreError, match=said):
        volume(tmp_path, cells, rates)
