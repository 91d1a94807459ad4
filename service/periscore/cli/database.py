"""The database, for commands."""

import getpass
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from sqlalchemy import Connection


@contextmanager
def transaction(*, write: bool = True) -> Iterator[Connection]:
    from periscore.database.migrate import open_database, reading
    from periscore.settings import read_settings

    if write:
        with open_database(read_settings()) as database, database.transaction() as connection:
            yield connection
    else:
        with reading(read_settings()) as connection:
            yield connection


def operator() -> str:
    """Who a change from the command line is recorded under."""
    try:
        return f"cli:{getpass.getuser()}"
    except KeyError, OSError:  # a container's user may have no name
        return "cli"
