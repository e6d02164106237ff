"""Choosing sessions. The limit comes last, so a short list is the start of the full one."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator
from datetime import datetime
from functools import cache
from itertools import islice

import attrs

from omnidevx_core import Catalog, Query, Session, State


@attrs.frozen(slots=False, kw_only=True)
class Filter:
    """Which sessions to show. The default is every one that is not archived."""

    cwd: str | os.PathLike[str] | None = None
    """This directory and those below it."""
    harnesses: tuple[str, ...] = ()
    states: tuple[State, ...] = ()
    since: datetime | None = None
    until: datetime | None = None
    """With `since`, the bounds of a session's last activity."""
    archived: bool = False
    interrupted: bool = False
    """Only what was open when the machine or its process went down, with `interrupted` set."""
    content: bool = True
    """When false, leave out everything derived from what was said."""
    limit: int = 0
    """Zero is no limit."""

    def select(self, catalog: Catalog) -> Iterator[Session]:
        """Yield the chosen sessions, newest first."""
        sessions = self.narrow(catalog).sessions(self.query())
        return islice(filter(self.predicate(), sessions), self.limit or None)

    def narrow(self, catalog: Catalog) -> Catalog:
        catalog = catalog.only(self.harnesses) if self.harnesses else catalog
        if not self.interrupted:
            return catalog
        from omnidevx.interruptions import only_interrupted

        return only_interrupted(catalog)

    def query(self) -> Query:
        """Return the part of this filter that readers can use to skip work."""
        since = self.since and self.since.astimezone()
        return Query(since=since, archived=self.archived, content=self.content)

    def predicate(self) -> Callable[[Session], bool]:
        """Return the test for the part of this filter that `narrow` and `query` leave."""
        inside = None if self.cwd is None else _inside(os.path.expanduser(self.cwd))
        until = self.until and self.until.astimezone()
        return lambda session: (
            (not self.states or session.state in self.states)
            and (until is None or session.last_activity_at <= until)
            and (inside is None or (session.cwd is not None and inside(session.cwd)))
        )


def _inside(directory: str) -> Callable[[str], bool]:
    # Either side may be spelled through a symlink, and a recorded directory may be gone.
    def spellings(path: str) -> tuple[str, ...]:
        forms = (os.path.abspath(path), os.path.realpath(path))
        return tuple(os.path.join(os.path.normcase(form), "") for form in forms)

    tops = spellings(directory)

    @cache
    def inside(cwd: str) -> bool:
        usable = os.path.isabs(cwd) and "\0" not in cwd
        return usable and any(form.startswith(tops) for form in spellings(cwd))

    return inside
