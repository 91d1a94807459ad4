"""A labelled table as a model reads it, and the fraudulent transactions behind it."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from periscore.errors import PeriscoreError
from periscore.features.record import AMOUNT_UNITS, prepare
from periscore.inference.frames import match, to_matrix
from periscore.inference.recipe import Recipe
from periscore.inference.scorer import Scorer
from periscore.tables.reader import Table
from periscore.tables.roles import LABEL
from periscore.zones import DAY, offsets_at, to_instants
from periscore_training.data.dataset import Rows, with_roles
from periscore_training.data.roles import find_roles, read_roles
from periscore_training.evaluation.outcomes import MERCHANT
from periscore_training.options import Options


@dataclass(frozen=True)
class Labelled:
    """`ids` are the merchants as the table names them."""

    rows: Rows
    ids: pl.Series
    recipe: Recipe

    @property
    def daily(self) -> bool:
        return self.rows.dated and not (self.rows.day % 1).any()

    def timeline(self, chosen: np.typing.NDArray[np.bool_]) -> pl.DataFrame:
        """The rows' merchants, their local `day`, and the `time` in UTC at which each exists.

        A daily row exists at the end of its day, and tells of all that happened `since` its start.
        """
        zone, day = self.recipe.timezone, self.rows.day[chosen]
        if not self.rows.dated:
            day = np.zeros(len(day))
        since = time = (day * DAY).round().astype(np.int64)
        if self.daily:
            since, time = (to_instants(time + days * DAY, zone)[0] for days in (0, 1))
        return pl.DataFrame(
            {
                MERCHANT: self.rows.merchant[chosen],
                "id": self.ids.filter(chosen),
                "day": (since + offsets_at(since, zone)) // DAY,
                "since": since.astype("datetime64[us]"),
                "time": time.astype("datetime64[us]"),
            }
        )


def read_labelled(
    model: Scorer, table: Table, options: Options, *, allow_absent: bool = False
) -> Labelled:
    trained = model.manifest.training
    options = replace(
        options,
        label=options.label or table.find(trained.label_column) or LABEL,
        id=options.id or table.find(trained.id_column or ""),
        time=options.time or table.find(trained.time_column or ""),
    )
    roles = find_roles(table, options)
    with table.blamed():
        found = match(model.columns.names, table.columns, allow_absent=allow_absent)
    values, metas = zip(
        *table.map(
            lambda batch: (to_matrix(batch, model.columns, found), read_roles(table, roles, batch)),
            [*roles.columns, *found.values()],
            [roles.id],
        ),
        strict=True,
    )
    meta, recipe = pl.concat(metas), table.recipe or model.manifest.recipe or Recipe()
    return Labelled(with_roles(np.vstack(values), meta), meta["merchant"], recipe)


def fraudulent_transactions(labelled: Labelled, records: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """Those on the table's days of fraud, and only the labelled ones where the records have labels.

    `amount` is the money at stake: that of payments and refunds that went through.
    """
    if not labelled.rows.dated or labelled.ids.null_count() == len(labelled.ids):
        raise PeriscoreError("--transactions needs a table with merchant ids and dates.")
    days = labelled.timeline(labelled.rows.fraud).select(MERCHANT, "id", "day").unique()
    moved = ~pl.col("declined") & pl.col("type").is_in(["payment", "refund"])
    parts = []
    for batch in records:
        batch = batch.filter(pl.col(MERCHANT).is_in(days["id"].implode()))  # noqa: PLW2901
        parts.append(
            prepare(batch, labelled.recipe)
            .filter(pl.col(LABEL) if LABEL in batch.columns else True)
            .select(
                pl.col(MERCHANT).alias("id"),
                pl.col("day").cast(pl.Int64),
                pl.col("time").dt.replace_time_zone(None),
                amount=pl.when(moved).then(pl.col("amount") / AMOUNT_UNITS),
            )
            .join(days, ["id", "day"])
        )
    found = pl.concat(parts)
    if found.is_empty() and not days.is_empty():
        raise PeriscoreError(
            "--transactions holds nothing on the table's days of fraud. Give the transactions that "
            "the table was made from."
        )
    return found.select(MERCHANT, "time", "amount")
