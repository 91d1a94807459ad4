"""Parquet, through Arrow: Polars reads a whole row group at once, however large.

Arrow is slower and larger for each column, so Polars reads a wide table whose row groups are small.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from pathlib import Path

import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq

from periscore.inference.frames import check_distinct
from periscore.tables.limits import BATCH_BYTES, batch_rows

# The size of text and lists is known only once they are decoded, so few are decoded at a time.
FIRST_ROWS, MOST_ROWS = 64, 4096
# Decoded cells take more room than the same cells in a text file.
DECODED_BYTES = 4 * BATCH_BYTES
WIDE_COLUMNS, ROW_GROUP_BYTES = 256, 192 * 2**20
TEXT_CELL_BYTES = 16
UTC_INSTANT = pa.timestamp("us", "UTC")
UUID_GROUPS = "^(.{8})(.{4})(.{4})(.{4})"


class Parquet:
    separator: str | None = None

    def __init__(self, path: Path, _encoding: str) -> None:
        self._path = path
        with self._open() as file:
            self.rows: int | None = file.metadata.num_rows
            fields = file.schema_arrow
            spark_times = {column.path for column in file.schema if column.physical_type == "INT96"}
        check_distinct(fields.names)
        # Spark's times are UTC but do not say so, and Polars knows no zone such as +05:30.
        self._casts = {
            field.name: UTC_INSTANT
            for field in fields
            if field.name in spark_times or getattr(field.type, "tz", None)
        }
        self._casts |= {f.name: pa.float64() for f in fields if pa.types.is_decimal256(f.type)}
        self._unsized = {f.name for f in fields if not pa.types.is_primitive(f.type)}
        self._uuids = {field.name for field in fields if field.type == pa.uuid()}
        self.schema = self._to_frame(pa.Table.from_batches([], fields)).schema

    def _open(self) -> pq.ParquetFile:
        return pq.ParquetFile(
            self._path, buffer_size=2**16, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )

    def _to_frame(self, table: pa.Table) -> pl.DataFrame:
        names = table.column_names
        for name in (self._uuids | self._casts.keys()).intersection(names):
            cells = table[name].cast(self._casts.get(name, pa.binary(16)), safe=False)
            table = table.set_column(names.index(name), name, cells)
        # As one struct, because `pl.DataFrame(table)` loops over the columns in Python.
        frame = pl.Series(table).struct.unnest()
        for name in self._uuids.intersection(names):
            text = frame[name].bin.encode("hex").str.replace(UUID_GROUPS, "$1-$2-$3-$4-")
            frame = frame.with_columns(text)
        return frame

    def _rows_at_once(self, file: pq.ParquetFile, columns: Sequence[str]) -> int:
        unsized = [name for name in columns if name in self._unsized]
        if not unsized:
            return batch_rows(len(columns))
        first = next(file.iter_batches(FIRST_ROWS, columns=unsized, use_threads=False))
        fitting: int = DECODED_BYTES * len(first) // (first.get_total_buffer_size() + 1) + 1
        return min(fitting, MOST_ROWS, batch_rows(len(columns)))

    def batches(self, columns: Sequence[str]) -> Iterator[pl.DataFrame]:
        most_rows = batch_rows(len(columns))
        with self._open() as file:
            if not self.rows:
                return
            step = self._rows_at_once(file, columns)
            is_wide = len(columns) >= WIDE_COLUMNS and not (self._casts or self._uuids)
            if is_wide and (spans := small_spans(file, columns)):
                scan = pl.scan_parquet(self._path, glob=False, hive_partitioning=False)
                for start, end in pairwise(spans):
                    yield from scan[start:end].select(columns).collect().iter_slices(step)
                return
            pieces, rows, size = [], 0, 0
            for piece in file.iter_batches(step, columns=columns, use_threads=False):
                pieces.append(piece)
                rows, size = rows + len(piece), size + piece.get_total_buffer_size()
                if rows >= most_rows or size >= DECODED_BYTES:
                    yield self._to_frame(pa.Table.from_batches(pieces).combine_chunks())
                    pieces, rows, size = [], 0, 0
            if pieces:
                yield self._to_frame(pa.Table.from_batches(pieces).combine_chunks())


def small_spans(file: pq.ParquetFile, columns: Sequence[str]) -> list[int]:
    """Row numbers that cut between row groups, `ROW_GROUP_BYTES` apart at most. Empty if none do."""
    fields, wanted = file.schema_arrow, set(columns)
    if any(map(pa.types.is_nested, fields.types)):
        return []
    chosen = [(i, field.type) for i, field in enumerate(fields) if field.name in wanted]
    texts = [i for i, dtype in chosen if not pa.types.is_primitive(dtype)]
    row_bytes = sum(
        t.bit_width / 8 if pa.types.is_primitive(t) else TEXT_CELL_BYTES for _, t in chosen
    )
    cuts, rows, held = [0], 0, 0
    for group in map(file.metadata.row_group, range(file.num_row_groups)):
        size = group.num_rows * row_bytes + sum(
            group.column(i).total_uncompressed_size for i in texts
        )
        if size > ROW_GROUP_BYTES:
            return []
        if held + size > ROW_GROUP_BYTES:
            cuts.append(rows)
            held = 0
        rows, held = rows + group.num_rows, held + size
    return [*cuts, rows]
