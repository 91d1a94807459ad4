"""SQL for API keys. Only a key's hash is stored."""

import secrets
from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, RowMapping, select, update

from periscore.access.principal import Scope, digest
from periscore.clock import now
from periscore.database.engine import lock, upsert
from periscore.database.tables.access import api_keys
from periscore.errors import PeriscoreError

ACTIVE = select(*api_keys.c["digest", "name", "scopes"]).where(api_keys.c.revoked_at.is_(None))


def create(connection: Connection, name: str, scopes: Iterable[Scope]) -> str:
    key = "psk_" + secrets.token_urlsafe(32)
    row = {"name": name, "digest": digest(key.encode()), "scopes": sorted(set(scopes))}
    statement = upsert(connection, api_keys).on_conflict_do_nothing().returning(api_keys.c.name)
    if connection.execute(statement, {**row, "created_at": now()}).first() is None:
        raise PeriscoreError(f"A key named {name!r} exists or once did. Choose another name.")
    return key


def create_first(connection: Connection) -> str | None:
    """An admin key, unless there has been one."""
    lock(connection, ["first key"])
    if any(Scope.ADMIN in key["scopes"] or key["name"] == "first" for key in listing(connection)):
        return None
    return create(connection, "first", [Scope.ADMIN])


def revoke(connection: Connection, name: str) -> None:
    active = update(api_keys).where(api_keys.c.name == name, api_keys.c.revoked_at.is_(None))
    if not connection.execute(active, {"revoked_at": now()}).rowcount:
        raise PeriscoreError(f"There is no active key named {name!r}.")


def listing(connection: Connection) -> Sequence[RowMapping]:
    query = select(*api_keys.c["name", "scopes", "created_at", "revoked_at"])
    return connection.execute(query.order_by(api_keys.c.created_at)).mappings().all()


def active(connection: Connection) -> dict[str, tuple[str, list[Scope]]]:
    """Each active key's name and scopes, by its hash."""
    return {row.digest: (row.name, row.scopes) for row in connection.execute(ACTIVE)}
