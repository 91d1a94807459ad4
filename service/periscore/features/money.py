"""Amounts: their minor units, and the rates between their currencies."""

from collections.abc import Collection

import polars as pl
from iso4217 import Currency

from periscore.errors import PeriscoreError
from periscore.features.currencies import listed, to_currencies
from periscore.features.record import LARGEST_AMOUNT
from periscore.inference.frames import refuse, to_numbers
from periscore.tables.reader import Table, TableError

MINOR_UNITS = {c.code: 10.0**c.exponent for c in Currency if c.exponent is not None}
USUAL_MINOR_UNITS = 100.0
MOST_CURRENCIES = 1000


def to_amounts(cells: pl.Series, currencies: pl.Series, *, minor_units: bool) -> pl.Series:
    """In whole units of each one's own currency."""
    amounts = to_numbers(cells).cast(pl.Float64)
    if minor_units:
        refuse(cells, amounts % 1 != 0, "is not a whole number, so it is not in --minor-units.")
        units = currencies.replace_strict(MINOR_UNITS, default=None, return_dtype=pl.Float64)
        unknown = units.is_null() & currencies.is_not_null()
        refuse(currencies, unknown, "has no minor unit in ISO 4217, which --minor-units needs.")
        amounts = amounts / units.fill_null(USUAL_MINOR_UNITS)
    refuse(cells, amounts.abs() > LARGEST_AMOUNT, "is too large for an amount.")
    return amounts


def read_rates(table: Table) -> dict[str, float]:
    currency, rate = table.require("currency"), table.require("rate")

    def convert(batch: pl.DataFrame) -> pl.DataFrame:
        codes, rates = to_currencies(batch[currency]), to_numbers(batch[rate]).cast(pl.Float64)
        refuse(batch[currency], codes.is_null(), "names no currency.")
        refuse(batch[rate], ~(rates > 0).fill_null(False), "is not a rate above zero.")
        return pl.DataFrame([codes, rates]).unique(maintain_order=True)

    found: dict[str, float] = {}
    for batch in table.map(convert, [currency, rate], [currency]):
        for code, value in batch.rows():
            if found.setdefault(code, value) != value:
                raise TableError(f"{table.name}: has two rates for {code}. Keep one.")
    return found


def rates_for(currencies: Collection[str], given: dict[str, float] | None) -> dict[str, float]:
    """The recipe's rates. A file in one currency needs none, and the service then knows only it."""
    if given is None:
        if len(currencies) > 1:
            raise PeriscoreError(
                f"has amounts in {listed(currencies)}, which cannot be added up. Give --rates, a "
                "table of currency and rate, where an amount times its rate is in one currency."
            )
        return {code: 1.0 for code in currencies if code.isascii() and code.isalpha()}
    if absent := set(currencies) - set(given):
        raise PeriscoreError(f"has amounts in {listed(absent)}, for which --rates has no rate.")
    return given
