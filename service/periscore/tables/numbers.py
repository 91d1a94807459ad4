"""Respelling numbers such as `1.234,50`, `$1,234.50` and `(12)` as plain ones."""

from dataclasses import dataclass
from typing import Literal

import polars as pl

from periscore.errors import PeriscoreError
from periscore.inference.frames import NUMBER_WORDS, refuse

Mark = Literal[".", ","]

CURRENCY = r"\p{Currency_Symbol}"
PATTERNS: dict[Mark, str] = {
    # Groups of two are the Indian lakh and crore.
    ".": r"^[+-]?(\d+|[1-9]\d{0,2}(([ ,']\d{3})+|(,\d\d)+,\d{3}))?(\.\d*)?([eE][+-]?\d+)?$",
    ",": r"^[+-]?(\d+|[1-9]\d{0,2}([ .']\d{3})+)?(,\d+)?([eE][+-]?\d+)?$",
}


@dataclass(frozen=True)
class Spelling:
    """How one column writes its numbers. `mark` is None if the file does not tell."""

    mark: Mark | None
    currency: str

    def respell(self, cells: pl.Series) -> pl.Series:
        """Cells that are not numbers stay as they are, for whoever reads the column to judge."""
        if self.mark == "." and has_only_plain_numbers(cells):
            return cells
        text = tidy(cells, self.currency)
        fits = text.str.contains(PATTERNS[self.mark or "."]) & text.str.contains(r"\d")
        if self.mark is None:
            reason = "may have a decimal point or a decimal comma. Say which with --decimal."
            refuse(cells, text.str.contains(r"^[+-]?[\d ']*\d[.,][\d.,]*$"), reason)
        elif self.mark == ",":
            reason = "has a decimal point, where this column has decimal commas."
            refuse(cells, ~fits & text.cast(pl.Float64, strict=False).is_finite(), reason)
        plain = text.str.replace_all("[ .']" if self.mark == "," else "[ ,']", "")
        return plain.str.replace(",", ".", literal=True).zip_with(fits.fill_null(False), cells)


def has_only_plain_numbers(cells: pl.Series) -> bool:
    """Cells without a digit do not count."""
    numbers = cells.cast(pl.Float64, strict=False)
    if numbers.null_count() == cells.null_count():
        return True
    return not cells.filter(numbers.is_null()).str.contains(r"\d").any()


def tidy(cells: pl.Series, currency: str) -> pl.Series:
    text = cells.str.normalize("NFKC").str.replace_many({"\u2212": "-", "\u2019": "'"})
    if currency:
        text = text.str.replace(rf"\s*[{currency}]\s*", "")
    return text.str.strip_chars().str.replace(r"^\((.+)\)$|^([\d., ]+)-$", "-${1}${2}")


def spellings(
    sample: pl.DataFrame, separator: str | None, given: Mark | None
) -> dict[str, Spelling]:
    """The spelling of each text column that holds numbers, or may do so further down.

    A column that could be read either way, such as one of `1.234`, follows the file's others.
    """
    marks: dict[str, set[Mark]] = {}
    currencies = {}
    for cells in sample.select(pl.col(pl.String)):
        distinct = cells.drop_nulls().unique(maintain_order=True)
        currency = distinct.str.extract(f"({CURRENCY})").drop_nulls().head(1).str.join()[0]
        text = tidy(distinct, currency)
        text = text.filter(~text.str.to_lowercase().is_in(list(NUMBER_WORDS)))
        fitting = {mark: int(text.str.contains(form).sum()) for mark, form in PATTERNS.items()}
        if 2 * (most := max(fitting.values())) >= len(text):
            marks[cells.name] = {mark for mark, count in fitting.items() if count == most}
            currencies[cells.name] = currency
    evidence = {mark for own in marks.values() if len(own) == 1 for mark in own}
    if given and evidence == {"," if given == "." else "."}:
        raise PeriscoreError(f"does not use {given!r} as its decimal mark, as --decimal says")
    usual: Mark | None = given or (min(evidence) if len(evidence) == 1 else None)
    if usual is None and separator != ";" and "," not in evidence:
        usual = "."
    return {
        name: Spelling(min(own) if len(own) == 1 else usual, currencies[name])
        for name, own in marks.items()
    }
