"""From the ledger's features and a merchant's attributes to the row that a model reads."""

import math
from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from periscore.engine.job import Job
from periscore.engine.live import Live
from periscore.features.onboarding import TRADE
from periscore.features.rows import FEATURES
from periscore.features.summary import Rows
from periscore.inference.rows import Columns, Row
from periscore.inference.values import Value, readable
from periscore.zones import SECOND

PLACES = {name: place for place, name in enumerate(FEATURES)}
Attributes = Mapping[str, Any]


def by_name(rows: Rows, row: int) -> dict[str, Value]:
    cells = zip((*FEATURES, TRADE), (*readable(rows.values[row]), rows.mcc[row]), strict=True)
    return {name: cell for name, cell in cells if cell is not None}


def cell(rows: Rows, row: int, name: str) -> float | None:
    value = rows.values.item(row, PLACES[name])
    return None if math.isnan(value) else value


class Inputs:
    """A column that is not one of the ledger's numbers is the trade or an attribute."""

    def __init__(self, live: Live) -> None:
        features = live.scorer.manifest.features
        measured = [f.name in PLACES and f.kind == "number" for f in features]
        self._sources = [PLACES.get(feature.name, 0) for feature in features]
        self._others = [i for i, is_measured in enumerate(measured) if not is_measured]
        self._columns = Columns([features[i] for i in self._others]) if self._others else None
        also_read = {*live.rules.others, *(live.shadow.columns.names if live.shadow else ())}
        self._ignored = sorted(also_read.difference(live.scorer.columns.names))
        attributes = {features[i].name for i in self._others} | (also_read - PLACES.keys())
        recipe = live.scorer.manifest.recipe
        self._declared_trade = recipe is not None and TRADE in recipe.attributes
        self.reads_attributes = self._declared_trade or bool(attributes - {TRADE})

    def jobs(
        self,
        rows: Rows,
        chosen: Sequence[int],
        merchants: Sequence[tuple[str, Attributes]],
        received: float,
    ) -> list[Job]:
        """A job, as yet without an id, for each of the `chosen` rows."""
        matrix = rows.values[np.ix_(chosen, self._sources)]
        owners, times = rows.merchant.tolist(), (rows.time / SECOND).tolist()
        jobs = []
        for values, i in zip(matrix, chosen, strict=True):
            merchant_id, attributes = merchants[owners[i]]
            declared = attributes.get(TRADE) if self._declared_trade else None
            others = {**attributes, TRADE: rows.mcc[i] if declared is None else declared}
            texts = {}
            if self._columns:
                bound = self._columns.bind_stored(others)
                values[self._others] = bound.array
                texts = {self._others[place]: text for place, text in bound.texts.items()}
            job = Job(merchant_id, Row(values.tobytes(), texts), times[i], times[i], received, "")
            for name in self._ignored:
                job.ignored[name] = cell(rows, i, name) if name in PLACES else others.get(name)
            jobs.append(job)
        return jobs
