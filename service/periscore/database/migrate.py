"""Bringing a database to this release's schema."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.util import CommandError
from sqlalchemy import Connection

from periscore.database.engine import Database, database_url, lock
from periscore.errors import PeriscoreError
from periscore.settings import Settings


def alembic_config(connection: Connection) -> Config:
    config = Config(attributes={"connection": connection})
    folder = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config


def migrate(connection: Connection) -> None:
    """Of several replicas that start together, one migrates and the others wait for it."""
    lock(connection, ["migration"])
    try:
        command.upgrade(alembic_config(connection), "head")
    except CommandError as error:
        message = f"The database was written by a newer release. Upgrade Periscore. ({error})"
        raise PeriscoreError(message) from None


@contextmanager
def open_database(settings: Settings) -> Iterator[Database]:
    with Database(database_url(settings)) as database:
        with database.transaction() as connection:
            migrate(connection)
        yield database


def write_nothing(connection: Connection) -> None:
    """Fails where a write would be refused."""
    connection.exec_driver_sql("UPDATE periscore_version SET version_num = version_num WHERE 1 = 0")
