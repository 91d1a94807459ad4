"""Scoring from Python: dicts, and pandas or Polars frames."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, overload

import numpy as np
import polars as pl

from periscore.inference import frames
from periscore.inference.bundle import Bundle
from periscore.inference.graph import offline_threads
from periscore.inference.reasons import explain, in_words
from periscore.inference.rows import Row
from periscore.inference.scorer import Scorer
from periscore.inference.values import Matrix

Features = Mapping[str, Any]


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

        A dict may leave features out. A frame may lack columns only with `allow_absent`.
        """
        if isinstance(rows, Mapping):
            return self._score_dicts([rows], reasons=reasons)[0]
        if isinstance(rows, Sequence):
            return self._score_dicts(rows, reasons=reasons)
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
            for result, row in zip(results, bound, strict=True):
                result["reasons"] = explain(self, row)
        return results

    def _bind(self, features: Features) -> Row:
        # In Python, unlike in JSON, NaN is the usual way to say that a value is missing.
        plain = {n: v.item() if isinstance(v, np.generic) else v for n, v in features.items()}
        known = {name: value if value == value else None for name, value in plain.items()}  # noqa: PLR0124
        return self.columns.bind(known, self._tolerated)[0]

    def score_matrix(self, matrix: Matrix) -> pl.DataFrame:
        scores = self.scores(matrix, offline_threads())
        columns = {"score": scores.score, "p_value": scores.p_value}
        flagged = scores.flagged(self.manifest.fpr)
        return pl.DataFrame({**columns, "flagged": flagged}, nan_to_null=True)

    def reasons_column(
        self, frame: pl.DataFrame, found: dict[str, str], flagged: pl.Series
    ) -> pl.Series:
        """Reasons in words for the flagged rows. Each costs as much as scoring 200 rows."""
        categories = {self.columns.names[i] for i in self.columns.codes}
        values = frames.to_values(frame.filter(flagged), found, categories)
        texts = [
            "; ".join(map(in_words, explain(self, self.columns.bind_stored(row))))
            for row in values.iter_rows(named=True)
        ]
        empty = pl.repeat(None, len(frame), dtype=pl.String, eager=True).alias("reasons")
        return empty.scatter(flagged.arg_true(), pl.Series(texts, dtype=pl.String))
