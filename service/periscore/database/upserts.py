"""Writing rows that may exist. Each statement is built once, as that costs more than running it."""

from collections.abc import Mapping, Sequence
from functools import cache
from typing import Any

from sqlalchemy import Connection, Insert, Table
from sqlalchemy.dialects import postgresql, sqlite

Rows = Sequence[Mapping[str, Any]]


def put(connection: Connection, table: Table, rows: Rows) -> None:
    """Insert rows, or set their columns in the rows that have the same primary key."""
    write(connection, table, rows, adding=False)


def add_to(connection: Connection, table: Table, rows: Rows) -> None:
    """Insert rows of counts, or add them to the rows that have the same primary key."""
    write(connection, table, rows, adding=True)


def write(connection: Connection, table: Table, rows: Rows, *, adding: bool) -> None:
    if rows:
        key = table.primary_key.columns.keys()
        # Every writer takes its row locks in one order, so none can deadlock.
        ordered = sorted(rows, key=lambda row: [row[name] for name in key])
        names = tuple(name for name in rows[0] if name not in key)
        connection.execute(statement(connection.dialect.name, table, names, adding), ordered)


@cache
def statement(dialect: str, table: Table, names: tuple[str, ...], adding: bool) -> Insert:
    insert = postgresql.insert(table) if dialect == "postgresql" else sqlite.insert(table)
    new = insert.excluded
    values = {name: table.c[name] + new[name] if adding else new[name] for name in names}
    return insert.on_conflict_do_update(index_elements=list(table.primary_key), set_=values)
