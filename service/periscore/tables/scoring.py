"""Scoring a file of any size into another."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import starmap
from pathlib import Path

import polars as pl

from periscore.inference.frames import match, to_matrix
from periscore.inference.model import Model
from periscore.inference.values import Matrix
from periscore.progress import Report, silent
from periscore.tables.reader import Table
from periscore.tables.roles import ID
from periscore.tables.writer import check_output, write_table


def score_file(
    model: Model,
    table: Table,
    out: Path,
    *,
    id_column: str | None = None,
    reasons: bool = False,
    allow_absent: bool = False,
    report: Report = silent,
) -> tuple[int, int]:
    """Returns the number of rows, and of flagged ones."""
    check_output(out, *table.paths)
    with table.blamed():
        found = match(model.columns.names, table.columns, allow_absent=allow_absent)
    if not allow_absent:
        for column in found.values():
            table.require(column)
    id_column = table.choose(id_column, model.manifest.training.id_column or ID, ID)
    ids = [id_column] if id_column else []
    done = flagged = 0

    def read(batch: pl.DataFrame) -> tuple[pl.DataFrame, Matrix]:
        return batch, to_matrix(batch, model.columns, found)

    def score(batch: pl.DataFrame, matrix: Matrix) -> pl.DataFrame:
        nonlocal done, flagged
        scored = model.score_matrix(matrix)
        if reasons:
            scored = scored.with_columns(model.reasons_column(batch, found, scored["flagged"]))
        done, flagged = done + len(scored), flagged + int(scored["flagged"].sum())
        report("Scoring", done, table.rows)
        named = batch.select(ids).with_columns(pl.col(pl.String).str.strip_chars())
        return pl.DataFrame([*named, *scored])

    # Without ids, only its place ties a score to its row.
    batches = one_ahead(table.map(read, [*ids, *found.values()], ids, empty_rows=not ids))
    return write_table(starmap(score, batches), out), flagged


def one_ahead[T](items: Iterator[T]) -> Iterator[T]:
    """Make the next item while the caller works on this one."""
    with ThreadPoolExecutor(1) as pool:
        coming = pool.submit(next, items, None)
        while (item := coming.result()) is not None:
            coming = pool.submit(next, items, None)
            yield item
