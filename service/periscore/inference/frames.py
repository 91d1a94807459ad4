"""Binding a data frame's columns to a model's, by name."""

import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Sequence
from functools import lru_cache
from typing import Any

import numpy as np
import polars as pl

from periscore.errors import PeriscoreError, suggestion
from periscore.inference.rows import Columns, Row, places_of
from periscore.inference.values import LARGEST, MISSING_WORDS, Matrix, category

ARROW_STREAM = "application/vnd.apache.arrow.stream"
NUMBER_WORDS: dict[str, float | None] = {
    **dict.fromkeys([*MISSING_WORDS, "none", "-"]),
    "true": 1.0,
    "false": 0.0,
}


class CellError(PeriscoreError):
    """A cell that cannot be read. `rows_before` is set by whoever cut the table into batches."""

    rows_before = 0

    def __init__(self, cells: pl.Series, bad: pl.Series, reason: str) -> None:
        self.index = int(bad.arg_true()[0])
        self.column, self.value, self.reason = cells.name, cells[self.index], reason

    def __str__(self) -> str:
        value = "an empty cell" if self.value is None else repr(str(self.value)[:80])
        row = self.rows_before + self.index + 1
        return f"column {self.column!r}, data row {row}: {value} {self.reason}"


def refuse(cells: pl.Series, bad: pl.Series, reason: str) -> None:
    if bad.any():
        raise CellError(cells, bad, reason)


@lru_cache(maxsize=2**14)
def fold(name: str) -> str:
    """Headers that differ only in case, spaces or underscores name the same column."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


def check_distinct(names: Iterable[str]) -> None:
    seen: dict[str, str] = {}
    for name in names:
        if fold(name) in seen:
            raise PeriscoreError(
                f"two columns have the same name: {seen[fold(name)]!r} and {name!r}"
            )
        seen[fold(name)] = name


def match(wanted: Sequence[str], present: Sequence[str], *, allow_absent: bool) -> dict[str, str]:
    """For each wanted name that is present, the column that has it."""
    check_distinct(present)
    folded = {fold(name): name for name in present}
    found = {name: folded[fold(name)] for name in wanted if fold(name) in folded}
    absent = [name for name in wanted if name not in found]
    if absent and not (allow_absent and found):
        more = f" and {len(absent) - 10} more" if absent[10:] else ""
        raise PeriscoreError(
            f"lacks the model's column{'s' * bool(absent[1:])} {', '.join(map(repr, absent[:10]))}"
            f"{more}.{suggestion(absent[0], set(present) - set(found.values()))}"
            + " To score absent columns as missing, use --allow-absent (allow_absent=True)."
            * bool(found)
        )
    return found


def from_any(frame: Any) -> pl.DataFrame:
    """A Polars frame from a Polars or pandas one, with no need for PyArrow."""
    if isinstance(frame, pl.DataFrame | pl.LazyFrame):
        return frame.lazy().collect()
    if not (hasattr(frame, "iloc") and frame.ndim == 2):
        raise PeriscoreError(f"Expected a pandas or Polars frame, not {type(frame).__name__}.")
    check_distinct(map(str, frame.columns))
    return pl.DataFrame([from_pandas(str(name), column) for name, column in frame.items()])


def from_pandas(name: str, column: Any) -> pl.Series:
    if zone := getattr(column.dtype, "tz", None):
        column = column.dt.tz_convert(None)
    if isinstance(column.dtype, np.dtype) and column.dtype.kind in "biufM":
        values = column.to_numpy()
        # Polars has neither times in whole seconds nor long doubles.
        if values.dtype.kind == "M" or values.dtype == np.longdouble:
            values = values.astype("datetime64[us]" if values.dtype.kind == "M" else np.float64)
        series = pl.Series(name, values, nan_to_null=True)
        return series.dt.replace_time_zone("UTC") if zone else series
    cells = column.astype(object).where(column.notna(), None).tolist()
    if column.dtype.kind in "biufM":
        return pl.Series(name, cells)
    try:
        texts = pl.Series(name, [None if cell is None else str(cell) for cell in cells], pl.String)
    except UnicodeError:
        raise PeriscoreError(f"column {name!r} has text with a lone surrogate.") from None
    return texts.cast(pl.Categorical) if column.dtype.name == "category" else texts


def parse_numbers(cells: pl.Series) -> tuple[pl.Series, pl.Series]:
    """The cells as numbers, null where missing, and a mask of those that are neither."""
    if cells.dtype.is_float():
        return cells.fill_nan(None), pl.repeat(False, len(cells), eager=True)
    if cells.dtype.is_numeric() or cells.dtype in (pl.Boolean, pl.Null):
        return cells.cast(pl.Float64), pl.repeat(False, len(cells), eager=True)
    if cells.dtype.is_nested() or cells.dtype in (pl.Binary, pl.Object, pl.Duration):
        return pl.repeat(None, len(cells), dtype=pl.Float64, eager=True), cells.is_not_null()
    text = cells.cast(pl.String)
    numbers = text.cast(pl.Float64, strict=False)
    stray = numbers.is_null() & text.is_not_null()
    if stray.any():
        words = text.str.strip_chars().str.to_lowercase()
        meant = words.replace_strict(NUMBER_WORDS, default=None, return_dtype=pl.Float64)
        numbers = words.cast(pl.Float64, strict=False).fill_null(meant)
        stray = numbers.is_null() & ~words.is_in(list(NUMBER_WORDS)).fill_null(True)
    return numbers.fill_nan(None), stray


def to_numbers(cells: pl.Series) -> pl.Series:
    numbers, stray = parse_numbers(cells)
    refuse(cells, stray, "is not a number.")
    refuse(cells, numbers.abs() > LARGEST, "is infinite or beyond ±3.4e38. Leave the cell empty.")
    return numbers


def to_categories(cells: pl.Series, respell: Callable[[str], str | None] = str) -> pl.Series:
    """Each distinct cell goes through the rule that the API applies to a single value."""
    if cells.dtype.is_float():
        cells = cells.fill_nan(None)
    elif cells.dtype in (pl.Object, pl.Duration):
        refuse(cells, cells.is_not_null(), "must be text or a number.")
    elif not cells.dtype.is_nested():
        cells = cells.cast(pl.String)
    distinct = cells.drop_nulls().unique()
    texts = []
    for value in distinct:
        try:
            text = category(value)
        except ValueError as error:
            bad = cells.is_not_null() if cells.dtype.is_nested() else cells == value
            raise CellError(cells, bad, f"{error}.") from None
        texts.append(text and respell(text))
    if cells.dtype == pl.String and texts == distinct.to_list():
        return cells
    if not texts:
        return pl.repeat(None, len(cells), dtype=pl.String, eager=True).alias(cells.name)
    return cells.replace_strict(distinct, texts, default=None, return_dtype=pl.String)


def to_codes(texts: pl.Series, columns: Columns, column: int) -> pl.Series:
    codes = {text: columns.code(column, text) for text in texts.drop_nulls().unique()}
    if not codes:
        return texts.cast(pl.Float32)
    return texts.replace_strict(codes, default=None, return_dtype=pl.Float32)


def to_values(
    frame: pl.DataFrame, found: dict[str, str], categories: Container[str]
) -> pl.DataFrame:
    """The found columns under the model's names, as the API takes them."""
    return pl.DataFrame(
        {
            name: (to_categories if name in categories else to_numbers)(frame[column])
            for name, column in found.items()
        }
    )


