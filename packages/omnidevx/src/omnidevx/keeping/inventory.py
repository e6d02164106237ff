"""What is kept, as a catalog of its own, whether or not the originals are still there."""

from __future__ import annotations

from collections.abc import Collection, Iterable, Iterator
from functools import cached_property
from heapq import heappop, heappush

import attrs

from omnidevx.keeping.manifest import Manifest, Version
from omnidevx.keeping.merged import as_kept, original_of
from omnidevx.keeping.vault import KeepError, Shelf, Vault
from omnidevx_core import Catalog, Query, Reader, Session
from omnidevx_core.abilities import Keepable
from omnidevx_core.errors import SessionNotFoundError
from omnidevx_core.times import from_epoch


class Inventory(Catalog):
    """A session is here even if its copy has no conversation, or its reader is not installed."""

    def __init__(self, vault: Vault, catalog: Catalog) -> None:
        installed = {reader.name: original_of(reader) for reader in catalog.readers}
        names = dict.fromkeys([*installed, *(shelf.harness for shelf in vault.shelves())])
        self._shelves = {
            name: _ShelfReader(vault.shelf(name), installed.get(name)) for name in names
        }
        super().__init__(self._shelves.values())

    def resolve(self, reference: str, query: Query | None = None) -> Session:
        # The catalog would pass over a damaged manifest, and then report the session as missing.
        for reader in self._shelves.values():
            reader.ids()
        try:
            return super().resolve(reference, query)
        except SessionNotFoundError as error:
            raise KeepError(
                f"no kept session's ID starts with {error.prefix!r}; "
                "`omnidevx keep --list` lists them"
            ) from None

    def versions(self, session: Session) -> list[Version]:
        """Return a session's restorable versions, oldest first."""
        return self._shelves[session.harness].manifest.versions(session.id)

    def size(self, session: Session) -> int:
        return self._shelves[session.harness].manifest.size([session.id])


class _ShelfReader:
    def __init__(self, shelf: Shelf, original: Reader | None) -> None:
        self.name = shelf.harness
        self.aliases = getattr(original, "aliases", ())
        self._shelf = shelf
        self._original = original if isinstance(original, Keepable) else None

    @cached_property
    def manifest(self) -> Manifest:
        return Manifest(self._shelf)

    @cached_property
    def _modified(self) -> dict[str, int]:
        return self.manifest.ids()

    @cached_property
    def _copies(self) -> Keepable | None:
        if self._original is None or not self.ids():
            return None
        copies = self._original.at(self._shelf.mirror_of(self._original.roots))
        copies.confine(self.ids())
        return copies

    @cached_property
    def _present(self) -> Collection[str]:
        return self._original.ids() if self._original else ()

    def ids(self) -> Collection[str]:
        return self._modified.keys()

    def get(self, session_id: str, query: Query) -> Session:
        session = self._copies and self._copies.get(session_id, query)
        return self._marked(
            session
            or Session(
                harness=self.name,
                id=session_id,
                last_activity_at=from_epoch(self._modified[session_id] / 1000),
                title="(no conversation)" if self._original else "(its reader is not installed)",
                title_source="cwd",
            )
        )

    def list(self, query: Query) -> Iterable[Session]:
        """Yield the reader's listing, and in their places the sessions that it leaves out."""
        query = attrs.evolve(query, since=None, archived=True)
        unread = sorted(self._modified, key=self._modified.__getitem__)
        pending = set(unread)
        ahead: list[tuple[float, str, Session]] = []

        def left_out(after: float) -> Iterator[Session]:
            # The listing is past *after*, so a newer session that is pending was left out of it.
            while unread and self._modified[unread[-1]] / 1000 > after:
                if (session_id := unread.pop()) in pending:
                    found = self.get(session_id, query)
                    heappush(ahead, (-found.last_activity_at.timestamp(), session_id, found))
            while ahead and -ahead[0][0] > after:
                if (found := heappop(ahead)[2]).id in pending:
                    pending.remove(found.id)
                    yield found

        for session in self._copies.list(query) if self._copies else ():
            if session.id in pending:
                pending.remove(session.id)
                yield from left_out(session.last_activity_at.timestamp())
                yield self._marked(session)
        yield from left_out(float("-inf"))

    def _marked(self, session: Session) -> Session:
        if session.id in self._present:
            return attrs.evolve(session, state="unknown", resume=None)
        return as_kept(session)
