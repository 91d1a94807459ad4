"""Finding the table in a grid of text: its separator, its header and its width."""

import csv
import io
import re
from collections import Counter
from collections.abc import Sequence
from itertools import islice

from periscore.errors import PeriscoreError
from periscore.inference.frames import check_distinct
from periscore.spreadsheet import ESCAPED_FORMULA

SEPARATORS = ",;\t|"
SAMPLE_ROWS = 200
STRAY_QUOTE = re.compile(f'[{SEPARATORS}]"|^[^"]*"$')
NUMBER_OR_DATE = re.compile(r"[-+(]?[0-9][0-9 .,:/TZ+)eE-]*")

Grid = Sequence[Sequence[str]]


class EmptyError(PeriscoreError):
    """A file with nothing in it, which is no fault in one part among several."""


def split(text: str, separator: str) -> Grid:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    return list(islice(reader, SAMPLE_ROWS))


def find_separator(text: str) -> str:
    """The separator that cuts the most rows to one width, and then into the most columns."""

    def merit(separator: str) -> tuple[int, bool, int]:
        try:
            cut = [row for row in split(text, separator) if len(row) > 1]
        except csv.Error:
            cut = []
        # The wrong separator leaves the quotes around cells inside them.
        widths = Counter(len(row) for row in cut if not any(map(STRAY_QUOTE.search, row)))
        width, rows = widths.most_common(1)[0] if widths else (1, 0)
        # Decimal commas cut the data rows of a semicolon file evenly too, but never its header.
        return rows, separator != ",", width

    best = max(SEPARATORS, key=merit)
    return best if merit(best)[0] else ","


def filled(row: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in row)


def find_header(grid: Grid) -> int:
    """The header is the first of the fullest rows, unless that is data under an unnamed column."""
    counts = list(map(filled, grid))
    if not any(counts):
        raise EmptyError("is empty")
    fullest = counts.index(max(counts))
    above = next((i for i in reversed(range(fullest)) if counts[i]), None)
    if above is None or counts[above] * 2 < counts[fullest]:
        return fullest
    is_data = any(NUMBER_OR_DATE.fullmatch(cell.strip()) for cell in grid[fullest])
    unnamed_index = counts[above] == counts[fullest] - 1 and not grid[above][0].strip()
    return above if is_data or unnamed_index else fullest


def column_names(grid: Grid, header: int) -> list[str]:
    """A name for every column that any row has. Unnamed ones are called by their place."""
    names = [re.sub(ESCAPED_FORMULA, r"\1", cell.strip()) for cell in grid[header]]
    names += [""] * (max(map(len, grid[header:])) - len(names))
    for row in grid[header + 1 :]:
        if filled(row[len(grid[header]) :]):
            raise PeriscoreError(
                f"a row has more cells than the header's {len(grid[header])}: {list(row)[:12]}. "
                "Put quotes around cells that contain the separator."
            )
    names = [name or f"unnamed {i}" for i, name in enumerate(names, 1)]
    check_distinct(names)
    return names
