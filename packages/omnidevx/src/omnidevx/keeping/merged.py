"""A harness's reader, joined by the kept sessions whose originals are gone."""

from __future__ import annotations

import heapq
from collections.abc import Collection, Iterable, Iterator
from functools import cached_property, partial
from itertools import chain, islice
from typing import TYPE_CHECKING, Any, TypeVar

import attrs

from omnidevx.keeping.vault import KeepError, Shelf, Vault
from omnidevx_core import Query, Reader, ResumeSpec, Session
from omnidevx_core.abilities import Keepable, Remembering
from omnidevx_core.catalog import isolated
from omnidevx_core.errors import warn_skipped
from omnidevx_core.transcripts import TranscriptReader

if TYPE_CHECKING:
    from omnidevx_core.matching import Scope, Sieve

T = TypeVar("T")

# The members of `omnidevx_core.abilities` that are about the harness's own storage alone.
_PASSED_ON = (
    *("aliases", "locations", "interrupted", "retention", "modified"),
    *("roots", "files", "at", "confine", "needs", "delegates", "index_file", "index_lines"),
)


def with_kept(readers: Iterable[Reader], vault: Vault) -> list[Reader]:
    try:
        shelves = {shelf.harness: shelf for shelf in vault.shelves()}
    except KeepError as error:
        warn_skipped("the kept sessions", error)
        shelves = {}
    return [
        Merged(reader, shelves[reader.name])
        if reader.name in shelves and isinstance(reader, Keepable)
        else reader
        for reader in readers
    ]


def original_of(reader: Reader) -> Reader:
    """Return the reader of a harness's own storage."""
    return reader.original if isinstance(reader, Merged) else reader


def as_kept(session: Session) -> Session:
    """Mark a session read from a copy. An agent must never be started on the copy itself."""
    command = ("omnidevx", "restore", session.reference)
    resume = ResumeSpec(command, obstacle="its original is gone, so put the kept copy back first")
    return attrs.evolve(session, kept=True, state="resumable", runtime=None, resume=resume)


class Merged:
    """A protocol check looks at names, so each optional ability is set on the instance, or not."""

    def __init__(self, original: Keepable, shelf: Shelf) -> None:
        self.name = original.name
        self.original = original
        self.shelf = shelf
        covering_copies = {
            "candidates": self._candidates,
            "messages": self._messages,
            "subagent_messages": self._subagent_messages,
        }
        for name in (*covering_copies, *_PASSED_ON):
            try:
                if (member := getattr(original, name, None)) is not None:
                    setattr(self, name, covering_copies.get(name, member))
            except Exception as error:
                warn_skipped(f"the {self.name} reader's {name}", error)

    @property
    def kept_ids(self) -> dict[str, int]:
        try:
            return self.shelf.ids()
        except KeepError as error:
            warn_skipped(f"the kept {self.name} sessions", error)
            return {}

    @cached_property
    def copies(self) -> Keepable:
        copies = self.original.at(self.shelf.mirror_of(self.original.roots))
        copies.confine(())
        return copies

    def ids(self) -> Collection[str]:
        return self.kept_ids.keys() | self.original.ids()

    def listed_ids(self) -> Collection[str]:
        if isinstance(self.original, Remembering):
            return self.kept_ids.keys() | self.original.listed_ids()
        return self.ids()

    def get(self, session_id: str, query: Query) -> Session | None:
        if session := self.original.get(session_id, query):
            return session
        if session_id not in self.kept_ids or session_id in self.original.ids():
            return None
        return (session := self.copies.get(session_id, query)) and as_kept(session)

    def list(self, query: Query) -> Iterator[Session]:
        originals = self._begun(self.original.list(query))
        if not self._confine_copies():
            return originals
        kept = map(as_kept, isolated(self, partial(self.copies.list, self._for_copies(query))))
        return iter(heapq.merge(originals, kept, key=lambda s: s.last_activity_at, reverse=True))

    def _candidates(self, query: Query, sieve: Sieve) -> Iterable[tuple[Scope, Session]]:
        def of(reader: Any, query: Query) -> Iterator[tuple[Scope, Session]]:
            yield from reader.candidates(query, sieve)

        originals = self._begun(of(self.original, query))
        if not self._confine_copies():
            return originals
        found = isolated(self, partial(of, self.copies, self._for_copies(query)))
        kept = ((scope, as_kept(session)) for scope, session in found)
        return heapq.merge(originals, kept, key=lambda c: c[1].last_activity_at, reverse=True)

    def _begun(self, stream: Iterable[T]) -> Iterator[T]:
        """Take a listing's first step, in which it finds out which originals there are."""
        rest = isolated(self, lambda: stream)
        return chain([*islice(rest, 1)], rest)

    def _confine_copies(self) -> bool:
        """After `_begun`, limit the copies to those with no original. Say if there are any."""
        original = self.original
        present = original.discovered if isinstance(original, TranscriptReader) else original.ids()
        if gone := self.kept_ids.keys() - present:
            self.copies.confine(gone)
        return bool(gone)

    def _for_copies(self, query: Query) -> Query:
        """Count the copies' progress apart, so that it does not overwrite the originals'."""
        if (report := query.progress) is None:
            return query
        return attrs.evolve(query, progress=lambda name, *counts: report(f"{name} kept", *counts))

    def _messages(self, session: Session) -> Any:
        return self._holder_of(session).messages(session)

    def _subagent_messages(self, session: Session) -> Any:
        return self._holder_of(session).subagent_messages(session)

    def _holder_of(self, session: Session) -> Any:
        return self.copies if session.kept else self.original
