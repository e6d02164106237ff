"""The store as the harness `omnidevx`. Every listing imports this, so it imports little."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from omnidevx_core import Message, Query, Session, hookimpl
from omnidevx_store._location import locate

if TYPE_CHECKING:
    from omnidevx_store._reader import StoreFile


class StoreReader:
    """Reads a SQLite store without writing. PostgreSQL would take a socket, so it is left out."""

    name = "omnidevx"

    def __init__(self, home: Path, environ: Mapping[str, str]) -> None:
        self._location = locate(None, home, environ)
        self._home = home
        self._environ = environ

    @property
    def locations(self) -> Sequence[str]:
        return [str(self._location)] if isinstance(self._location, Path) else []

    def list(self, query: Query) -> Iterable[Session]:
        return file.sessions(query) if (file := self._file()) else ()

    def ids(self) -> Collection[str]:
        return file.ids() if (file := self._file()) else ()

    def get(self, session_id: str, query: Query) -> Session | None:
        return file.session(session_id, query) if (file := self._file()) else None

    def messages(self, session: Session) -> Iterable[Message]:
        return file.messages(session.id) if (file := self._file()) else ()

    def _file(self) -> StoreFile | None:
        if not isinstance(self._location, Path) or not self._location.exists():
            return None
        from omnidevx_store._reader import StoreFile

        return StoreFile(self._location, self._home, self._environ)


@hookimpl
def omnidevx_readers(home: Path, environ: Mapping[str, str]) -> Iterable[StoreReader]:
    return [StoreReader(home, environ)]


@hookimpl
def omnidevx_writers(home: Path, environ: Mapping[str, str]) -> Iterable[object]:
    from omnidevx_store._writer import StoreWriter

    return [StoreWriter(home, environ)]
