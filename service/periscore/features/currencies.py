"""Which currency a code or a symbol stands for."""

from collections.abc import Collection
from unicodedata import category, normalize

import polars as pl
from iso4217 import Currency

from periscore.errors import PeriscoreError
from periscore.inference.frames import refuse, to_categories

CODES = {currency.code for currency in Currency}
NUMERIC_CODES = {f"{c.number:{form}}": c.code for c in Currency for form in ("d", "03d")}
SYMBOLS = {
    "€": "EUR",
    "£": "GBP",
    "₹": "INR",
    "₩": "KRW",
    "₪": "ILS",
    "₺": "TRY",
    "₽": "RUB",
    "₴": "UAH",
    "₦": "NGN",
    "₫": "VND",
    "฿": "THB",
    "₱": "PHP",
    "円": "JPY",
    "JP¥": "JPY",
    "US$": "USD",
    "CA$": "CAD",
    "A$": "AUD",
    "AU$": "AUD",
    "NZ$": "NZD",
    "HK$": "HKD",
    "S$": "SGD",
    "MX$": "MXN",
    "NT$": "TWD",
    "R$": "BRL",
    "CN¥": "CNY",
    "ZŁ": "PLN",
    "KČ": "CZK",
    "FT": "HUF",
    "RM": "MYR",
    "RP": "IDR",
    "R": "ZAR",
}
DOLLARS = {c.code for c in Currency if "Dollar" in c.currency_name or "Peso" in c.currency_name}
SHARED_SYMBOLS = {
    "$": DOLLARS,
    "C$": {"CAD", "NIO"},
    "¥": {"JPY", "CNY"},
    "KR": {"DKK", "ISK", "NOK", "SEK"},
    "RS": {"INR", "LKR", "MUR", "NPR", "PKR"},
}


def to_currencies(cells: pl.Series) -> pl.Series:
    """Codes. A symbol that several currencies share stays as it is."""

    def code_of(text: str) -> str:
        mark = normalize("NFKC", text).upper().replace(" ", "").removesuffix(".")
        return NUMERIC_CODES.get(mark) or SYMBOLS.get(mark, mark)

    return to_categories(cells, code_of)


def is_symbol(currency: str) -> bool:
    return currency in SHARED_SYMBOLS or "Sc" in map(category, currency)


def with_marks(currencies: pl.Series, marks: pl.Series) -> pl.Series:
    """Each row's currency, from its currency column and from the mark in its amount."""
    if not marks.count():
        return currencies
    marked = to_currencies(marks)
    pairs = pl.DataFrame({"currency": currencies, "mark": marked}).filter(marked.is_not_null())
    for currency, mark in pairs.unique(maintain_order=True).rows():
        if mark != currency and mark not in CODES and not is_symbol(mark):
            refuse(marks, marked == mark, "is not a known currency. Take it out of the amount.")
        meant = SHARED_SYMBOLS.get(mark, {mark})
        if currency in CODES and meant <= CODES and currency not in meant:
            differs = (marked == mark) & (currencies == currency)
            refuse(marks, differs, f"is not {currency}, which column {currencies.name!r} says.")
    return currencies.fill_null(marked)


def symbol_meanings(found: Collection[str], rated: Collection[str]) -> dict[str, str | None]:
    """A shared symbol is the one currency with a rate that it can be. Alone, it need be none."""
    meanings: dict[str, str | None] = {}
    for symbol in sorted(filter(is_symbol, set(found) - set(rated))):
        possible = SHARED_SYMBOLS.get(symbol, set()).intersection(rated)
        if len(possible) == 1:
            meanings[symbol] = possible.pop()
        elif len(found) == 1 and not rated:
            meanings[symbol] = None
        else:
            raise PeriscoreError(
                f"has amounts in {listed(found)}, and {symbol!r} can be several currencies. Write "
                f"codes such as USD in a currency column, or give `features` --rates with a rate "
                f"for {symbol!r}."
            )
    return meanings


def listed(currencies: Collection[str]) -> str:
    return ", ".join(sorted(currencies)[:30])
