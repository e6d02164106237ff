"""The sessions that the picker knows, and which of them answer what has been typed so far."""

from __future__ import annotations

from bisect import insort
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from operator import attrgetter
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from omnidevx.display import short_path, state_of
from omnidevx.filtering import Filter
from omnidevx.searching.spelling import mistyped_as, words_in
from omnidevx_core import Session
from omnidevx_core.errors import SHORTEST_PREFIX

if TYPE_CHECKING:
    from omnidevx.searching.hits import Hit

Key = tuple[str, str]

_ACTIVITY = attrgetter("session.last_activity_at")


def key_of(session: Session) -> Key:
    return session.harness, session.id


def live_state(session: Session) -> str:
    """Like `state_of`, and says what a running session is doing."""
    if session.runtime and session.runtime.status in ("busy", "waiting"):
        return session.runtime.status
    return state_of(session)


class Entry(NamedTuple):
    """A session, and what typing is compared with."""

    session: Session
    key: Key
    id: str
    text: str
    words: frozenset[str]

    @classmethod
    def of(cls, session: Session, home: Path) -> Entry:
        text = f"{session.title}\n{short_path(session.cwd, home)}".casefold()
        words = frozenset(words_in(text))
        return cls(session, key_of(session), session.id.casefold(), text, words)


class _Matched(NamedTuple):
    entries: list[Entry]
    spellings: set[str]
    """The words that the term was taken for, if it is a typo."""


class Shortlist:
    def __init__(self) -> None:
        self.entries: dict[Key, Entry] = {}
        self.hits: dict[Key, Hit] = {}
        """What the full search has found for the present terms, best first."""
        self.terms: list[str] = []
        self.harnesses: list[str] = []
        """Those that have a session."""
        self.harness: str | None = None
        self.state: str | None = None
        self.directory: str | None = None
        self.counts: Counter[str] = Counter()
        """How many rows each harness would have, were it the one chosen."""
        self.spellings: list[str] = []
        """The words that were taken for what was typed."""
        self._inside: Callable[[Session], bool] | None = None
        self._newest_first: list[Entry] = []
        self._vocabulary: set[str] = set()
        self._by_term: dict[str, _Matched] = {}
        self._answers: dict[tuple[str, ...], tuple[list[Entry], list[Entry], list[str]]] = {}

    def learn(self, entries: Sequence[Entry], forget: Iterable[Key] = ()) -> None:
        gone = [self.entries.pop(key) for key in forget if key in self.entries]
        for entry in entries:
            self.entries[entry.key] = entry
            self._vocabulary |= entry.words
            if entry.key[0] not in self.harnesses:
                insort(self.harnesses, entry.key[0])
        if entries or gone:
            self._newest_first = sorted(self.entries.values(), key=_ACTIVITY, reverse=True)
            self._answers.clear()
            self._by_term.clear()

    def narrow_to(self, directory: str | None) -> None:
        self.directory = directory
        self._inside = None if directory is None else Filter(cwd=directory).predicate()

    def rows(self) -> list[Entry]:
        """Return matches of title, directory or ID; then the full search's; then near misses."""
        rows = self._matching() if self.terms else self._newest_first
        if self.state:
            rows = [
                row for row in rows if self.state in (row.session.state, live_state(row.session))
            ]
        if self._inside:
            rows = [row for row in rows if self._inside(row.session)]
        self.counts = Counter([row.key[0] for row in rows])
        return [row for row in rows if row.key[0] == self.harness] if self.harness else rows

    def _matching(self) -> list[Entry]:
        terms = tuple(map(str.casefold, self.terms))
        if terms not in self._answers:
            self._answers = {terms: self._by_name(terms)}
        exact, near, self.spellings = self._answers[terms]
        if not self.hits:
            return near
        found = [self.entries[key] for key in self.hits if key in self.entries]
        return list({id(entry): entry for entry in (*exact, *found, *near)}.values())

    def _by_name(self, terms: Sequence[str]) -> tuple[list[Entry], list[Entry], list[str]]:
        # A key changes one term, and what the others match still holds.
        known, self._by_term = self._by_term, {}
        near, spellings = self._newest_first, list[str]()
        for term in dict.fromkeys(terms):
            matched = self._by_term[term] = known.get(term) or self._look_up(term)
            near = matched.entries if near is self._newest_first else _shared(near, matched.entries)
            spellings += matched.spellings
            if not near:
                break
        return [] if spellings else near, near, spellings

    def _look_up(self, term: str) -> _Matched:
        """A term is taken for a typo only if no session's title, directory or ID has it."""
        if holding := _holding(term, self._newest_first):
            return _Matched(holding, set())
        words = mistyped_as(term, self._vocabulary)
        entries = self._newest_first if words else ()
        return _Matched([entry for entry in entries if not words.isdisjoint(entry.words)], words)


def _shared(entries: list[Entry], others: list[Entry]) -> list[Entry]:
    among = set(map(id, others))
    return [entry for entry in entries if id(entry) in among]


def _holding(term: str, entries: list[Entry]) -> list[Entry]:
    harness, _, prefix = term.rpartition(":")
    if len(prefix) < SHORTEST_PREFIX:
        return [entry for entry in entries if term in entry.text]
    return [
        entry
        for entry in entries
        if term in entry.text or (entry.id.startswith(prefix) and entry.key[0].startswith(harness))
    ]
