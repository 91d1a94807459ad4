"""Stored decisions as a table that `train` reads."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any

import polars as pl
from sqlalchemy import Connection

from periscore.decisions import store as decisions
from periscore.errors import PeriscoreError
from periscore.inference.values import category
from periscore.labels import store as labels
from periscore.monitoring.retention import sample_start
from periscore.registry import store as registry
from periscore.settings import Settings
from periscore.tables.roles import ID, RESERVED_PREFIX, TIME, WEIGHT
from periscore.tables.writer import write_table


def export_decisions(
    connection: Connection, settings: Settings, out: Path, since: datetime | None
) -> tuple[int, int]:
    """Returns the number of rows and of frauds. Columns are named as in the latest model's table.

    Where retention has thinned the decisions, no weight could make up for it, so of those days
    only the frauds are written.
    """
    used = decisions.models_used(connection)
    manifests = [
        registry.manifest(connection, id_) for id_ in registry.ids(connection) if id_ in used
    ]
    if not manifests:
        raise PeriscoreError("The database holds no decisions to export.")
    texts = {f.name for manifest in manifests for f in manifest.features if f.kind == "category"}
    names = list(
        dict.fromkeys(f.name for manifest in reversed(manifests) for f in manifest.features)
    )
    latest = manifests[-1].training
    schema = {
        latest.id_column or ID: pl.String(),
        latest.time_column or TIME: pl.Datetime("us", "UTC"),
        latest.label_column: pl.Int8(),
        WEIGHT: pl.Float64(),
        RESERVED_PREFIX + "verdict": pl.String(),
        RESERVED_PREFIX + "score": pl.Float64(),
        RESERVED_PREFIX + "model": pl.String(),
    }
    names = [name for name in names if name not in schema]
    schema |= {name: pl.String() if name in texts else pl.Float32() for name in names}
    known = defaultdict(list)
    for label in labels.find(connection):
        known[label.merchant_id].append(label)
    fair_since = sample_start(connection, settings)
    rows = frauds = 0

    def cells(decision: Any) -> list[object] | None:
        said = {decision.status} | {
            label.label
            for label in known.get(decision.merchant_id, ())
            if label.covers(decision.as_of, decision.as_of, settings.label_window)
        }
        verdict = next((v for v in ("fraud", "legitimate", "unsure") if v in said), None)
        old = decision.received_at < fair_since
        if old and verdict != "fraud":
            return None
        values = decision.features | {name: category(decision.features.get(name)) for name in texts}
        return [
            *(
                decision.merchant_id,
                decision.as_of,
                {"fraud": 1, "legitimate": 0}.get(verdict or ""),
            ),
            *(1.0 if old else 1 / decision.chance, verdict, decision.score, decision.model),
            *map(values.get, names),
        ]

    def frames() -> Iterator[pl.DataFrame]:
        nonlocal rows, frauds
        for batch in decisions.with_verdicts(connection, since):
            frame = pl.DataFrame(list(filter(None, map(cells, batch))), schema, orient="row")
            rows, frauds = rows + len(frame), frauds + int(frame[latest.label_column].sum())
            yield frame
        if not rows:
            raise PeriscoreError("The database holds no decisions from that day on.")

    return write_table(frames(), out, manifests[-1].recipe), frauds
