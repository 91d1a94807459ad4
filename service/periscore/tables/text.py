"""CSV and JSON Lines, read a block of whole rows at a time. Every cell is text."""

import csv
import gzip
import io
import re
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import IO

import polars as pl

from periscore.errors import PeriscoreError
from periscore.tables.header import column_names, find_header, find_separator, split
from periscore.tables.limits import BATCH_BYTES, LONGEST_ROW, batch_rows

HEAD_BYTES = 2**20
SIGNATURES = {
    b"PK\x03\x04": "is an Excel workbook or a zip archive. Rename it to .xlsx, or unpack it.",
    b"\xd0\xcf\x11\xe0": "is an old Excel workbook. Save it as .xlsx.",
    b"PAR1\x15": "is a Parquet file. Rename it to .parquet.",
    b"\x1f\x8b": "is gzipped. Add .gz to its name.",
}


def open_text(path: Path, encoding: str) -> IO[str]:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    with opener(path, "rb") as file:
        start = file.read(8)
    for signature, reason in SIGNATURES.items():
        if start.startswith(signature):
            raise PeriscoreError(reason)
    return opener(path, "rt", encoding=encoding, newline="")


def to_end_of_row(start: str, file: IO[str], *, quoted: bool) -> str:
    """`start`, and what follows it in the file up to a line's end that is outside quotes."""
    rest = io.StringIO()
    line, quotes = start, start.count('"') if quoted else 0
    while (quotes % 2 or not line.endswith(("\n", "\r"))) and (line := file.readline(LONGEST_ROW)):
        quotes += line.count('"') if quoted else 0
        rest.write(line)
        if rest.tell() >= LONGEST_ROW:
            raise PeriscoreError(
                f"has a row of more than {LONGEST_ROW >> 20} MiB, or a quote that is never closed."
            )
    return start + rest.getvalue()


def blocks(file: IO[str], width: int, *, quoted: bool) -> Iterator[str]:
    """Whole rows, in blocks that are bounded both in bytes and in cells."""
    most_rows = batch_rows(width)
    while start := file.read(BATCH_BYTES):
        block = to_end_of_row(start, file, quoted=quoted)
        if (block.count("\n") or block.count("\r")) <= most_rows:
            yield block
            continue
        lines = io.StringIO(block, newline="")
        while start := "".join(islice(lines, most_rows)):
            yield to_end_of_row(start, lines, quoted=quoted)


class Delimited:
    rows = None
    separator: str | None

    def __init__(self, path: Path, encoding: str) -> None:
        self._path, self._encoding = path, encoding
        with open_text(path, encoding) as file:
            head = to_end_of_row(file.read(HEAD_BYTES), file, quoted=False).removeprefix("\ufeff")
        self.separator = self._separator = find_separator(head)
        self._line_end = "\n" if "\n" in head or "\r" not in head else "\r"
        grid = split(head, self._separator)
        self._header = find_header(grid)
        self.schema = pl.Schema(dict.fromkeys(column_names(grid, self._header), pl.String))

    def batches(self, _columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        with open_text(self._path, self._encoding) as file:
            above = csv.reader(file, delimiter=self._separator, skipinitialspace=True)
            list(islice(above, self._header + 1))
            for block in blocks(file, len(self.schema), quoted=True):
                yield self._parse(block)

    def _parse(self, block: str) -> pl.DataFrame:
        try:
            batch = self._read(block)
        except pl.exceptions.ComputeError:
            if block.count('"') % 2:
                raise PeriscoreError(
                    'has a quote that is never closed. Write a cell like 5" disk as "5"" disk".'
                ) from None
            raise
        # An empty line is no row, but Polars reads it like a row of empty cells.
        if len(self.schema) > 1 and all(batch.null_count().row(0)):
            return self._read(re.sub(r'("[^"]*")|(?<![^\n])[ \r]*\n', r"\1", block))
        return batch

    def _read(self, block: str) -> pl.DataFrame:
        return pl.read_csv(
            block.encode(),
            has_header=False,
            separator=self._separator,
            eol_char=self._line_end,
            schema=self.schema,
            missing_columns="insert",
            raise_if_empty=False,
        )


class JsonLines:
    rows = None
    separator: str | None = None

    def __init__(self, path: Path, encoding: str) -> None:
        self._path, self._encoding = path, encoding
        self.schema = pl.Schema()
        try:
            for block in self._blocks(1):
                names = pl.scan_ndjson(block, infer_schema_length=None).collect_schema()
                self.schema.update(dict.fromkeys(names, pl.String()))
        except pl.exceptions.PolarsError as error:
            reason = "needs one JSON object on each line, with null and not NaN for missing"
            raise PeriscoreError(f"{reason}: {str(error).splitlines()[0][:200]}") from None

    def _blocks(self, width: int) -> Iterator[bytes]:
        with open_text(self._path, self._encoding) as file:
            for block in blocks(file, width, quoted=False):
                if not block.isspace():
                    yield block.removeprefix("\ufeff").encode()

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        for block in self._blocks(len(columns)):
            yield pl.read_ndjson(block, schema=dict.fromkeys(columns, pl.String))
