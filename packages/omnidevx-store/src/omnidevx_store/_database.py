"""Transactions and migrations, over whichever database a subclass connects to."""

from __future__ import annotations

import os
import threading
import weakref
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any, ClassVar, Protocol, TypeVar

from omnidevx_store._schema import FORMAT, MIGRATIONS, refuse_newer
from omnidevx_store.errors import StorageError

T = TypeVar("T")

LOCK_WAIT_SECONDS = 60


class Rows(Protocol):
    def fetchone(self) -> Any: ...
    def fetchmany(self, size: int, /) -> list[Any]: ...
    def fetchall(self) -> list[Any]: ...


class Connection(Protocol):
    """The part of `sqlite3.Connection` that the store uses. Statements are in SQLite's dialect."""

    def execute(self, sql: str, parameters: Sequence[Any] = ..., /) -> Rows: ...
    def executemany(self, sql: str, rows: Sequence[Sequence[Any]], /) -> object: ...
    def rollback(self) -> None: ...
    def close(self) -> None: ...


FOR_UPDATE = " /* FOR UPDATE */"
"""Ends a query whose rows a write depends on. SQLite needs no row locks: it has one writer."""


class Database(ABC):
    """A pool of connections, opened as threads need them."""

    column_types: ClassVar[Mapping[str, str]]
    begin_read: ClassVar[str]
    begin_write: ClassVar[str]
    driver_error: ClassVar[type[Exception]]

    def __init__(self, name: str, readers: int, writers: int) -> None:
        self.name = name
        """Safe to show: it holds no password."""
        self._limits = readers, writers
        self._closed = False
        self._idle: list[Connection] = []
        self._make_slots()
        _open_databases.add(self)

    def read(self, work: Callable[[Connection], T]) -> T:
        """Run *work* on one consistent view of the store."""
        with self._read_slots:
            return self._transact(self.begin_read, work)

    def write(self, work: Callable[[Connection], T]) -> T:
        """Run *work* as one transaction, which is on disk by the time this returns."""
        with self._write_slots:
            return self._transact(self.begin_write, work)

    def close(self) -> None:
        self._closed = True
        self._close_idle()

    @abstractmethod
    def erase_deleted(self) -> None:
        """Remove what traces of deleted rows the database lets us remove."""

    @abstractmethod
    def _connect(self) -> Connection: ...

    @abstractmethod
    def _format(self, connection: Connection) -> int:
        """Return how many migrations have run."""

    @abstractmethod
    def _enter(self, connection: Connection, begin: str) -> int:
        """Begin a transaction, and return the format that the store has for as long as it lasts."""

    @abstractmethod
    def _set_format(self, connection: Connection, number: int) -> None: ...

    @abstractmethod
    def _begin_migration(self, connection: Connection) -> None:
        """Begin a transaction that no other process's migration can overlap."""

    @abstractmethod
    def _explain(self, error: Exception) -> StorageError: ...

    def _make_slots(self) -> None:
        readers, writers = self._limits
        self._write_slots = threading.Lock() if writers == 1 else threading.Semaphore(writers)
        self._read_slots = threading.Semaphore(readers) if readers else self._write_slots

    def _transact(self, begin: str, work: Callable[[Connection], T]) -> T:
        try:
            connection = self._begin(begin)
            try:
                result = work(connection)
                connection.execute("COMMIT")
            except BaseException:
                # A connection that cannot roll back is broken, and leaves the pool.
                with suppress(self.driver_error):
                    connection.rollback()
                    self._release(connection)
                raise
        except self.driver_error as error:
            raise self._explain(error) from error
        self._release(connection)
        return result

    def _begin(self, begin: str) -> Connection:
        if self._closed:
            raise StorageError(f"the engine for {self.name} is closed")
        while True:
            try:
                connection, pooled = self._idle.pop(), True
            except IndexError:
                connection, pooled = self._connect(), False
            try:
                if not pooled:
                    self._migrate(connection)
                # A later release may have migrated the store since this connection was opened.
                refuse_newer(self.name, self._enter(connection, begin))
            except BaseException as error:
                dropped = pooled and self._was_dropped(connection, error)
                connection.close()
                if not dropped:
                    raise
            else:
                return connection

    def _was_dropped(self, connection: Connection, error: BaseException) -> bool:
        """Tell whether a server hung up on an idle connection, so that a new one may work."""
        return False

    def _release(self, connection: Connection) -> None:
        self._idle.append(connection)
        if self._closed:
            self._close_idle()

    def _close_idle(self) -> None:
        with suppress(IndexError):
            while True:
                self._idle.pop().close()

    def _before_fork(self) -> None:
        # Neither database allows a connection to be used, or even closed, on both sides of a fork.
        self._close_idle()

    def _migrate(self, connection: Connection) -> None:
        if self._format(connection) == FORMAT:
            return
        self._begin_migration(connection)
        found = self._format(connection)
        refuse_newer(self.name, found)
        for migration in MIGRATIONS[found:]:
            for statement in migration:
                connection.execute(statement.format_map(self.column_types))
        self._set_format(connection, FORMAT)
        connection.execute("COMMIT")


_open_databases: weakref.WeakSet[Database] = weakref.WeakSet()


def _before_fork() -> None:
    for database in list(_open_databases):
        database._before_fork()


def _after_fork() -> None:
    for database in _open_databases:
        database._make_slots()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=_before_fork, after_in_child=_after_fork)
