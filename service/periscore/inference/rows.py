"""Binding named features to the graph's columns."""

import math
import struct
from collections.abc import Callable, Container, Mapping, Sequence
from dataclasses import dataclass
from operator import itemgetter
from typing import Any

import numpy as np
from numpy.typing import NDArray

from periscore.errors import FieldError, suggestion
from periscore.inference.manifest import Feature
from periscore.inference.values import Matrix, Value, category, number, readable


@dataclass(slots=True)
class Row:
    """One merchant's features in a model's order.

    `values` is packed float32 with NaN for missing. `texts` has the categories by column, as a
    code cannot say which "other" it was. `named` marks the features that the sender named, and
    is None when that is all of them.
    """

    values: bytes
    texts: dict[int, str]
    named: NDArray[np.bool_] | None = None

    @property
    def array(self) -> Matrix:
        return np.frombuffer(self.values, np.float32)


def places_of(names: Sequence[str]) -> dict[str, int]:
    """A table's column names without stray spaces, and where each stands."""
    place = {name.strip(): i for i, name in enumerate(names)}
    if len(place) < len(names):
        twice = next(name for i, name in enumerate(names) if place[name.strip()] != i)
        raise FieldError(f"features.{twice}", "is named twice")
    return place


class Columns:
    """A model's features, looked up by name."""

    def __init__(self, features: Sequence[Feature]) -> None:
        self.features = features
        self.names = [feature.name for feature in features]
        self.index = {name: i for i, name in enumerate(self.names)}
        self.codes = {
            i: {text.lower(): code for code, text in enumerate(feature.categories)}
            for i, feature in enumerate(features)
            if feature.kind == "category"
        }
        # The first name is repeated because itemgetter returns no tuple for a single key.
        self._pick = itemgetter(*self.names, self.names[0])
        self._pack = struct.Struct(f"<{len(features)}f").pack

    def code(self, column: int, text: str) -> int:
        codes = self.codes[column]
        return codes.get(text.lower(), len(codes))

    def bind(
        self, features: Mapping[str, Any], tolerated: Container[str] = ()
    ) -> tuple[Row, dict[str, Any]]:
        """The row for named values, and the values that this model has no column for.

        When a feature is absent an unknown name may be its misspelling, so it must be `tolerated`.
        """
        try:
            cells = list(self._pick(features)[:-1])
        except KeyError:
            return self._bind_partial(features, tolerated)
        ignored = self._unknown(features) if len(features) > len(cells) else {}
        return self.row(cells, None), ignored

    def positional(
        self, names: Sequence[str], tolerated: Container[str] = ()
    ) -> Callable[[Sequence[Any]], tuple[Row, dict[str, Any]]]:
        """`bind` for rows whose values come in the order of `names`, which are checked once."""
        place = places_of(names)
        blank, ignored = self.bind(dict.fromkeys(place), tolerated)
        # A feature that is not named takes the None that is put after the values.
        pick = itemgetter(*(place.get(name, len(names)) for name in self.names), 0)
        in_order = list(place) == self.names

        def bind(values: Sequence[Any]) -> tuple[Row, dict[str, Any]]:
            if len(values) != len(names):
                raise FieldError("features", f"has {len(values)} values for {len(names)} columns")
            cells = list(values if in_order else pick([*values, None])[:-1])
            return self.row(cells, blank.named), {name: values[place[name]] for name in ignored}

        return bind

    def _unknown(self, features: Mapping[str, Any]) -> dict[str, Any]:
        return {name: features[name] for name in features.keys() - self.index.keys()}

    def _bind_partial(
        self, features: Mapping[str, Any], tolerated: Container[str]
    ) -> tuple[Row, dict[str, Any]]:
        ignored = self._unknown(features)
        if any(name != str(name).strip() for name in ignored):
            # Training reads a column's name as text, and drops the stray spaces around it.
            tidied = {str(name).strip(): value for name, value in features.items()}
            return self.bind(tidied, tolerated)
        if strangers := [name for name in ignored if name not in tolerated]:
            name = min(strangers)
            reason = "is not a feature of this model." + suggestion(name, self.names)
            raise FieldError(f"features.{name}", reason)
        named = np.frombuffer(bytes(map(features.__contains__, self.names)), np.bool_)
        return self.row(list(map(features.get, self.names)), named), ignored

    def row(self, cells: list[Any], named: NDArray[np.bool_] | None) -> Row:
        """For a value of each feature, in order. The list is used up."""
        texts = {}
        i = 0
        try:
            for i in self.codes:
                if (text := category(cells[i])) is None:
                    cells[i] = None
                else:
                    texts[i], cells[i] = text, self.code(i, text)
            if (values := self._pack_numbers(cells)) is None:
                for i, cell in enumerate(cells):
                    cells[i] = math.nan if cell is None else number(cell)
                values = self._pack(*cells)
        except ValueError as error:
            raise FieldError(f"features.{self.names[i]}", str(error)) from None
        return Row(values, texts, named)

    def _pack_numbers(self, cells: list[Any]) -> bytes | None:
        """The usual case at C speed: every cell is a finite number or None."""
        nan = math.nan
        try:
            values = self._pack(*[nan if cell is None else cell for cell in cells])
            return values if math.isfinite(sum(filter(None, cells))) else None
        except (struct.error, OverflowError, TypeError):
            return None

    def bind_stored(self, features: Mapping[str, Any]) -> Row:
        """The row for values that another model accepted. What this one cannot read is missing."""
        cells = []
        for i, name in enumerate(self.names):
            try:
                cells.append((category if i in self.codes else number)(features.get(name)))
            except ValueError:
                cells.append(None)
        return self.row(cells, None)

    def stack(self, rows: Sequence[Row]) -> Matrix:
        packed = b"".join([row.values for row in rows])
        return np.frombuffer(packed, np.float32).reshape(len(rows), len(self.names))

    def by_name(self, row: Row) -> dict[str, Value]:
        """The row's known values."""
        cells: list[Value | None] = [*readable(row.array)]
        for i, text in row.texts.items():
            cells[i] = text
        return {
            name: cell for name, cell in zip(self.names, cells, strict=True) if cell is not None
        }
