"""SQL for registered bundles and for the rollout that is in force."""

from datetime import datetime
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from sqlalchemy import Column, Connection, Table, func, insert, inspect, select, update

from periscore.clock import now
from periscore.database.engine import lock, upsert
from periscore.database.tables.registry import models, rollouts
from periscore.errors import NotFoundError, PeriscoreError
from periscore.inference.bundle import Bundle
from periscore.inference.manifest import MAX_NAME_LENGTH, Manifest
from periscore.registry.rollout import Rollout


class Registered(BaseModel):
    id: str
    name: str | None = None
    added_at: datetime
    manifest: Manifest


OLDEST_FIRST = (models.c.added_at, models.c.id)
LATEST = select(rollouts).order_by(rollouts.c.id.desc()).limit(1)


def add(connection: Connection, bundle: Bundle, name: str | None = None) -> None:
    """A `name` also renames a model that is registered already."""
    if name is not None and not (0 < len(name) <= MAX_NAME_LENGTH and name.isprintable()):
        raise PeriscoreError(f"A model's name is 1 to {MAX_NAME_LENGTH} characters on one line.")
    own_name = bundle.manifest.name or Path(bundle.origin).resolve().name[:MAX_NAME_LENGTH]
    if bundle.id not in ids(connection):
        row = {
            "id": bundle.id,
            "manifest": bundle.manifest_json,
            "graph": bundle.graph,
            "columns": bundle.manifest.training.columns,
            "added_at": now(),
        }
        connection.execute(upsert(connection, models).on_conflict_do_nothing(), row)
    named = update(models).where(models.c.id == bundle.id).values(name=name or own_name)
    connection.execute(named if name else named.where(models.c.name.is_(None)))


def ids(connection: Connection) -> list[str]:
    return list(connection.scalars(select(models.c.id).order_by(*OLDEST_FIRST)))


def names(connection: Connection) -> dict[str, str]:
    """What people call each model, by id. Two models may share a name."""
    query = select(models.c.id, func.coalesce(models.c.name, models.c.id))
    return dict(connection.execute(query.order_by(*OLDEST_FIRST)).all())


def title(connection: Connection, model_id: str | None) -> str:
    """A model's name and id, for a sentence."""
    if model_id is None:
        return "no model"
    name = one(connection, model_id, "name").name
    return f"{name} ({model_id})" if name else model_id


def find(connection: Connection, id_or_name: str) -> str:
    known = names(connection)
    found = [id_ for id_, name in known.items() if name == id_or_name]
    if id_or_name in known or not found:
        return str(one(connection, id_or_name, "id").id)
    if len(found) > 1:
        raise PeriscoreError(f"Several models are named {id_or_name!r}: use {' or '.join(found)}.")
    return found[0]


def one(connection: Connection, model_id: str, *columns: str) -> Any:
    row = connection.execute(select(*models.c[columns]).where(models.c.id == model_id)).first()
    if row is None:
        raise NotFoundError(f"There is no model {model_id!r}. `periscore models list` shows them.")
    return row


def bundle(connection: Connection, model_id: str) -> Bundle:
    graph, manifest_json = one(connection, model_id, "graph", "manifest")
    return Bundle(graph, manifest_json, f"model {model_id}")


def manifest(connection: Connection, model_id: str) -> Manifest:
    return Manifest.model_validate_json(one(connection, model_id, "manifest").manifest)


def listing(connection: Connection) -> tuple[list[Registered], Rollout]:
    """The models, oldest first, and the rollout. The database need not have been migrated."""

    def stored(table: Table) -> list[Column[Any]]:
        found = inspect(connection).get_columns(table.name)
        return [table.c[column["name"]] for column in found if column["name"] != "graph"]

    rows = connection.execute(select(*stored(models)).order_by(*OLDEST_FIRST)).mappings()
    registered = [
        Registered.model_validate(
            {**row, "manifest": Manifest.model_validate_json(row["manifest"])}
        )
        for row in rows
    ]
    latest = connection.execute(LATEST.with_only_columns(*stored(rollouts))).mappings().first()
    return registered, Rollout.model_validate(dict(latest or {}))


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
    row = {**new.model_dump(exclude={"id"}), "at": now(), "actor": actor, "action": action}
    connection.execute(insert(rollouts), row)


def last_served(connection: Connection) -> str | None:
    """The model that `periscore serve` was last given."""
    query = LATEST.with_only_columns(rollouts.c.live).where(rollouts.c.action == "serve")
    return connection.scalars(query).first()
