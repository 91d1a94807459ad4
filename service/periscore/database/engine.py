"""Transactions, from synchronous code or from the event loop."""

import asyncio
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from hashlib import blake2b
from pathlib import Path
from typing import Self

import orjson
import psycopg
from sqlalchemy import URL, Connection, Table, create_engine, event, exc, make_url, text
from sqlalchemy.dialects import postgresql, sqlite
from sqlalchemy.pool import ConnectionPoolEntry

from periscore.database.attempt import Attempt
from periscore.errors import PeriscoreError, UnavailableError
from periscore.settings import Settings

CONNECTIONS = 4
DEADLINE_SECONDS = 10.0
# A replica that vanishes inside a transaction keeps its locks this long. Others wait longer.
IDLE_SECONDS, LOCK_SECONDS = 10, 20
# A failed write counts against the database's health for this long, or until one succeeds.
FAILURE_SECONDS = 5
POSTGRES_OPTIONS = {
    "connect_timeout": 3,
    # A peer that vanished is noticed in seconds, not in the kernel's two hours.
    "keepalives_idle": 10,
    "keepalives_interval": 5,
    "tcp_user_timeout": 20_000,
    "application_name": "periscore",
    "client_encoding": "utf8",
    # A pooler in transaction mode hands each transaction another session.
    "prepare_threshold": None,
    "autocommit": True,  # `transaction` issues BEGIN itself
}
LOCK = text("SELECT pg_advisory_xact_lock(key) FROM unnest(CAST(:keys AS bigint[])) AS key")
DRIVER_ERRORS = (exc.DBAPIError, exc.TimeoutError, psycopg.Error, sqlite3.Error)
# Only these are the fault of the data. A read-only standby, a full disk or a lost connection may
# pass, so callers keep their records and try again.
DATA_ERRORS = (psycopg.IntegrityError, psycopg.DataError, sqlite3.IntegrityError, sqlite3.DataError)


class DatabaseUnavailableError(UnavailableError):
    """The database did not answer in time, or refused for a reason of its own."""


def database_url(settings: Settings) -> URL:
    if settings.database_url is None:
        return sqlite_url(settings.data_path("periscore.db"))
    try:
        url = make_url(settings.database_url.get_secret_value())
        if url.get_backend_name() in ("postgres", "postgresql"):
            return url.set(drivername="postgresql+psycopg")
        if url.get_backend_name() == "sqlite" and url.database not in (None, "", ":memory:"):
            return url.set(drivername="sqlite")
    except exc.ArgumentError, ValueError:
        pass
    raise PeriscoreError("PERISCORE_DATABASE_URL must look like postgresql://user:password@host/db")


def sqlite_url(path: Path) -> URL:
    return URL.create("sqlite", database=str(path.resolve()))


def prepare_sqlite(connection: sqlite3.Connection, _record: object) -> None:
    connection.isolation_level = None  # `transaction` issues BEGIN itself
    connection.executescript(
        "PRAGMA journal_mode=WAL; PRAGMA synchronous=FULL; PRAGMA foreign_keys=ON"
    )


def begin_postgres(deadline: float | None, *, write: bool) -> str:
    """One round trip. The limits are the transaction's, so they hold behind a pooler too."""
    limits = {
        "jit": "off",  # compiling these short queries takes longer than running them
        "lock_timeout": f"'{LOCK_SECONDS}s'",
        "statement_timeout": round((deadline or 0) * 1000),
        "idle_in_transaction_session_timeout": f"'{IDLE_SECONDS if write or deadline else 0}s'",
    }
    return "BEGIN;" + "".join(f"SET LOCAL {name} = {value};" for name, value in limits.items())


