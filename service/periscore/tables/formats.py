"""Opening each kind of file as a lazy frame. Text formats give every cell as text."""

import gzip
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import polars as pl
from python_calamine import CalamineWorkbook

from periscore.errors import PeriscoreError
from periscore.inference.frames import check_distinct
from periscore.tables.layout import (
    SAMPLE_ROWS,
    column_names,
    find_header,
    find_separator,
    split,
)

HEAD_BYTES = 2**20
# A workbook's table is its largest sheet, if that is this many times the size of any other.
SHEET_LEAD = 5


class Opened(NamedTuple):
    """`separator` is None for formats that have no blank or total rows."""

    frame: pl.LazyFrame
    separator: str | None = None


def open_text(path: Path) -> Opened:
    with (gzip.open if path.suffix.lower() == ".gz" else open)(path, "rb") as file:
        head = file.read(HEAD_BYTES)
        if file.read(1):
            head = head[: max(head.rfind(b"\n"), head.rfind(b"\r")) + 1]
    text = head.decode("utf-8-sig")
    separator = find_separator(text)
    grid = split(text, separator)
    header = find_header(grid)
    names = column_names(grid, header)
    check_distinct(names)
    frame = pl.scan_csv(
        path,
        has_header=False,
        separator=separator,
        eol_char="\n" if "\n" in text or "\r" not in text else "\r",
        skip_rows=header + 1,
        schema=dict.fromkeys(names, pl.String),
        missing_columns="insert",
        raise_if_empty=False,
        glob=False,
    )
    return Opened(frame, separator)


def cell_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def open_workbook(path: Path) -> Opened:
    with CalamineWorkbook.from_path(path) as book:
        sheets = [
            book.get_sheet_by_name(name, load_merged_cells=False) for name in book.sheet_names
        ]
    first, *others = sorted(sheets, key=lambda sheet: -sheet.height * sheet.width)
    if others and others[0].height * others[0].width * SHEET_LEAD > first.height * first.width:
        raise PeriscoreError(
            f"has tables on several sheets ({first.name!r} and {others[0].name!r}). "
            "Save the one to read as a file of its own."
        )
    grid = [list(map(cell_text, row)) for row in first.to_python()]
    header = find_header(grid[:SAMPLE_ROWS])
    names = column_names(grid[:SAMPLE_ROWS], header)
    check_distinct(names)
    frame = pl.LazyFrame(grid[header + 1 :], dict.fromkeys(names, pl.String), orient="row")
    return Opened(frame.select(pl.all().replace("", None)), "")


def open_json_lines(path: Path) -> Opened:
    try:
        names = pl.scan_ndjson(path, infer_schema_length=None).collect_schema().names()
    except pl.exceptions.PolarsError as error:
        reason = "needs one JSON object on each line, with null and not NaN for missing"
        raise PeriscoreError(f"{reason}: {str(error).splitlines()[0][:200]}") from None
    return Opened(pl.scan_ndjson(path, schema=dict.fromkeys(names, pl.String)))


def open_parquet(path: Path) -> Opened:
    return Opened(pl.scan_parquet(path, glob=False, low_memory=True))


OPENERS: dict[str, Callable[[Path], Opened]] = {
    ".csv": open_text,
    ".tsv": open_text,
    ".txt": open_text,
    ".parquet": open_parquet,
    ".pq": open_parquet,
    ".jsonl": open_json_lines,
    ".ndjson": open_json_lines,
    ".xlsx": open_workbook,
}


def extension(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def open_file(path: Path) -> Opened:
    if not path.is_file():
        raise PeriscoreError("is a folder, not a file" if path.is_dir() else "does not exist")
    if extension(path) not in OPENERS:
        raise PeriscoreError(f"has an unknown extension. Use one of {', '.join(OPENERS)}.")
    return OPENERS[extension(path)](path)
