"""From the ledger's features and a merchant's attributes to the row that a model reads."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

from periscore.engine.job import Job
from periscore.engine.live import Live
from periscore.features.onboarding import TRADE
from periscore.features.rows import FEATURES
from periscore.features.summary import MeasuredRows
from periscore.inference.rows import Columns, Row
from periscore.inference.values import Matrix, Value, readable
from periscore.zones import SECOND

PLACES = {name: place for place, name in enumerate(FEATURES)}
Attributes = Mapping[str, Any]


def by_name(rows: MeasuredRows, row: int) -> dict[str, Value]:
    cells = zip((*FEATURES, TRADE), (*readable(rows.values[row]), rows.mcc[row]), strict=True)
    return {name: cell for name, cell in cells if cell is not None}


def cell(rows: MeasuredRows, row: int, name: str) -> float | None:
    value = rows.values.item(row, PLACES[name])
    return None if math.isnan(value) else value


class ModelInputs:
    """A column that is not one of the ledger's numbers is the trade or an attribute."""

    def __init__(self, live: Live) -> None:
        features = live.scorer.manifest.features
        measured = [f.name in PLACES and f.kind == "number" for f in features]
        self._sources = [PLACES.get(feature.name, 0) for feature in features]
        self._others = [i for i, is_measured in enumerate(measured) if not is_measured]
        self._columns = Columns([features[i] for i in self._others]) if self._others else None
        also_read = set(live.shadow.columns.names if live.shadow else ())
        also_read.update(live.rules.others if live.rules else ())
        self._ignored = sorted(also_read.difference(live.scorer.columns.names))
        attributes = {features[i].name for i in self._others} | (also_read - PLACES.keys())
        recipe = live.scorer.manifest.recipe
        self._declared_trade = recipe is not None and TRADE in recipe.attributes
        self.reads_attributes = self._declared_trade or bool(attributes - {TRADE})

    def jobs(
        self,
        rows: MeasuredRows,
        chosen: list[int],
        merchants: Sequence[tuple[str, Attributes]],
        received: float,
    ) -> list[Job]:
        """A job, as yet without an id, for each of the `chosen` rows."""
        owners = [merchants[owner] for owner in rows.merchant[chosen].tolist()]
        others = [
            self._with_trade(own, rows.mcc[i]) for i, (_, own) in zip(chosen, owners, strict=True)
        ]
        matrix, texts = self._bind(rows.values[chosen].take(self._sources, axis=1), others)
        jobs = []
        for n, (i, as_of) in enumerate(
            zip(chosen, (rows.time[chosen] / SECOND).tolist(), strict=True)
        ):
            job = Job(owners[n][0], Row(matrix[n].tobytes(), texts[n]), as_of, as_of, received, "")
            job.degraded = ["currency"] if rows.unpriced[i] else ()
            for name in self._ignored:
                job.ignored[name] = cell(rows, i, name) if name in PLACES else others[n].get(name)
            jobs.append(job)
        return jobs

    def _with_trade(self, attributes: Attributes, trade: str | None) -> Attributes:
        declared = attributes.get(TRADE) if self._declared_trade else None
        return {**attributes, TRADE: trade if declared is None else declared}

    def _bind(
        self, matrix: Matrix, others: Sequence[Attributes]
    ) -> tuple[Matrix, list[dict[int, str]]]:
        """Fill in the other columns, and give each row's categories."""
        if self._columns is None:
            return matrix, [{} for _ in others]
        bound = list(map(self._columns.bind_stored, others))
        matrix[:, self._others] = self._columns.stack(bound)
        return matrix, [{self._others[i]: text for i, text in row.texts.items()} for row in bound]
