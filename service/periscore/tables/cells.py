"""Reading id and yes-or-no columns."""

from collections.abc import Mapping

import polars as pl

from periscore.inference.frames import NUMBER_WORDS, refuse, to_categories
from periscore.inference.values import MAX_TEXT

YES_OR_NO = {
    **dict.fromkeys(["1", "true", "t", "yes", "y"], True),
    **dict.fromkeys(["0", "false", "f", "no", "n"], False),
}
LABELS = {**YES_OR_NO, "fraud": True, "legitimate": False, "unsure": False}


def to_words(cells: pl.Series) -> pl.Series:
    return to_categories(cells).str.to_lowercase()


def to_flags(cells: pl.Series, meanings: Mapping[str, bool], reason: str) -> pl.Series:
    """Each cell's meaning, or null where it is missing."""
    words = to_words(cells)
    known = {**dict.fromkeys(NUMBER_WORDS), **meanings}
    refuse(cells, ~words.is_in(list(known)), reason)
    return words.replace_strict(known, default=None, return_dtype=pl.Boolean)


def to_labels(cells: pl.Series) -> pl.Series:
    """True for confirmed fraud. An empty label is unconfirmed, like 0."""
    reason = "is not a label. Use 1, yes or true for fraud, and 0, no, false or nothing otherwise."
    return to_flags(cells, LABELS, reason).fill_null(False)


def to_ids(cells: pl.Series) -> pl.Series:
    """Ids as text, with their leading zeros. Only an empty id is missing: `NA` may be a merchant."""
    if cells.dtype.is_integer():
        return cells.cast(pl.String)
    if cells.dtype.is_float():
        return to_categories(cells)
    text = cells.cast(pl.String).str.strip_chars()
    refuse(cells, text.str.len_chars() > MAX_TEXT, f"is longer than an id's {MAX_TEXT} characters.")
    return text.str.replace(r"^(-?\d+)\.0$", "${1}").replace("", None)


def to_merchants(cells: pl.Series) -> pl.Series:
    ids = to_ids(cells)
    refuse(cells, ids.is_null(), "names no merchant.")
    return ids
