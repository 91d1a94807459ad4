"""Bringing a database to this release's schema."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path

from alembic import command
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from psycopg.errors import UndefinedColumn, UndefinedTable
from sqlalchemy import Connection, text

from periscore.database.engine import Database, DatabaseUnavailableError, database_url, lock
from periscore.errors import PeriscoreError
from periscore.settings import Settings

VERSION_TABLE = "periscore_version"
OLDER = (
    "The database has an older release's schema. Use the service's release of Periscore, or "
    "upgrade the service, or stop it and run `periscore migrate`."
)
OTHERS_CONNECTED = text(
    "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() "
    "AND application_name = 'periscore' AND pid <> pg_backend_pid()"
)
WITHOUT_LIMITS = text(
    "SELECT set_config(name, '0', true) "
    "FROM unnest(ARRAY['lock_timeout', 'statement_timeout']) AS name"
)


def alembic_config(connection: Connection | None = None) -> Config:
    config = Config(attributes={"connection": connection})
    folder = str(Path(__file__).with_name("migrations"))
    config.set_main_option("script_location", folder.replace("%", "%%"))
    return config


@cache
def known_revisions() -> list[str]:
    """Newest first."""
    return [
        step.revision for step in ScriptDirectory.from_config(alembic_config()).walk_revisions()
    ]


def revision(connection: Connection) -> str | None:
    """None for an empty database. One from a newer release is refused."""
    context = MigrationContext.configure(connection, opts={"version_table": VERSION_TABLE})
    if (found := context.get_current_revision()) not in (None, *known_revisions()):
        raise PeriscoreError(
            f"The database was written by a newer release (revision {found}). Upgrade Periscore."
        )
    return found


def migrate(connection: Connection) -> None:
    """Of several replicas that start together, one migrates and the others wait for it."""
    if revision(connection) != known_revisions()[0]:
        if connection.dialect.name == "postgresql":
            connection.execute(WITHOUT_LIMITS)
        lock(connection, ["migration"])
        command.upgrade(alembic_config(connection), "head")


@contextmanager
def open_database(settings: Settings) -> Iterator[Database]:
    """For a command that writes. It does not upgrade the schema under a running service."""
    with Database(database_url(settings)) as database:
        with database.transaction() as connection:
            older = revision(connection) in known_revisions()[1:]
            if older and not database.embedded and connection.scalar(OTHERS_CONNECTED):
                raise PeriscoreError(OLDER)
            migrate(connection)
        yield database


@contextmanager
def reading(settings: Settings) -> Iterator[Connection]:
    """For a command that only reads. It leaves an older database as it is."""
    with Database(database_url(settings)) as database:
        with database.transaction(write=False) as connection:
            found = revision(connection)
        current = found == known_revisions()[0]
        # The embedded database is upgraded for the length of the transaction alone.
        upgrade = not current and (database.embedded or found is None)
        try:
            with database.transaction(write=upgrade) as connection:
                if upgrade:
                    migrate(connection)
                yield connection
                connection.rollback()
        except DatabaseUnavailableError as error:
            if not current and isinstance(error.__cause__, UndefinedColumn | UndefinedTable):
                raise PeriscoreError(OLDER) from None
            raise


def write_nothing(connection: Connection) -> None:
    """Fails where a write would be refused."""
    connection.exec_driver_sql("UPDATE periscore_version SET version_num = version_num WHERE 1 = 0")
