"""Starting sessions in the store, as `omnidevx fork` does."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from pathlib import Path

import attrs

from omnidevx_core import Message, Query, ResumeSpec, Session
from omnidevx_core.errors import UsageError
from omnidevx_core.writing import Draft, Written
from omnidevx_store._engine import Engine
from omnidevx_store._location import MEMORY, VARIABLE, locate
from omnidevx_store._values import StoredSession


class StoreWriter:
    """Writes to the store that every front end uses."""

    name = "omnidevx"
    keeps_reasoning = True

    def __init__(self, home: Path, environ: Mapping[str, str]) -> None:
        self._home = home
        self._environ = environ

    def capacity(self) -> None:
        return None

    def write(self, draft: Draft) -> Written:
        # A chat would take a nameless notice at the start for its system prompt.
        messages = list(draft.messages)
        if messages and messages[0].role == "system" and not messages[0].name:
            messages[0] = attrs.evolve(messages[0], name="notice")
        with self._engine() as engine:
            stored = engine.create_session(
                draft.title, project_dir=draft.cwd, parent_id=draft.source.id, messages=messages
            )
            return self._written(engine, stored)

    def fork(self, session: Session, at: int, title: str) -> Written:
        with self._engine() as engine:
            return self._written(engine, engine.fork_session(session.id, at, title=title))

    def _engine(self) -> Engine:
        if locate(None, self._home, self._environ) == MEMORY:
            raise UsageError(f"a store in memory would lose the fork; unset {VARIABLE}")
        return Engine(home=self._home, environ=self._environ)

    def _written(self, engine: Engine, stored: StoredSession) -> Written:
        is_listed = isinstance(locate(None, self._home, self._environ), Path)
        reader = None if is_listed else _ServerSession(engine, stored.id, self._home)
        return Written(stored.id, partial(self._delete, stored.id), reader)

    def _delete(self, session_id: str) -> None:
        with self._engine() as engine:
            engine.delete_session(session_id)


class _ServerSession:
    """One session as PostgreSQL gives it back, since the store's reader opens no socket."""

    name = StoreWriter.name

    def __init__(self, engine: Engine, session_id: str, home: Path) -> None:
        self._stored = engine.get_session(session_id)
        self._messages = engine.session_messages(session_id)
        self._home = home

    def list(self, query: Query) -> Iterator[Session]:
        stored = self._stored
        yield Session(
            harness=self.name,
            id=stored.id,
            cwd=stored.project_dir,
            created_at=stored.created_at,
            last_activity_at=stored.updated_at,
            title=stored.title,
            parent_id=stored.parent_id,
            state="resumable",
            resume=ResumeSpec(("omnidevx", "chat", "--session", stored.id), str(self._home)),
        )

    def messages(self, session: Session) -> Iterable[Message]:
        return self._messages
