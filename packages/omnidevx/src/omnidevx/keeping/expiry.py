"""Which sessions a harness's own cleanup is about to delete."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime
from functools import partial
from typing import NamedTuple

from omnidevx.display import counted
from omnidevx_core import Catalog, Reader
from omnidevx_core.abilities import Expiring, Keepable, Retention
from omnidevx_core.catalog import isolated

_DAY_SECONDS = 86400
_NOTICE_DAYS = 7


class Expiry(NamedTuple):
    harness: str
    retention: Retention
    due: int
    """How many sessions the cleanup will delete within a week."""
    unkept: int
    """How many of those have no copy, or have changed since they were kept."""


class Deadline(NamedTuple):
    """When a harness's cleanup may take one session, unless it is used before then."""

    harness: str
    retention: Retention
    at: float
    """In seconds since the epoch."""

    def warning(self, now: datetime) -> str | None:
        """Say what will happen to a restored session, if that is within a week."""
        left = self.at - now.timestamp()
        if left > _NOTICE_DAYS * _DAY_SECONDS:
            return None
        when = "within a week" if left > 0 else "as soon as it next starts"
        return (
            f"{self.harness} deletes a session after {self.retention.days:,g} idle days, and may "
            f"delete this one again {when}. Resume it first, or {self.retention.remedy}. "
            "The kept copy stays."
        )


def deadline(reader: Keepable, session_id: str) -> Deadline | None:
    if not isinstance(reader, Expiring) or (retention := reader.retention()) is None:
        return None
    # A new reader has no earlier listing to answer from, and need look at no other session.
    fresh = reader.at(reader.roots)
    fresh.confine([session_id])
    if not isinstance(fresh, Expiring) or (used := fresh.modified().get(session_id)) is None:
        return None
    return Deadline(reader.name, retention, used + retention.days * _DAY_SECONDS)


def expiries(catalog: Catalog, now: datetime) -> list[Expiry]:
    """After a listing, this reads no session's status again."""
    readers = catalog.readers
    return [found for r in readers for found in isolated(r, partial(_expiry, r, now.timestamp()))]


def _expiry(reader: Reader, now: float) -> Iterator[Expiry]:
    if isinstance(reader, Expiring) and (modified := reader.modified()):
        if (retention := reader.retention()) is None:
            return
        limit = now - (retention.days - _NOTICE_DAYS) * _DAY_SECONDS
        due = {session_id: time for session_id, time in modified.items() if time < limit}
        kept = getattr(reader, "kept_ids", {}) if due else {}
        # The kept time is rounded down to a millisecond.
        unkept = sum(time * 1000 > kept.get(session_id, 0) + 2 for session_id, time in due.items())
        yield Expiry(reader.name, retention, len(due), unkept)


def warning(catalog: Catalog, now: datetime) -> str | None:
    """Return one line about what will be lost, if anything will."""
    losses = [
        counted(expiry.unkept, f"{expiry.harness} session")
        for expiry in expiries(catalog, now)
        if expiry.unkept
    ]
    if not losses:
        return None
    return f"{' and '.join(losses)} will be deleted within a week; run `omnidevx keep`."
