"""Cutting off database work whose caller has given up, so that its thread and locks are freed."""

import os
import socket
import sqlite3
import threading
from contextlib import suppress
from contextvars import ContextVar
from typing import Any

import psycopg
from sqlalchemy import Engine, event

current: ContextVar[Attempt | None] = ContextVar("attempt", default=None)


class Attempt:
    """A thread enters it for one transaction. It knows the connection that the thread holds."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._connection: Any = None
        self._abandoned = False

    def __enter__(self) -> None:
        self._token = current.set(self)

    def __exit__(self, *_error: object) -> None:
        current.reset(self._token)
        self._hold(None)

    @staticmethod
    def watch(engine: Engine) -> None:
        def taken(connection: Any, *_: object) -> None:
            if attempt := current.get():
                attempt._hold(connection)

        event.listen(engine, "connect", taken, insert=True)  # before the dialect's first queries
        event.listen(engine, "checkout", taken)
        for returned in ("checkin", "close"):
            event.listen(engine, returned, lambda *_: taken(None))

    def _hold(self, connection: Any) -> None:
        with self._lock:
            self._connection = connection
        if self._abandoned:
            self.abandon()

    def abandon(self) -> None:
        """A silent peer would never answer a request to cancel, so the socket is shut instead.

        SQLAlchemy takes that for a lost server, and replaces the pool's other connections too.
        """
        with self._lock, suppress(OSError, psycopg.Error, sqlite3.Error):
            self._abandoned = True
            if isinstance(self._connection, sqlite3.Connection):
                self._connection.interrupt()
            elif self._connection is not None:
                with socket.socket(fileno=os.dup(self._connection.fileno())) as peer:
                    peer.shutdown(socket.SHUT_RDWR)