class Database:
    """A pool of connections. Work is a function of a connection, run in one transaction."""

    def __init__(self, url: URL) -> None:
        self.url = url
        self.embedded = url.get_backend_name() == "sqlite"
        options = {"timeout": DEADLINE_SECONDS} if self.embedded else POSTGRES_OPTIONS
        self.engine = create_engine(
            url,
            connect_args={name: value for name, value in options.items() if name not in url.query},
            pool_size=CONNECTIONS,
            max_overflow=CONNECTIONS,
            pool_timeout=2,
            hide_parameters=True,
            json_serializer=lambda value: orjson.dumps(value).decode(),
            json_deserializer=orjson.loads,
        )
        if self.embedded:
            event.listen(self.engine, "connect", prepare_sqlite)
        else:
            event.listen(self.engine, "checkout", self._drop_if_read_only)
        Attempt.watch(self.engine)
        self._threads = ThreadPoolExecutor(CONNECTIONS)
        self._failing_until = self._refused_at = 0.0

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self._threads.shutdown(cancel_futures=True)
        self.engine.dispose()

    def _drop_if_read_only(
        self, _driver: object, entry: ConnectionPoolEntry, _proxy: object
    ) -> None:
        """A session that began read-only stays so. After a refusal, the pool replaces them all."""
        if entry.info.setdefault("opened_at", time.monotonic()) < self._refused_at:
            raise exc.DisconnectionError

    @property
    def writes_failing(self) -> bool:
        return time.monotonic() < self._failing_until

    @contextmanager
    def transaction(
        self, *, write: bool = True, deadline: float | None = None
    ) -> Iterator[Connection]:
        try:
            with self._begin(deadline, write=write) as connection:
                yield connection
                connection.commit()
        except DRIVER_ERRORS as error:
            cause = getattr(error, "orig", None) or error
            if isinstance(cause, DATA_ERRORS):
                raise
            if isinstance(cause, psycopg.errors.ReadOnlySqlTransaction):
                self._refused_at = time.monotonic()
            place = self.url.set(query={}).render_as_string(hide_password=True)
            reason = str(cause).partition("\n")[0]
            raise DatabaseUnavailableError(f"Cannot use the database {place}: {reason}") from cause

    def _begin(self, deadline: float | None, *, write: bool, retry: bool = True) -> Connection:
        embedded = "BEGIN IMMEDIATE" if write else "BEGIN"
        connection = self.engine.connect()
        try:
            connection.exec_driver_sql(
                embedded if self.embedded else begin_postgres(deadline, write=write)
            )
        except exc.DBAPIError as error:
            connection.close()
            if not (retry and error.connection_invalidated):
                raise
            return self._begin(deadline, write=write, retry=False)  # it had died in the pool
        return connection

    async def read[T](
        self, work: Callable[[Connection], T], deadline: float = DEADLINE_SECONDS
    ) -> T:
        return await self._run(work, deadline, write=False)

    async def write[T](
        self, work: Callable[[Connection], T], deadline: float = DEADLINE_SECONDS
    ) -> T:
        """Work that misses its deadline may still commit, so it must be safe to repeat."""
        try:
            result = await self._run(work, deadline, write=True)
        except DatabaseUnavailableError:
            self._failing_until = time.monotonic() + FAILURE_SECONDS
            raise
        self._failing_until = 0.0
        return result

    async def _run[T](self, work: Callable[[Connection], T], deadline: float, *, write: bool) -> T:
        attempt = Attempt()

        def run() -> T:
            with attempt, self.transaction(write=write, deadline=deadline) as connection:
                return work(connection)

        # The thread owns the connection from start to end, so a caller that gives up leaks nothing.
        try:
            async with asyncio.timeout(deadline):
                return await asyncio.get_running_loop().run_in_executor(self._threads, run)
        except TimeoutError:
            raise DatabaseUnavailableError("The database did not answer in time") from None
        finally:
            attempt.abandon()


def lock(connection: Connection, names: Iterable[str]) -> None:
    """Hold these names until the transaction ends. SQLite has one writer at a time anyway."""
    if connection.dialect.name == "postgresql":
        digests = (blake2b(name.encode(), digest_size=8).digest() for name in set(names))
        keys = sorted(int.from_bytes(digest, signed=True) for digest in digests)
        connection.execute(LOCK, {"keys": keys})


def upsert(connection: Connection, table: Table) -> postgresql.Insert | sqlite.Insert:
    """An INSERT that can take an ON CONFLICT clause."""
    return (postgresql if connection.dialect.name == "postgresql" else sqlite).insert(table)  # type: ignore[no-any-return]
