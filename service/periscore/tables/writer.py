"""Writing a table from batches: in bounded memory, and all or nothing."""

from collections.abc import Iterable
from pathlib import Path

import polars as pl

from periscore.errors import PeriscoreError
from periscore.files import replacing
from periscore.spreadsheet import FORMULA, as_text

SEPARATORS = {".csv": ",", ".tsv": "\t"}
EXTENSIONS = (".parquet", ".jsonl", *SEPARATORS)


def check_output(path: Path, *inputs: Path | None) -> None:
    if path.suffix.lower() not in EXTENSIONS:
        raise PeriscoreError(
            f"{path}: has an unknown extension. Use one of {', '.join(EXTENSIONS)}."
        )
    if path.is_dir():
        raise PeriscoreError(f"{path}: is a folder")
    if any(source and source.resolve() == path.resolve() for source in inputs):
        raise PeriscoreError(f"{path}: is also the input, which writing it would destroy")


def write_table(
    batches: Iterable[pl.DataFrame], path: Path, metadata: dict[str, str] | None = None
) -> int:
    """Returns the number of rows. Only Parquet keeps the metadata."""
    check_output(path)
    extension, rows = path.suffix.lower(), 0
    with replacing(path) as draft:
        parts = []
        with draft.open("wb") as file:
            for i, batch in enumerate(batches):
                rows += len(batch)
                if extension == ".parquet":
                    parts.append(draft.with_name(f"{i}.part"))
                    batch.write_ipc(parts[-1], compression="lz4")
                elif extension == ".jsonl":
                    batch.write_ndjson(file)
                else:
                    safe = batch.with_columns(pl.col(pl.String).str.replace(FORMULA, "'${1}"))
                    safe.rename(as_text).write_csv(
                        file, include_header=i == 0, separator=SEPARATORS[extension]
                    )
        if parts:
            whole = pl.scan_ipc(parts, glob=False)
            whole.sink_parquet(draft, metadata=metadata, row_group_size=32_768, compression_level=1)
    return rows


def note_of(path: Path | None, key: str) -> str | None:
    """What `write_table` was given under this key, if the file could keep it."""
    if path is None or path.suffix.lower() != ".parquet":
        return None
    return pl.read_parquet_metadata(path).get(key)
