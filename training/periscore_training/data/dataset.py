"""One or more tables as a matrix of raw values, with each row's label, merchant, day and weight."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, partial
from typing import Any, Self

import numpy as np
import polars as pl
from numpy.typing import NDArray

from periscore.errors import PeriscoreError, suggestion
from periscore.inference.frames import CellError, fold, to_codes
from periscore.inference.manifest import Feature, Fingerprints
from periscore.inference.recipe import Recipe
from periscore.inference.rows import Columns
from periscore.inference.values import Matrix
from periscore.progress import Report, silent
from periscore.tables.reader import Table, TableError
from periscore.tables.roles import RESERVED_PREFIX
from periscore_training.data.columns import LeftOut, as_feature, no_features, plain_numbers
from periscore_training.data.measured import LIVE_TIME, is_measured
from periscore_training.data.roles import Roles, find_roles, read_roles
from periscore_training.options import Options


@dataclass(frozen=True)
class Rows:
    """Merchants are numbered as they first appear; a row without an id is its own merchant.

    A `listed` row is labelled as fraud only because its merchant was caught some days later.
    """

    values: Matrix
    fraud: NDArray[np.bool_]
    listed: NDArray[np.bool_]
    merchant: NDArray[np.int64]
    day: NDArray[np.float64]
    weight: NDArray[np.float64]
    dated: bool = False

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, chosen: NDArray[np.bool_] | NDArray[np.intp]) -> Self:
        arrays: dict[str, Any] = {
            own.name: getattr(self, own.name)[chosen] for own in fields(self) if own.name != "dated"
        }
        return replace(self, **arrays)

    @property
    def merchants(self) -> int:
        return len(np.unique(self.merchant))

    @property
    def sampled(self) -> bool:
        return bool(len(self) and np.ptp(self.weight))

    @cached_property
    def of_fraudulent_merchant(self) -> NDArray[np.bool_]:
        return np.isin(self.merchant, self.merchant[self.fraud])

    @cached_property
    def since_fraud(self) -> NDArray[np.bool_]:
        """Each merchant's rows from its first fraud on. Without times, its frauds."""
        start = np.full(self.merchant.max(initial=0) + 1, np.inf)
        np.fmin.at(start, self.merchant[self.fraud], self.day[self.fraud])
        return self.fraud | (self.day >= start[self.merchant])


@dataclass
class Schema:
    roles: Roles
    columns: list[str]
    features: list[Feature] = field(default_factory=list)
    left_out: dict[str, str] = field(default_factory=dict)
    recipe: Recipe | None = None
    fingerprints: Fingerprints | None = None

    @property
    def live(self) -> bool:
        if self.recipe:
            return self.recipe.live
        return is_measured(self.features) and self.roles.time == LIVE_TIME


def with_roles(values: Matrix, meta: pl.DataFrame) -> Rows:
    """Rows from their values and what `read_roles` gave."""
    place = pl.int_range(pl.len(), dtype=pl.Int64)
    first = pl.col("place").min().over("merchant")
    merchant = meta.with_columns(place=place).select(
        pl.when(pl.col("merchant").is_null()).then("place").otherwise(first)
    )
    return Rows(
        values,
        meta["fraud"].to_numpy(),
        (meta["fraud"] & meta["listed"]).to_numpy(),
        merchant.to_series().to_numpy(),
        meta["day"].to_numpy(),
        meta["weight"].to_numpy(),
        meta["dated"].all(),
    )


def read_batch(
    table: Table, roles: Roles, names: list[str], batch: pl.DataFrame
) -> tuple[pl.DataFrame, list[pl.Series | None]]:
    return read_roles(table, roles, batch), [plain_numbers(batch[name]) for name in names]


