"""The shared database: PostgreSQL, through psycopg."""

from __future__ import annotations

import os
from collections.abc import Sequence
from functools import cache
from typing import Any, ClassVar

import psycopg
from psycopg.conninfo import conninfo_to_dict

from omnidevx_core.errors import UsageError
from omnidevx_store._database import FOR_UPDATE, LOCK_WAIT_SECONDS, Connection, Database, Rows
from omnidevx_store.errors import StorageError, StorageFullError

_MIGRATION_LOCK = int.from_bytes(b"omnidevx")
_FORMAT = "SELECT max(number) FROM omnidevx_format"
_CONNECT_SECONDS = 10
# With the system's own settings, a server that has vanished is noticed after two hours.
_DEFAULTS = {
    "keepalives_idle": 30,
    "keepalives_interval": 10,
    "tcp_user_timeout": 120_000,  # Keepalives pause while a statement goes unacknowledged.
    "application_name": "omnidevx",
}
_BAD_URL = (
    "the store's URL is not valid; write postgresql://USER:PASSWORD@HOST:PORT/DATABASE,"
    " with any @, /, % or space in the password percent-encoded"
)


@cache
def _translated(sql: str) -> str:
    return sql.replace("?", "%s").replace(FOR_UPDATE, " FOR UPDATE")


class _Connection:
    """Makes a psycopg connection take the statements that SQLite takes."""

    def __init__(self, connection: psycopg.Connection[Any]) -> None:
        self.driver = connection
        self.rollback = connection.rollback
        self.close = connection.close

    def execute(self, sql: str, parameters: Sequence[Any] = (), /) -> Rows:
        return self.driver.execute(_translated(sql), parameters or None)

    def executemany(self, sql: str, rows: Sequence[Sequence[Any]], /) -> None:
        if len(rows) == 1:
            # `executemany` sets up a pipeline, which costs more than one statement does.
            self.execute(sql, rows[0])
        elif rows:
            self.driver.cursor().executemany(_translated(sql), rows)


class PostgreSQL(Database):
    column_types: ClassVar = {"key": "BIGINT", "id": 'TEXT COLLATE "C"', "clustered": ""}
    begin_read = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
    # At this level a writer that waited for a row lock goes on to see what it waited for.
    begin_write = (
        f"BEGIN ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '{LOCK_WAIT_SECONDS}s';"
        # Or a writer whose machine lost power would keep its locks for hours.
        f" SET LOCAL idle_in_transaction_session_timeout = '{LOCK_WAIT_SECONDS}s'"
    )
    driver_error = psycopg.Error

    def __init__(self, url: str) -> None:
        # libpq quotes a URL that it cannot parse, and takes the tail of a password with a bare
        # @ or / in it for the host, port or database. So none of that may reach an error.
        try:
            settings = conninfo_to_dict(url)
        except (psycopg.Error, UnicodeError):
            raise UsageError(_BAD_URL) from None
        self._settings: dict[str, Any] = {name: str(value) for name, value in settings.items()}
        host, database = self._settings.get("host", ""), self._settings.get("dbname", "")
        if "@" in host[1:] + database + self._settings.get("port", ""):
            raise UsageError(_BAD_URL)
        if "PGCONNECT_TIMEOUT" not in os.environ:
            self._settings.setdefault("connect_timeout", _CONNECT_SECONDS)
        self._settings = {**_DEFAULTS, **self._settings, "client_encoding": "UTF8"}
        super().__init__(f"postgresql://{host}/{database}", readers=4, writers=6)

    def erase_deleted(self) -> None:
        """The server's own vacuum reclaims deleted rows."""

    def _connect(self) -> Connection:
        # A pooler may run the next transaction on a connection that lacks a prepared statement.
        driver = psycopg.connect(autocommit=True, prepare_threshold=None, **self._settings)
        return _Connection(driver)

    def _was_dropped(self, connection: Connection, error: BaseException) -> bool:
        return isinstance(error, psycopg.OperationalError)

    def _format(self, connection: Connection) -> int:
        # `to_regclass` answers from a cache, which can miss a migration that we just waited for.
        exists = connection.execute(
            "SELECT 1 FROM pg_tables"
            " WHERE tablename = 'omnidevx_format' AND schemaname = ANY (current_schemas(false))"
        ).fetchone()
        if not exists:
            return 0
        return int(connection.execute(_FORMAT).fetchone()[0])

    def _enter(self, connection: Connection, begin: str) -> int:
        # A write waits for a migration, and holds the next off. All this is one round trip.
        if begin == self.begin_write:
            begin += f"; SELECT pg_advisory_xact_lock_shared({_MIGRATION_LOCK})"
        results: Any = connection.execute(f"{begin}; {_FORMAT}")
        return int(results.set_result(-1).fetchone()[0])

    def _set_format(self, connection: Connection, number: int) -> None:
        connection.execute("CREATE TABLE IF NOT EXISTS omnidevx_format (number BIGINT PRIMARY KEY)")
        connection.execute(
            "INSERT INTO omnidevx_format VALUES (?) ON CONFLICT DO NOTHING", (number,)
        )

    def _begin_migration(self, connection: Connection) -> None:
        connection.execute(self.begin_write)
        connection.execute("SELECT pg_advisory_xact_lock(?)", (_MIGRATION_LOCK,))

    def _explain(self, error: Exception) -> StorageError:
        if isinstance(error, psycopg.errors.DiskFull):
            return StorageFullError(self.name)
        reason = str(error).partition("\n")[0]
        return StorageError(f"cannot use {self.name}: {reason}; check the server and the URL")
