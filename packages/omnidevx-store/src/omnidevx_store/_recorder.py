"""What a chat writes to its session, under the lease that keeps other writers out."""

from __future__ import annotations

import os
from collections.abc import Sequence
from contextlib import suppress

import attrs

from omnidevx_core import Message
from omnidevx_core.text import excerpt
from omnidevx_store import _history, _sessions
from omnidevx_store._database import Connection, Database
from omnidevx_store._lease import lease_from, new_lease
from omnidevx_store._providers import Choice
from omnidevx_store._rows import label
from omnidevx_store._values import StoredSession, Usage
from omnidevx_store.errors import ChatError, NoSessionError, StorageError

_TITLE_LENGTH = 60


class Recorder:
    """Its methods block, and each is one transaction."""

    def __init__(self, database: Database, session_id: str | None) -> None:
        self._database = database
        self._is_new = session_id is None
        self._token = os.urandom(8).hex()
        self._holds_lease = False
        self.session_id = _sessions.new_id() if session_id is None else session_id

    def session(self) -> StoredSession | None:
        if self._is_new:
            return None
        return self._database.read(lambda connection: _sessions.get(connection, self.session_id))

    def begin(
        self, prompt: Message, choice: Choice, project_dir: str | os.PathLike[str] | None
    ) -> None:
        """Take the lease and record the prompt, or do neither."""

        def begin(connection: Connection) -> None:
            if self._is_new:
                session = _sessions.create(
                    connection,
                    self.session_id,
                    title=excerpt(prompt.content, _TITLE_LENGTH),
                    provider=choice.provider,
                    model=None if choice.is_default_model else choice.model,
                    effort=choice.effort,
                    project_dir=project_dir,
                )
            else:
                session = _sessions.lock_idle(connection, self.session_id)
            _sessions.update(connection, session, {"lease": new_lease(self._token)})
            _sessions.append(connection, session, [prompt])

        self._database.write(begin)
        self._holds_lease = True

    def history(self) -> list[Message]:
        def read(connection: Connection) -> list[Message]:
            tips = _sessions.tips(connection, _sessions.find(connection, self.session_id))
            return _history.read(connection, self.session_id, tips)

        return self._database.read(read)

    def record(self, messages: Sequence[Message], usage: Usage, choice: Choice) -> list[Message]:
        """Record a step. Only now, having worked, does the choice of model replace the last one."""

        def record(connection: Connection) -> list[Message]:
            session = self._lock(connection)
            chosen = {
                "provider": choice.provider,
                "model": label(choice.model, "model"),
                "effort": choice.effort,
            }
            _sessions.update(connection, session, {**_totals(connection, session, usage), **chosen})
            return _sessions.append(connection, session, messages)

        return self._database.write(record)

    def count(self, usage: Usage) -> None:
        """Add the tokens of a step that left nothing to record."""

        def count(connection: Connection) -> None:
            session = self._lock(connection)
            _sessions.update(connection, session, _totals(connection, session, usage))

        self._database.write(count)

    def renew(self) -> None:
        self._set_lease(new_lease(self._token))

    def release(self) -> None:
        if self._holds_lease:
            self._set_lease(None)

    def _set_lease(self, lease: str | None) -> None:
        # A lease that cannot be written lapses, and `record` is what reports the trouble.
        with suppress(StorageError, ChatError, NoSessionError):
            self._database.write(
                lambda connection: _sessions.update(
                    connection, self._lock(connection), {"lease": lease}
                )
            )

    def _lock(self, connection: Connection) -> _sessions.Handle:
        session = _sessions.find(connection, self.session_id, lock=True)
        lease = lease_from(session.lease)
        if not lease or lease.token != self._token:
            raise ChatError(
                "this chat stalled and the session has changed since, so its reply was not"
                " recorded; read the session and ask again"
            )
        return session


def _totals(connection: Connection, session: _sessions.Handle, added: Usage) -> dict[str, int]:
    return attrs.asdict(_sessions.get(connection, session.id).usage + added)
