"""What features mean, in words for analysts."""

from collections.abc import Mapping

import polars as pl

from periscore.errors import PeriscoreError, suggestion
from periscore.inference.frames import fold
from periscore.inference.manifest import Feature
from periscore.tables.reader import Table
from periscore_training.data.dataset import Schema

MAX_LENGTH = 200


def read_descriptions(table: Table) -> dict[str, str]:
    names = [table.find("feature", "name") or table.require("column"), table.require("description")]
    rows = pl.concat(table.map(lambda batch: batch.select(names).cast(pl.String), names, names))
    return dict(rows.drop_nulls().iter_rows())


def with_descriptions(schema: Schema, descriptions: Mapping[str, str]) -> list[Feature]:
    known = set(map(fold, schema.columns))
    for name, text in descriptions.items():
        if fold(name) not in known:
            raise PeriscoreError(
                f"--descriptions: the table has no column {name!r}.{suggestion(name, schema.columns)}"
            )
        if len(text) > MAX_LENGTH:
            raise PeriscoreError(
                f"--descriptions: that of {name!r} is over {MAX_LENGTH} characters."
            )
    texts = {fold(name): " ".join(text.split()) or None for name, text in descriptions.items()}
    return [f.model_copy(update={"description": texts.get(fold(f.name))}) for f in schema.features]
