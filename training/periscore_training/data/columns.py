"""Deciding what each column is: a number, a category, or something to leave out."""

import re

import numpy as np
import polars as pl

from periscore.errors import PeriscoreError
from periscore.inference.frames import CellError, parse_numbers, to_categories, to_numbers
from periscore.inference.values import LARGEST
from periscore.tables.time_spellings import looks_like_dates

# A category is named in the bundle, so it must be common enough to point at no one merchant.
MIN_MERCHANTS = 5
MAX_CATEGORIES = 100
FEW = 20
# With more different words than this, the digits in a column are names too.
MAX_STRAY_WORDS = 3
NEARLY_ALL = 0.9
LEADING_ZERO = r"^\s*0\d+\s*$"
ID_NAME = re.compile(r"(?i:(^|[\W_])(id|uuid|guid)$|^index$|^unnamed\W+\d+$)|[a-z]I[Dd]$")
CODE_NAME = re.compile(r"(?i)(^|[\W_])(mcc|code|zip|postcode|category)$")


class LeftOut(Exception):  # noqa: N818 - an outcome, not an error
    """Why a column cannot be a feature."""


def plain_numbers(cells: pl.Series) -> pl.Series | None:
    """A batch's column as numbers, or None if it must be judged as text."""
    if cells.dtype.is_float() and np.abs(cells.to_numpy()).max(initial=0) <= LARGEST:
        # Without gaps or huge values there is nothing to convert, which a wide table feels.
        return cells
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return to_numbers(cells)
    if cells.dtype != pl.String or parse_numbers(cells.head(100))[1].any():
        return None
    if cells.str.contains(LEADING_ZERO).any() or parse_numbers(cells)[1].any():
        return None
    return to_numbers(cells)


def check_numbers(numbers: pl.Series) -> bool:
    """Whether the numbers are really codes. Raises `LeftOut` if they are ids."""
    known = numbers.drop_nulls()
    if known.is_empty() or not (known == known.round()).all():
        return False
    named = bool(ID_NAME.search(numbers.name))
    distinct = known.n_unique()
    if named and distinct > FEW:
        raise LeftOut("it is named like an id")
    if distinct == len(known) > 2 * FEW:
        dense = known.max() - known.min() < 2 * len(known)  # type: ignore[operator]
        if dense or known.is_sorted() or known.is_sorted(descending=True):
            raise LeftOut("it numbers the rows, like an id")
    return named or bool(CODE_NAME.search(numbers.name))


def check_text(cells: pl.Series) -> None:
    """Raises `LeftOut` for dates and ids, and an error for numbers with a word among them."""
    if cells.dtype.is_temporal() or (cells.dtype == pl.String and looks_like_dates(cells)):
        raise LeftOut("it holds dates or times")
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object):
        raise LeftOut("it holds neither numbers nor categories")
    distinct = cells.n_unique()
    if ID_NAME.search(cells.name) and distinct > FEW:
        raise LeftOut("it is named like an id")
    if cells.dtype == pl.String and not (
        CODE_NAME.search(cells.name) or ID_NAME.search(cells.name)
    ):
        numbers, stray = parse_numbers(cells)
        share = numbers.count() / max(numbers.count() + stray.sum(), 1)
        few_words = cells.filter(stray).n_unique() <= MAX_STRAY_WORDS
        many_numbers = numbers.n_unique() > FEW
        codes = cells.str.contains(LEADING_ZERO).any()
        if stray.any() and not codes and (share >= NEARLY_ALL or (few_words and many_numbers)):
            reason = (
                "is not a number, in a column of numbers. Empty the cell, or use --categorical."
            )
            raise CellError(cells, stray, reason)
    if distinct > max(len(cells) / 2, FEW):
        raise LeftOut("nearly every row has its own value, like an id")


def common_categories(texts: pl.Series, merchants: pl.Series) -> list[str]:
    """The categories that enough merchants share, commonest first. Letter case is no difference."""
    counted = (
        pl.DataFrame({"text": texts, "merchant": merchants})
        .drop_nulls()
        .group_by(key=pl.col("text").str.to_lowercase())
        .agg(pl.col("text").mode().min(), pl.col("merchant").n_unique())
        .filter(pl.col("merchant") >= MIN_MERCHANTS)
        .sort("merchant", "key", descending=[True, False])
    )
    return counted["text"].head(MAX_CATEGORIES).to_list()


def as_feature(
    cells: pl.Series, merchants: pl.Series, *, categorical: bool
) -> tuple[pl.Series, list[str] | None]:
    """A whole column's values, and its categories if it has any."""
    if not categorical and cells.dtype.is_float():
        categorical = check_numbers(cells)
    elif not categorical:
        check_text(cells)
        categorical = True
    try:
        values = to_categories(cells) if categorical else cells.cast(pl.Float32)
    except CellError as error:
        if isinstance(error.value, str) and error.value.isprintable():
            raise LeftOut("it holds long text") from None
        raise
    if values.null_count() == len(values):
        raise LeftOut("it is empty")
    if (values.head(1000).n_unique() == 1) and values.n_unique() == 1:
        raise LeftOut("it has only one value")
    categories = common_categories(values, merchants) if categorical else None
    if categories == [] and not values.has_nulls():
        raise LeftOut(f"no value is shared by {MIN_MERCHANTS} merchants, like an id")
    return values, categories


def no_features(left_out: dict[str, str]) -> PeriscoreError:
    reasons = "; ".join(f"{name!r}: {reason}" for name, reason in list(left_out.items())[:8])
    return PeriscoreError(f"No column can be a feature. {reasons}")
