"""Excel workbooks. Every cell is text."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO
from xml.parsers import expat
from zipfile import ZipFile

import polars as pl
from python_calamine import CalamineSheet, CalamineWorkbook

from periscore.errors import PeriscoreError
from periscore.tables.header import SAMPLE_ROWS, column_names, find_header
from periscore.tables.limits import BATCH_BYTES, WORKBOOK_CELLS, WORKBOOK_TEXT, batch_rows

# A workbook's table is its largest sheet, if that is this many times the size of any other.
SHEET_LEAD = 5
# Cells are Python objects until a batch is complete, at several times the size.
ROWS_DIVISOR = 8
PLAIN_DATE, DATE_AND_TIME = r"^\d{4}-\d\d-\d\d$", r"^\d{4}-\d\d-\d\d \d\d:"
CELL_NAME = re.compile(r"([A-Z]+)(\d+)")


class Size:
    """Measures what loading a workbook would take, and refuses as soon as that is too much."""

    def __init__(self) -> None:
        self._shared: list[int] = []
        self._text = self._cells_before = self._last_row = self._last_column = 0
        self._row = self._column = 0
        self._kind, self._tag, self._cell = "", "", ""
        self._columns: dict[str, int] = {}

    def add(self, xml: IO[bytes]) -> None:
        parser = expat.ParserCreate()
        parser.buffer_text = True
        parser.StartElementHandler, parser.CharacterDataHandler = self._start, self._characters
        try:
            parser.ParseFile(xml)
        except ValueError as error:
            raise PeriscoreError(f"cannot be read: {error}") from None
        self._cells_before += self._last_row * self._last_column
        self._row = self._last_row = self._last_column = 0

    def _start(self, tag: str, attributes: dict[str, str]) -> None:
        self._tag = tag.rpartition(":")[2]
        if self._tag == "c":
            self._kind, self._cell = attributes.get("t", ""), attributes.get("r", "")
            self._column += 1
            if named := CELL_NAME.fullmatch(self._cell):
                self._column, self._row = self._column_number(named[1]), int(named[2])
        elif self._tag == "row":
            self._row, self._column = int(attributes.get("r", self._row + 1)), 0
        elif self._tag == "si":
            self._shared.append(0)
            self._text += 32

    def _column_number(self, letters: str) -> int:
        if letters not in self._columns:
            places = enumerate(reversed(letters))
            self._columns[letters] = sum((int(c, 36) - 9) * 26**place for place, c in places)
        return self._columns[letters]

    def _characters(self, text: str) -> None:
        self._text += len(text)
        if not self._row:
            if self._shared and self._tag == "t":
                self._shared[-1] += len(text)
        elif self._tag in ("v", "t"):
            if self._kind == "s" and text.isdecimal() and int(text) < len(self._shared):
                self._text += self._shared[int(text)]
            self._last_row = max(self._last_row, self._row)
            self._last_column = max(self._last_column, self._column)
            if self._cells_before + self._last_row * self._last_column > WORKBOOK_CELLS:
                raise PeriscoreError(
                    f"reaches to cell {self._cell}, which makes more than {WORKBOOK_CELLS:,} cells. "
                    "Delete any stray cell far from the table, or save the table as CSV."
                )
        if self._text > WORKBOOK_TEXT:
            raise PeriscoreError(
                f"has more than {WORKBOOK_TEXT >> 20} MiB of text. Save the table as CSV."
            )


def check_size(path: Path) -> None:
    size = Size()
    with ZipFile(path) as archive:
        names = [name for name in archive.namelist() if name.endswith(".xml")]
        for name in sorted(names, key=lambda name: "sharedstrings" not in name.lower()):
            if "worksheets/" in name.lower() or "sharedstrings" in name.lower():
                with archive.open(name) as xml:
                    size.add(xml)


def largest_sheet(path: Path) -> CalamineSheet:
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
    return first


def cell_text(cell: object) -> str:
    return str(cell).removesuffix(".0") if isinstance(cell, float) else str(cell)


def text_rows(path: Path) -> Iterator[list[str]]:
    sheet = largest_sheet(path)
    if sheet.start:
        for row in islice(sheet.iter_rows(), sheet.start[0], None):
            yield list(map(cell_text, row))


class Workbook:
    rows = None
    separator: str | None = ""

    def __init__(self, path: Path, _encoding: str) -> None:
        self._path = path
        check_size(path)
        grid = list(islice(text_rows(path), SAMPLE_ROWS))
        self._header = find_header(grid)
        self.schema = pl.Schema(dict.fromkeys(column_names(grid, self._header), pl.String))

    def batches(self, _columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        timed: set[str] = set()
        for rows in self._groups_of_rows():
            batch = pl.DataFrame(rows, self.schema, orient="row").select(pl.all().replace("", None))
            # A time at midnight arrives as a date. The column's other cells tell which it was.
            timed |= {cells.name for cells in batch if cells.str.contains(DATE_AND_TIME).any()}
            yield batch.with_columns(
                batch[name].str.replace(PLAIN_DATE, "${0} 00:00:00") for name in timed
            )

    def _groups_of_rows(self) -> Iterator[list[list[str]]]:
        most_rows = batch_rows(len(self.schema)) // ROWS_DIVISOR
        rows, size = [], 0
        for row in islice(text_rows(self._path), self._header + 1, None):
            rows.append(row)
            size += sum(map(len, row))
            if len(rows) > most_rows or size > BATCH_BYTES:
                yield rows
                rows, size = [], 0
        yield rows