def read_table(
    table: Table, roles: Roles, names: list[str], as_text: set[str], report: Report
) -> tuple[pl.DataFrame, dict[str, pl.Series]]:
    """The roles and the named columns. Text is kept only where it is not plain numbers."""
    candidates = [name for name in names if fold(name) not in as_text]
    metas: list[pl.DataFrame] = []
    parts: dict[str, list[pl.Series]] = {name: [] for name in candidates}
    convert = partial(read_batch, table, roles, candidates)
    for meta, converted in table.map(convert, [*roles.columns, *candidates], [roles.id]):
        metas.append(meta)
        for name, numbers in zip(candidates, converted, strict=True):
            if numbers is None:
                parts.pop(name, None)
            elif name in parts:
                parts[name].append(numbers)
        report("Reading", sum(map(len, metas)), table.rows)
    columns = {name: pl.concat(own, rechunk=False) for name, own in parts.items()}
    if texts := [name for name in names if name not in columns]:
        columns |= pl.concat(table.map(lambda batch: batch, texts)).to_dict()
    return pl.concat(metas), {name: columns[name] for name in names}


def named(tables: Sequence[Table], names: Sequence[str]) -> set[str]:
    everything = [column for table in tables for column in table.columns]
    for name in [names] if isinstance(names, str) else names:
        if not any(table.find(name) for table in tables):
            raise TableError(
                f"{tables[0].name}: has no column {name!r}.{suggestion(name, everything)}"
            )
    return set(map(fold, [names] if isinstance(names, str) else names))


def stacked(columns: list[dict[str, pl.Series]], lengths: list[int]) -> Iterator[pl.Series]:
    """Each column over all the tables, matched by name. It is missing where a table lacks it."""
    folded = [{fold(name): own.pop(name) for name in list(own)} for own in columns]
    for key in list(dict.fromkeys(key for own in folded for key in own)):
        parts = [own.pop(key, None) for own in folded]
        name = next(part.name for part in parts if part is not None)
        frames = [
            (pl.repeat(None, length, eager=True) if part is None else part).to_frame(name)
            for part, length in zip(parts, lengths, strict=True)
        ]
        yield pl.concat(frames, how="vertical_relaxed").to_series()


def shared_recipe(tables: Sequence[Table]) -> Recipe | None:
    """That of the tables that have one. The service can follow only one, so they must agree."""
    made = [(table.name, table.recipe) for table in tables if table.recipe]
    for name, recipe in made[1:]:
        if differing := [key for key, value in recipe if value != getattr(made[0][1], key)]:
            raise PeriscoreError(
                f"{made[0][0]} and {name} were made with different settings "
                f"({', '.join(differing)}). Run `periscore features` with the same options for both."
            )
    return made[0][1] if made else None


def read_dataset(
    tables: Sequence[Table], options: Options, report: Report = silent
) -> tuple[Schema, Rows]:
    ignored, categorical = named(tables, options.ignore), named(tables, options.categorical)
    all_roles = [find_roles(table, options) for table in tables]
    schema = Schema(all_roles[0], list(dict.fromkeys(c for table in tables for c in table.columns)))
    schema.recipe = options.recipe or shared_recipe(tables)
    metas, columns = [], []
    for table, roles in zip(tables, all_roles, strict=True):
        names = [name for name in table.columns if name not in roles.columns]
        for name in names:
            if fold(name) in ignored:
                schema.left_out[name] = "it was named in --ignore"
            elif name.lower().startswith(RESERVED_PREFIX):
                schema.left_out[name] = "it holds what the service concluded"
        names = [name for name in names if name not in schema.left_out]
        meta, own = read_table(table, roles, names, categorical, report)
        metas.append(meta)
        columns.append(own)
    rows = with_roles(np.empty((0, 0), np.float32), pl.concat(metas))
    merchants, encoded = pl.Series(rows.merchant), []
    for cells in stacked(columns, list(map(len, metas))):
        try:
            values, categories = as_feature(
                cells, merchants, categorical=fold(cells.name) in categorical
            )
        except LeftOut as reason:
            schema.left_out[cells.name] = str(reason)
            continue
        except CellError as error:
            raise PeriscoreError(
                f"{' and '.join(table.name for table in tables)}: {error}"
            ) from None
        if categories is None:
            schema.features.append(Feature(name=cells.name, kind="number"))
        else:
            schema.features.append(Feature(name=cells.name, kind="category", categories=categories))
            values = to_codes(values, Columns(schema.features[-1:]), 0)
        encoded.append(values)
    if not encoded:
        raise no_features(schema.left_out)
    return schema, replace(rows, values=pl.DataFrame(encoded).to_numpy(order="c", writable=True))
