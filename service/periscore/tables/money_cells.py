"""Parting the number from the currency in cells like `$42`, `42 USD` and an API's money objects."""

import polars as pl

from periscore.inference.frames import refuse
from periscore.tables.numbers import has_only_plain_numbers

MARK = r"[\p{L}\p{Sc}]+\.?"
MARKED_NUMBER = (
    rf"^\s*(?<sign>[-+(\u2212]?)\s*(?<before>{MARK}(?: ?\p{{Sc}})?)?\s*"
    r"(?<number>[-+(\u2212]?[.,]?\d(?:[\d\s.,'\u2019]*\d)?[-)]?)"
    rf"\s*(?<after>{MARK})?\s*(?<end>[-)]?)\s*$"
)


def marks_of(column: str) -> str:
    """The name under which a batch holds the currencies that this column's cells named."""
    return f"currency in {column}"


def split_money(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The cells without their currencies, and those as written. Other cells stay as they are."""
    marks = pl.repeat(None, len(cells), dtype=pl.String, eager=True)
    if cells.dtype == pl.Struct:
        cells = cells.struct.json_encode().set(cells.is_null(), None)
    if cells.dtype != pl.String or has_only_plain_numbers(cells):
        return cells, marks
    if cells.str.starts_with("{").any():
        cells, marks = split_objects(cells)
    if not cells.str.contains(MARK).any():
        return cells, marks
    found = cells.str.normalize("NFKC").str.extract_groups(MARKED_NUMBER).struct.unnest()
    before, after = found["before"], found["after"]
    # In "$42 CAD" the code says which dollar.
    mark = after.zip_with(before.str.contains(r"\p{Sc}").fill_null(True), before)
    mark = mark.fill_null(before)
    twice = after.is_not_null() & ~(before.str.contains(r"\p{Sc}") | (after == "$"))
    refuse(cells, twice, "names two currencies.")
    numbers = found["sign"] + found["number"] + found["end"]
    return numbers.zip_with(mark.is_not_null(), cells).alias(cells.name), marks.fill_null(mark)


def split_objects(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """Mollie and PayPal call the number `value`, and Square calls it `amount`."""

    def member(name: str, other_name: str) -> pl.Series:
        text = cells.str.json_path_match(f"$.{name}")
        return text.fill_null(cells.str.json_path_match(f"$.{other_name}"))

    numbers, marks = member("value", "amount"), member("currency", "currency_code")
    return numbers.zip_with(numbers.is_not_null() | marks.is_not_null(), cells), marks
