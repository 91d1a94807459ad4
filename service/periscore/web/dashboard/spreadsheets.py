"""Rows as files for a spreadsheet, in which text stays text."""

import csv
import io
import re
from collections.abc import Iterable, Sequence
from datetime import datetime
from typing import IO

from xlsxwriter import Workbook

from periscore.spreadsheet import as_text

Rows = Iterable[Sequence[object]]

# Where the list separator is not a comma, quotes are misread, and a cell starts after each of these.
FORMULA_WITHIN = re.compile(r'([;\t\r\n])(?=["\s]*[=+@-])')
MONTH = "(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]{0,6}"
# What would be read as a number, a date or a truth value. A short whole number comes to no harm.
CONVERTED = re.compile(
    rf"(?![1-9]\d{{0,10}}$)(?=.*\d)([\d\s.,:/%$€£()+-]|(?<=\d)[et](?=[\d+-])|{MONTH}|[ap]m)+|true|false",
    re.IGNORECASE,
)


def csv_cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    text = FORMULA_WITHIN.sub(r"\1'", as_text(value))
    return f"'{text}" if CONVERTED.fullmatch(text) else text


def csv_lines(rows: Rows) -> str:
    text = io.StringIO()
    writer = csv.writer(text, quoting=csv.QUOTE_NONNUMERIC)
    writer.writerows(map(csv_cell, row) for row in rows)
    return text.getvalue()


class Sheet:
    """An xlsx file of one sheet, written a few rows at a time in constant memory."""

    def __init__(self, file: IO[bytes], name: str, headings: Sequence[str]) -> None:
        options = {
            "constant_memory": True,
            "remove_timezone": True,
            "default_date_format": "yyyy-mm-dd hh:mm:ss",
        }
        self._book = Workbook(file, options)
        self._sheet = self._book.add_worksheet(name)
        self._sheet.set_column(0, len(headings) - 1, 19)
        self._sheet.freeze_panes(1, 0)
        self._sheet.write_row(0, 0, headings, self._book.add_format({"bold": True}))
        self._rows = 1

    def add(self, rows: Rows) -> None:
        for row in rows:
            for column, value in enumerate(row):
                if isinstance(value, str):  # `write` would take some text for a formula or a link
                    self._sheet.write_string(self._rows, column, value)
                elif isinstance(value, int | float | datetime):
                    self._sheet.write(self._rows, column, value)
            self._rows += 1

    def close(self) -> None:
        self._book.close()
