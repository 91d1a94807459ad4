"""Rows as files for a spreadsheet, in which text stays text."""

import calendar
import csv
import io
import re
from collections.abc import Iterable, Sequence

from xlsxwriter import Workbook

from periscore.spreadsheet import as_text

Rows = Iterable[Sequence[object]]

# Where the list separator is not a comma, quotes are misread, and a cell starts after each of these.
FORMULA_WITHIN = re.compile(r'([;\t\r\n])(?=["\s]*[=+@-])')
MONTH = "|".join([*{*calendar.month_name[1:], *calendar.month_abbr[1:]}, "Sept"])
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


def xlsx(name: str, headings: Sequence[str], rows: Rows) -> bytes:
    file = io.BytesIO()
    options = {
        "constant_memory": True,
        "remove_timezone": True,
        "default_date_format": "yyyy-mm-dd hh:mm:ss",
    }
    with Workbook(file, options) as book:
        sheet = book.add_worksheet(name)
        sheet.set_column(0, len(headings) - 1, 19)
        sheet.freeze_panes(1, 0)
        sheet.write_row(0, 0, headings, book.add_format({"bold": True}))
        for number, row in enumerate(rows, start=1):
            for column, value in enumerate(row):
                # `write` would take some text for a formula or a link.
                write = sheet.write_string if isinstance(value, str) else sheet.write
                write(number, column, value)
    return file.getvalue()
