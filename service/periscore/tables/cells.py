"""Reading id, word and yes-or-no columns."""

from collections.abc import Mapping

import polars as pl

from periscore.inference.frames import NUMBER_WORDS, refuse, to_categories
from periscore.inference.values import MAX_TEXT, MISSING_WORDS

YES_OR_NO = {
    **dict.fromkeys(["1", "true", "t", "yes", "y"], True),
    **dict.fromkeys(["0", "false", "f", "no", "n"], False),
}
LABELS = {**YES_OR_NO, "fraud": True, "legitimate": False, "unsure": False}
NULL_MARKERS = sorted({*MISSING_WORDS, "none", "-", "<na>", "<null>", "(null)", "[null]"})
INVISIBLE = "[\\x00\u200b\u200e\u200f\u2060\ufeff]"
SCIENTIFIC = r"^\s*-?\d([.,]\d+)?[eE]\+\d+\s*$"
# Most ids are ASCII letters, digits, dashes and underscores, and need no more than this one look.
UNUSUAL_ID = r"[^0-9A-Za-z_-]|^(?:-|[Nn][A-Za-z]{1,3})?$"
ROUNDED = (
    "is an id that a spreadsheet or a decimal number type has rounded, so different ids look "
    "alike. Export it again, with that column as text."
)


def to_words(cells: pl.Series) -> pl.Series:
    return to_categories(cells, str.lower)


def to_flags(cells: pl.Series, meanings: Mapping[str, bool], reason: str) -> pl.Series:
    """Each cell's meaning, or null where it is missing."""
    words = to_words(cells)
    known = {**dict.fromkeys(NUMBER_WORDS), **meanings}
    refuse(cells, ~words.is_in(list(known)), reason)
    return words.replace_strict(known, default=None, return_dtype=pl.Boolean)


def to_labels(cells: pl.Series) -> pl.Series:
    """True for confirmed fraud. An empty label is unconfirmed, like 0."""
    if cells.dtype == pl.Boolean or (cells.dtype.is_integer() and cells.is_in([0, 1]).all()):
        return cells.cast(pl.Boolean).fill_null(False)
    reason = "is not a label. Use 1, yes or true for fraud, and 0, no, false or nothing otherwise."
    return to_flags(cells, LABELS, reason).fill_null(False)


def to_countries(cells: pl.Series) -> pl.Series:
    """`NA` is Namibia."""
    words = to_words(cells)
    if not words.has_nulls() or cells.dtype.is_numeric():
        return words
    return words.set((cells.cast(pl.String).str.strip_chars() == "NA").fill_null(False), "na")


def to_ids(cells: pl.Series) -> pl.Series:
    """Ids as text, with their leading zeros. Null markers are missing."""
    if cells.dtype.is_integer():
        return cells.cast(pl.String)
    if cells.dtype.is_float():
        exact = 2.0 ** (53 if cells.dtype == pl.Float64 else 24)
        refuse(cells, cells.fill_nan(None).abs() >= exact, ROUNDED)
        return to_categories(cells)
    if cells.dtype.is_nested():
        refuse(cells, cells.is_not_null(), "is not an id.")
    text = cells.cast(pl.String)
    if (text.str.len_bytes() > MAX_TEXT).any():
        long = text.str.strip_chars().str.len_chars() > MAX_TEXT
        refuse(cells, long, f"is longer than an id's {MAX_TEXT} characters.")
    unusual = text.str.contains(UNUSUAL_ID).fill_null(False)
    if not unusual.any():
        return text
    refuse(cells, text.str.contains(SCIENTIFIC), ROUNDED)
    tidy = text.filter(unusual).str.normalize("NFC").str.replace_all(INVISIBLE, "")
    tidy = tidy.str.replace_all(r"\p{Zs}", " ").str.strip_chars()
    tidy = tidy.str.replace(r'^(-?\d+)\.0+$|^="(.*)"$', "${1}${2}")
    tidy = tidy.set(tidy.str.to_lowercase().is_in(NULL_MARKERS), None)
    return text.clone().scatter(unusual.arg_true(), tidy)


def to_merchants(cells: pl.Series) -> pl.Series:
    ids = to_ids(cells)
    refuse(cells, ids.is_null(), "names no merchant.")
    return ids
