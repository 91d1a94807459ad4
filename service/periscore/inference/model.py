"""Scoring from Python: dicts, and pandas or Polars frames."""

import math
from collections.abc import Mapping, Sequence
from decimal import Decimal
from pathlib import Path
from typing import Any, overload

import numpy as np
import polars as pl

from periscore.errors import FieldError, PeriscoreError
from periscore.inference import frames
from periscore.inference.bundle import Bundle
from periscore.inference.graph import offline_threads
from periscore.inference.reasons import explain_many
from periscore.inference.rows import Row
from periscore.inference.scorer import Scorer
from periscore.inference.values import Matrix

Features = Mapping[str, Any]

# Known by name, since pandas need not be installed.
PANDAS_MISSING = ("NAType", "NaTType")


def plain(value: object) -> object:
    """A value as JSON would hold it. Python has more ways to say a number, or that one is missing."""
    if isinstance(value, np.generic):
        value = value.item()
    if isinstance(value, Decimal):
        value = math.nan if value.is_nan() else float(value)
    missing = isinstance(value, float) and math.isnan(value)
    return None if missing or type(value).__name__ in PANDAS_MISSING else value


class Model(Scorer):
    """What `periscore.load` returns."""

    def __init__(self, bundle: Bundle) -> None:
        super().__init__(bundle)
        self._tolerated = frozenset(self.manifest.training.columns)

    def save(self, path: str | Path) -> None:
        self.bundle.write(Path(path))

    @overload
    def score(self, rows: Features, *, reasons: bool = ...) -> dict[str, Any]: ...
    @overload
    def score(self, rows: Sequence[Features], *, reasons: bool = ...) -> list[dict[str, Any]]: ...
    @overload
    def score(self, rows: Any, *, reasons: bool = ..., allow_absent: bool = ...) -> Any: ...
    def score(self, rows: Any, *, reasons: bool = False, allow_absent: bool = False) -> Any:
        """`score`, `p_value` and `flagged` for each row, in the kind of container that was given.

        A dict may leave features out, and a pandas Series is read as one. A frame may lack columns
        only with `allow_absent`.
        """
        if isinstance(rows, Mapping):
            return self._score_dicts([rows], reasons=reasons)[0]
        if isinstance(rows, Sequence):
            return self._score_dicts(rows, reasons=reasons)
        if hasattr(rows, "iloc") and rows.ndim == 1:
            frames.check_distinct(map(str, rows.index))
            return self._score_dicts([rows.to_dict()], reasons=reasons)[0]
        frame = frames.from_any(rows)
        found = frames.match(self.columns.names, frame.columns, allow_absent=allow_absent)
        scored = self.score_matrix(frames.to_matrix(frame, self.columns, found))
        if reasons:
            scored = scored.with_columns(self.reasons_column(frame, found, scored["flagged"]))
        if isinstance(rows, pl.DataFrame | pl.LazyFrame):
            return scored
        return type(rows)({cells.name: cells.to_numpy() for cells in scored}, index=rows.index)

    def _score_dicts(self, rows: Sequence[Features], *, reasons: bool) -> list[dict[str, Any]]:
        bound = [self._bind(row) for row in rows]
        scores = self.scores(self.columns.stack(bound))
        results = [
            {
                "score": score if known else None,
                "p_value": p_value if known else None,
                "flagged": flagged,
            }
            for score, p_value, known, flagged in zip(
                *(column.tolist() for column in (*scores, scores.flagged(self.manifest.fpr))),
                strict=True,
            )
        ]
        if reasons:
            for result, own in zip(results, explain_many(self, bound), strict=True):
                result["reasons"] = own
        return results

    def _bind(self, features: Features) -> Row:
        if not isinstance(features, Mapping):
            raise PeriscoreError(
                f"A row must be a dict of features, not {type(features).__name__}."
            )
        try:
            return self.columns.bind(features, self._tolerated)[0]
        except FieldError:
            # Converting every value would cost more than the graph, so it waits for one that needs it.
            converted = {name: plain(value) for name, value in features.items()}
            return self.columns.bind(converted, self._tolerated)[0]

    def score_matrix(self, matrix: Matrix) -> pl.DataFrame:
        scores = self.scores(matrix, offline_threads())
        columns = {"score": scores.score, "p_value": scores.p_value}
        flagged = scores.flagged(self.manifest.fpr)
        return pl.DataFrame({**columns, "flagged": flagged}, nan_to_null=True)

    def reasons_column(
        self, frame: pl.DataFrame, found: dict[str, str], flagged: pl.Series
    ) -> pl.Series:
        """Reasons in words for the flagged rows. Each costs as much as scoring 22 rows."""
        categories = {self.columns.names[i] for i in self.columns.codes}
        values = frames.to_values(frame.filter(flagged), found, categories)
        rows = [self.columns.bind_stored(row) for row in values.iter_rows(named=True)]
        texts = [" ".join(reason["text"] for reason in own) for own in explain_many(self, rows)]
        empty = pl.repeat(None, len(frame), dtype=pl.String, eager=True).alias("reasons")
        return empty.scatter(flagged.arg_true(), pl.Series(texts, dtype=pl.String))
