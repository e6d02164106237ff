"""The default database: one SQLite file."""

from __future__ import annotations

import errno
import os
import sqlite3
import time
from contextlib import closing, suppress
from pathlib import Path
from typing import ClassVar

from omnidevx_core.private import make_folder
from omnidevx_store._database import LOCK_WAIT_SECONDS, Connection, Database
from omnidevx_store._location import MEMORY
from omnidevx_store._schema import refuse_newer
from omnidevx_store.errors import StorageError, StorageFullError

APPLICATION_ID = int.from_bytes(b"odvx")
# Without `fullfsync`, a commit on macOS goes no further than the drive's cache.
_SETTINGS = (
    "PRAGMA synchronous = FULL; PRAGMA fullfsync = ON;"
    " PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON;"
)
_ERASE_WAIT_SECONDS = 1
_NEARLY_FULL_BYTES = 1 << 20


def format_of(connection: Connection, name: str) -> int:
    """Return the store's format, 0 for an empty database. Refuse any other program's database."""
    owner, found, tables = connection.execute(
        "SELECT application_id, user_version, (SELECT count(*) FROM sqlite_master)"
        " FROM pragma_application_id, pragma_user_version"
    ).fetchone()
    if tables and owner != APPLICATION_ID:
        raise StorageError(f"{name} is another program's database; give the store its own file")
    refuse_newer(name, found)
    return int(found)


class SQLite(Database):
    column_types: ClassVar = {"key": "INTEGER", "id": "TEXT", "clustered": "WITHOUT ROWID"}
    begin_read = "BEGIN"
    # A deferred transaction that turns into a write fails at once if another writer got in first.
    begin_write = "BEGIN IMMEDIATE"
    driver_error = sqlite3.Error

    def __init__(self, path: Path | None) -> None:
        """Use the file at *path*, or with None a database that lives in a single connection."""
        self._path = path
        # Our own writers queue on a lock, because SQLite makes a waiting writer sleep and poll.
        super().__init__(str(path or MEMORY), readers=8 if path else 0, writers=1)

    def erase_deleted(self) -> None:
        # `secure_delete` has zeroed the rows, but the log still holds their earlier copies. If a
        # long read is in the way, they go when the log is next overwritten or closed.
        if self._path:
            with (
                suppress(sqlite3.Error),
                self._write_slots,
                closing(sqlite3.connect(self._path, timeout=_ERASE_WAIT_SECONDS)) as connection,
            ):
                connection.executescript(f"{_SETTINGS} PRAGMA wal_checkpoint(TRUNCATE)")

    def _connect(self) -> Connection:
        if self._path:
            self._create_privately(self._path)
        connection = sqlite3.connect(
            self.name, timeout=LOCK_WAIT_SECONDS, isolation_level=None, check_same_thread=False
        )
        try:
            # Before anything changes a file that may not be ours.
            format_of(connection, self.name)
            _enter_wal_mode(connection)
            connection.executescript(_SETTINGS)
        except BaseException:
            connection.close()
            raise
        return connection

    def _create_privately(self, path: Path) -> None:
        """SQLite would make the file world-readable. It gives the side files this one's mode."""
        if path.is_dir():
            raise StorageError(f"{path} is a folder; name a file, such as {path / 'store.db'}")
        try:
            make_folder(path.parent)
            # Closing a descriptor of an existing file would drop this process's locks on it.
            with suppress(FileExistsError):
                flags = os.O_CREAT | os.O_EXCL | os.O_WRONLY
                os.close(os.open(os.path.realpath(path), flags, 0o600))
        except OSError as error:
            if error.errno == errno.ENOSPC:
                raise StorageFullError(self.name) from error
            raise StorageError(f"cannot create {path}: {error.strerror}") from error

    def _format(self, connection: Connection) -> int:
        return format_of(connection, self.name)

    def _enter(self, connection: Connection, begin: str) -> int:
        connection.execute(begin)
        return int(connection.execute("PRAGMA user_version").fetchone()[0])

    def _set_format(self, connection: Connection, number: int) -> None:
        connection.execute(f"PRAGMA application_id = {APPLICATION_ID}")
        connection.execute(f"PRAGMA user_version = {number}")

    def _begin_migration(self, connection: Connection) -> None:
        connection.execute(self.begin_write)

    def _before_fork(self) -> None:
        if self._path:
            super()._before_fork()

    def _explain(self, error: Exception) -> StorageError:
        code = _primary_code(error)
        if code == sqlite3.SQLITE_FULL or (code == sqlite3.SQLITE_IOERR and self._disk_is_full()):
            return StorageFullError(self.name)
        advice = {
            sqlite3.SQLITE_BUSY: "another program is holding it; close that one and try again",
            sqlite3.SQLITE_NOTADB: "give the store its own file",
            sqlite3.SQLITE_CORRUPT: "restore a backup, or try `.recover` in the sqlite3 shell",
            sqlite3.SQLITE_IOERR: "check that its disk is working, and not full or over a quota",
        }.get(code, "check the permissions of the file and its folder")
        return StorageError(f"cannot use {self.name}: {error}; {advice}")

    def _disk_is_full(self) -> bool:
        """SQLite reports a plain I/O error when the file that cannot grow is the `-shm`."""
        import shutil

        with suppress(OSError):
            return shutil.disk_usage(self.name).free < _NEARLY_FULL_BYTES
        return False


def _enter_wal_mode(connection: sqlite3.Connection) -> None:
    # When processes race to switch a new file, SQLite fails the losers without waiting.
    deadline = time.monotonic() + LOCK_WAIT_SECONDS
    while True:
        try:
            connection.execute("PRAGMA journal_mode = WAL")
        except sqlite3.OperationalError as error:
            if _primary_code(error) != sqlite3.SQLITE_BUSY or time.monotonic() > deadline:
                raise
            time.sleep(0.005)
        else:
            return


def _primary_code(error: Exception) -> int:
    return int(getattr(error, "sqlite_errorcode", 0)) & 0xFF