def to_matrix(frame: pl.DataFrame, columns: Columns, found: dict[str, str]) -> Matrix:
    """The graph's input for a frame. `found` comes from `match`."""
    numeric = {name for name, dtype in frame.schema.items() if dtype.is_numeric()}
    names, converted = [found.get(name, name) for name in columns.names], []
    for i, name in enumerate(names):
        if columns.names[i] not in found:
            converted.append(pl.repeat(None, len(frame), dtype=pl.Float32, eager=True).alias(name))
        elif i in columns.codes:
            converted.append(to_codes(to_categories(frame[name]), columns, i).alias(name))
        elif name not in numeric:
            converted.append(to_numbers(frame[name]).alias(name))
    numbers = (
        frame.lazy().with_columns(converted).select(pl.selectors.by_name(names).cast(pl.Float32))
    )
    matrix: Matrix = numbers.collect().to_numpy(order="c")
    for i in np.flatnonzero(np.isinf(matrix).any(axis=0)).tolist():
        to_numbers(frame[found[columns.names[i]]])  # names the cell
    return matrix


def to_rows(
    frame: pl.DataFrame, columns: Columns, tolerated: Container[str]
) -> list[tuple[Row, dict[str, Any]]]:
    """What `Columns.bind` gives for each of the frame's rows, worked out a column at a time."""
    names = frame.columns
    sent = {name: names[place] for name, place in places_of(names).items()}
    blank, unread = columns.bind(dict.fromkeys(sent), tolerated)
    found = {name: sent[name] for name in columns.names if name in sent}
    packed, size = to_matrix(frame, columns, found).tobytes(), len(blank.values)
    rows = [Row(packed[at : at + size], {}, blank.named) for at in range(0, len(packed), size)]
    for i in columns.codes:
        if columns.names[i] in found:
            for row, text in zip(rows, to_categories(frame[found[columns.names[i]]]), strict=True):
                if text is not None:
                    row.texts[i] = text
    others = pl.DataFrame({name: frame[sent[name]] for name in unread})
    return list(zip(rows, others.to_dicts() if unread else [{}] * len(rows), strict=True))
