"""SQL for registered bundles and for the rollout that is in force."""

from collections.abc import Sequence
from datetime import datetime
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Connection, insert, select

from periscore.clock import now
from periscore.database.engine import lock, upsert
from periscore.database.tables.registry import models, rollouts
from periscore.errors import PeriscoreError
from periscore.inference.bundle import Bundle
from periscore.inference.manifest import Manifest


class Rollout(BaseModel):
    """`fpr` overrides the live model's own. `earlier` is the stack that rollbacks return along."""

    live: str | None = None
    shadow: str | None = None
    fpr: float | None = None
    earlier: list[str] = []

    def fpr_of(self, manifest: Manifest) -> float:
        """The false-positive rate at which this model scores."""
        return self.fpr or manifest.fpr


class Registered(BaseModel):
    id: str
    added_at: datetime
    manifest: Manifest


IDS = select(models.c.id).order_by(models.c.added_at, models.c.id)
LATEST_FIRST = select(rollouts).order_by(rollouts.c.id.desc())
LATEST = LATEST_FIRST.limit(1)


def add(connection: Connection, bundle: Bundle) -> None:
    if bundle.id not in ids(connection):
        row = {
            "id": bundle.id,
            "manifest": bundle.manifest_json,
            "graph": bundle.graph,
            "columns": bundle.manifest.training.columns,
            "added_at": now(),
        }
        connection.execute(upsert(connection, models).on_conflict_do_nothing(), row)


def ids(connection: Connection) -> list[str]:
    return list(connection.scalars(IDS))


def one(connection: Connection, model_id: str, *columns: str) -> Any:
    row = connection.execute(select(*models.c[columns]).where(models.c.id == model_id)).first()
    if row is None:
        raise PeriscoreError(f"There is no model {model_id!r}. `periscore models list` shows them.")
    return row


def bundle(connection: Connection, model_id: str) -> Bundle:
    graph, manifest_json = one(connection, model_id, "graph", "manifest")
    return Bundle(graph, manifest_json, f"model {model_id}")


def describe(connection: Connection, model_id: str) -> Registered:
    added_at, text = one(connection, model_id, "added_at", "manifest")
    return Registered(id=model_id, added_at=added_at, manifest=Manifest.model_validate_json(text))


def column_names(connection: Connection) -> list[str]:
    """Every column that a registered model's training table had."""
    return sorted(
        {name for names in connection.scalars(select(models.c["columns"])) for name in names}
    )


def rollout(connection: Connection) -> Rollout:
    return Rollout.model_validate(dict(connection.execute(LATEST).mappings().first() or {}))


def locked_rollout(connection: Connection) -> Rollout:
    lock(connection, ["rollout"])
    return rollout(connection)


def record(connection: Connection, new: Rollout, action: str, actor: str) -> None:
    row = {**new.model_dump(), "at": now(), "actor": actor, "action": action}
    connection.execute(insert(rollouts), row)


def changes(connection: Connection, limit: int) -> Sequence[Any]:
    return connection.execute(LATEST_FIRST.limit(limit)).all()


def last_served(connection: Connection) -> str | None:
    """The model that `periscore serve` was last given."""
    return connection.scalar(
        LATEST.with_only_columns(rollouts.c.live).where(rollouts.c.action == "serve")
    )


def names(connection: Connection) -> dict[str, str]:
    """What people call each model."""
    return {id_: id_ for id_ in ids(connection)}
