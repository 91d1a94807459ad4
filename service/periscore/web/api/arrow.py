"""Reading an Arrow stream that nobody has vouched for, in memory bounded by its size."""

from itertools import islice
from typing import Any

import numpy as np
import polars as pl
import pyarrow as pa
from flatbuffers import Table, encode, packer
from pyarrow import types

from periscore.errors import FieldError
from periscore.web.api.problems import Problem

MAX_CELLS = 4_000_000
PLAIN_TYPES = (
    *(types.is_null, types.is_boolean, types.is_integer, types.is_floating),
    *(types.is_string, types.is_large_string, types.is_string_view),
    *(types.is_date32, types.is_timestamp),
)
# Where Arrow's Message.fbs keeps a message's header, and a record batch's compression.
HEADER_SLOT, COMPRESSION_SLOT = 8, 10
BYTES_A_VIEW = 16


def is_compressed(message: pa.Message) -> bool:
    """PyArrow would inflate it to any size, and has no way to ask."""
    metadata = message.metadata.to_pybytes()
    root = Table(metadata, encode.Get(packer.uoffset, metadata, 0))
    if not (header := root.Offset(HEADER_SLOT)):
        raise pa.ArrowInvalid
    batch = Table(metadata, root.Indirect(root.Pos + header))
    return bool(batch.Offset(COMPRESSION_SLOT))


def check_types(fields: Any, within: str = "") -> None:
    if len({field.name for field in fields}) < len(fields):
        raise FieldError(within.rstrip(".") or "body", "has two columns of one name")
    for field in fields:
        if types.is_struct(field.type) and not within:
            check_types(field.type, f"{field.name}.")
        elif not any(is_plain(field.type) for is_plain in PLAIN_TYPES):
            reason = f"is of type {field.type}. Cast it to numbers, text, dates or times."
            raise FieldError(within + field.name, reason)


def spelled_out_bytes(cells: pa.Array) -> int:
    """Columns may share their buffers, and views their text, so this can pass the stream's size."""
    if types.is_struct(cells.type):
        return sum(spelled_out_bytes(cells.field(i)) for i in range(cells.type.num_fields))
    buffers = cells.buffers()
    if types.is_string_view(cells.type) and len(cells):
        views = np.frombuffer(buffers[1], "<u4", len(cells) * BYTES_A_VIEW // 4)
        return int(views[:: BYTES_A_VIEW // 4].sum(dtype=np.int64))
    return sum(buffer.size for buffer in buffers if buffer)


def for_polars(field: pa.Field) -> pa.Field:
    """Times and views become plain text.

    Polars panics on a time out of its range, and follows the view of a null, which may point anywhere.
    """
    if types.is_struct(field.type):
        return pa.field(field.name, pa.struct(map(for_polars, field.type)))
    as_text = types.is_temporal(field.type) or types.is_string_view(field.type)
    return pa.field(field.name, pa.large_string() if as_text else field.type)


def check_uncompressed(body: bytes) -> None:
    for message in islice(pa.ipc.MessageReader.open_stream(body), 1, None):
        recent = message.metadata_version >= pa.MetadataVersion.V5
        if message.type != "record batch" or not recent or is_compressed(message):
            raise Problem(400, "body: must be written without compression, by Arrow 1.0 or later")


def read_batches(body: bytes, max_rows: int, max_bytes: int) -> pa.Table:
    """Only the stream reader checks all that it reads: `read_schema` crashes on a damaged message."""
    reader = pa.ipc.open_stream(body)
    check_types(schema := reader.schema)
    check_uncompressed(body)
    width = sum(max(field.type.num_fields, 1) for field in schema)
    batches, rows, size = [], 0, 0
    for batch in reader:
        batch.validate()
        rows += len(batch)
        if rows > max_rows or rows * width > MAX_CELLS:
            raise FieldError("body", f"must have at most {max_rows:,} rows and {MAX_CELLS:,} cells")
        if (size := size + sum(map(spelled_out_bytes, batch.columns))) > max_bytes:
            raise Problem(413, f"body: must spell out to at most {max_bytes:,} bytes")
        batch.validate(full=True)
        batches.append(batch)
    return pa.Table.from_batches(batches, schema).cast(pa.schema(map(for_polars, schema)))


def read_stream(body: bytes, max_rows: int, max_bytes: int) -> pl.DataFrame:
    """Its columns are numbers and text, or structs of those."""
    try:
        return pl.DataFrame(read_batches(body, max_rows, max_bytes))
    except pa.ArrowException, pl.exceptions.PolarsError, OSError, UnicodeError:
        raise Problem(400, "body: is not a valid Arrow IPC stream") from None
