"""The columns that are not features: label, merchant, time and sampling weight."""

from dataclasses import dataclass

import polars as pl

from periscore.inference.frames import parse_numbers, refuse, to_numbers
from periscore.tables.cells import to_ids, to_labels
from periscore.tables.reader import Table, TableError
from periscore.tables.roles import ID, LABEL, LISTED, TIME, WEIGHT
from periscore.tables.time_spellings import from_numbers
from periscore_training.data.measured import LIVE_TIME, are_measures
from periscore_training.options import Options

LABEL_LOOKALIKES = ("class", "fraud", "is_fraud", "target", "fraud_label", "labels")
DAY_MICROSECONDS = 86_400e6


@dataclass(frozen=True)
class Roles:
    label: str | None
    id: str | None
    time: str | None
    weight: str | None
    listed: str | None

    @property
    def columns(self) -> list[str]:
        return [column for column in vars(self).values() if column]


def find_roles(table: Table, options: Options) -> Roles:
    label = table.choose(options.label, LABEL)
    lookalike = table.find(*LABEL_LOOKALIKES)
    if (
        not label
        and lookalike
        and lookalike not in map(table.find, [*options.ignore, *options.categorical])
    ):
        raise TableError(
            f"{table.name}: has no column {LABEL!r}, but has {lookalike!r}. Use --label {lookalike} "
            f"if that is the label, or --ignore {lookalike} to train without labels."
        )
    ignored = set(map(table.find, options.ignore))
    id_, time, weight = (
        None if (column := table.choose(given, usual)) in ignored and not given else column
        for given, usual in ((options.id, ID), (options.time, TIME), (options.weight, WEIGHT))
    )
    if not time and are_measures(table.columns):
        time = table.find(LIVE_TIME)
    return Roles(label, id_, time, weight, table.find(LISTED))


def read_roles(table: Table, roles: Roles, batch: pl.DataFrame) -> pl.DataFrame:
    """`day` is in days since 1970 if `dated`, and otherwise only gives the rows' order."""
    columns = {
        "fraud": pl.repeat(False, len(batch), eager=True),
        "listed": pl.repeat(False, len(batch), eager=True),
        "merchant": pl.repeat(None, len(batch), dtype=pl.String, eager=True),
        "day": pl.repeat(None, len(batch), dtype=pl.Float64, eager=True),
        "dated": pl.repeat(False, len(batch), eager=True),
        "weight": pl.repeat(1.0, len(batch), eager=True),
    }
    if roles.label:
        columns["fraud"] = to_labels(batch[roles.label])
    if roles.listed:
        columns["listed"] = to_labels(batch[roles.listed])
    if roles.id:
        columns["merchant"] = to_ids(batch[roles.id])
    if roles.time:
        cells = batch[roles.time]
        numbers, stray = parse_numbers(cells)
        if stray.any() or from_numbers(numbers.cast(pl.Float64))[0].is_not_null().all():
            columns["day"] = table.times(cells).cast(pl.Int64) / DAY_MICROSECONDS
            columns["dated"] = ~columns["dated"]
        else:
            refuse(cells, numbers.is_null(), "is not a time.")
            columns["day"] = numbers.cast(pl.Float64)
    if roles.weight:
        columns["weight"] = to_numbers(batch[roles.weight]).cast(pl.Float64).fill_null(1.0)
        refuse(batch[roles.weight], columns["weight"] <= 0, "is not a weight above zero.")
    return pl.DataFrame(columns)
