"""The facts that a reader gathers from the ends of a transcript, and the `Session` they make."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime

from omnidevx_core._session import Query, ResumeSpec, Session, choose_title
from omnidevx_core.records import Record
from omnidevx_core.times import from_epoch, parse_time
from omnidevx_core.transcripts import Liveness


class Digest:
    """A reader fills in what its harness records, and leaves the rest."""

    cwd: str | None = None
    git_branch: str | None = None
    git_origin: str | None = None
    model: str | None = None
    parent_id: str | None = None
    name: str | None = None
    first_prompt: str | None = None
    created_at: datetime | None = None
    last_activity_at: datetime | None = None
    whole = True
    """False if part of the file was passed over, so that finding no prompt proves nothing."""

    def __init__(self, path: str, query: Query) -> None:
        self.path = path
        self.query = query
        self.prompts: list[tuple[str, datetime | None]] = []
        """The last few, newest first."""

    @property
    def has_conversation(self) -> bool:
        return bool(self.prompts or self.model or not self.whole)

    @property
    def wants_prompts(self) -> bool:
        return not self.prompts or len(self.prompts) < self.query.prompts

    def note_time(self, value: object) -> datetime | None:
        """Read a record's time, and keep it as the last activity if it is the latest so far."""
        time = parse_time(value)
        if time and (self.last_activity_at is None or time > self.last_activity_at):
            self.last_activity_at = time
        return time

    def note_prompts(
        self, records: Iterable[Record], typed_text: Callable[[Record], str | None]
    ) -> None:
        """Take prompts from *records*, which come newest first, until there are enough."""
        for record in records:
            if (text := typed_text(record)) is not None:
                self.prompts.append((text, self.note_time(record.get("timestamp"))))
                if not self.wants_prompts:
                    return

    def session(
        self, harness: str, session_id: str, liveness: Liveness, resume: ResumeSpec, listing: bool
    ) -> Session | None:
        """Return the session. One in which nothing was said is found by ID, but not listed."""
        if not self.has_conversation and (listing or not self.created_at):
            return None
        said = (self.name, self.first_prompt) if self.query.content else (None, None)
        title, title_source = choose_title(*said, self.cwd)
        prompts = self.prompts[: self.query.prompts] if self.query.content else []
        return Session(
            harness=harness,
            id=session_id,
            cwd=self.cwd,
            git_branch=self.git_branch,
            git_origin=self.git_origin,
            created_at=self.created_at,
            last_activity_at=self.last_activity_at or from_epoch(os.path.getmtime(self.path)),
            last_human_activity_at=self.prompts[0][1] if self.prompts else None,
            title=title,
            title_source=title_source,
            recent_prompts=[text for text, _ in reversed(prompts) if text],
            model=self.model,
            parent_id=self.parent_id,
            state=liveness.state(session_id),
            runtime=liveness.running.get(session_id),
            resume=resume,
        )


def fullest(paths: Sequence[str], read: Callable[[str, Query], Digest]) -> str:
    """Of several files with one session's ID, choose the conversation that was active last."""

    def rank(path: str) -> tuple[bool, float, bool, str]:
        found = read(path, Query(content=False))
        activity = found.last_activity_at.timestamp() if found.last_activity_at else 0
        return found.has_conversation, activity, found.cwd is not None, path

    if readable := [path for path in paths if os.path.isfile(path)]:
        return max(readable, key=rank)
    raise FileNotFoundError("the transcript is gone")
