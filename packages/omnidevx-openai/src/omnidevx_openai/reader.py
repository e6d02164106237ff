"""Codex's threads. What only search or export needs is imported when they ask."""

from __future__ import annotations

import os
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from omnidevx_core import Query, ResumeSpec, Session, choose_title
from omnidevx_core.processes import Processes
from omnidevx_core.times import from_epoch
from omnidevx_core.transcripts import Liveness, TranscriptReader
from omnidevx_openai import layout, liveness
from omnidevx_openai.header import Header, Segment, chain
from omnidevx_openai.names import INDEX, Names
from omnidevx_openai.summary import Summary

if TYPE_CHECKING:
    from omnidevx_core import Certainty, Message
    from omnidevx_core.matching import Scope, Term
    from omnidevx_openai.kinship import Kinship


class CodexReader(TranscriptReader):
    """Reads the threads under one Codex home, such as `~/.codex`."""

    name = layout.HARNESS

    def __init__(
        self,
        root: Path,
        environ: Mapping[str, str] | None = None,
        processes: Processes | None = None,
    ) -> None:
        self.root = root
        self.processes = processes or Processes()
        # The variable may be relative, and resuming changes directory.
        chosen = (environ or {}).get(layout.ROOT_VARIABLE)
        self._env = {layout.ROOT_VARIABLE: str(root)} if chosen else {}
        self._names = Names(root)
        self._kinship: Kinship | None = None
        self._rewinds: dict[str, str] | None = None

    @classmethod
    def configured(cls, home: Path, environ: Mapping[str, str]) -> Self:
        return cls(layout.root_of(home, environ), environ)

    @property
    def locations(self) -> Sequence[str]:
        return [os.path.join(self.root, top) for top in (layout.ACTIVE, layout.ARCHIVED)]

    def discover(self) -> Mapping[str, Sequence[str]]:
        self._names, self._kinship, self._rewinds = Names(self.root), None, None
        return layout.rollouts(self.root)

    def liveness(self) -> Liveness:
        return liveness.observe(self.root, self.processes, lambda id: self.discovered.get(id, ()))

    def describe(
        self, session_id: str, query: Query, liveness: Liveness, *, listing: bool
    ) -> Session | None:
        paths = self.paths(session_id)
        archived = layout.is_archived(self.root, paths[-1])
        if archived and not query.archived:
            return None
        name = self._names.get(session_id) if query.content else None
        found = Summary(paths, query, name, self.rollout)
        header = found.header
        has_conversation = found.prompts or found.first_prompt or not found.whole
        if header.is_subagent or not (has_conversation or (found.cwd and not listing)):
            return None
        title, title_source = choose_title(name, found.first_prompt, found.cwd)
        prompts = reversed(found.prompts) if query.content else ()
        obstacle = None
        if archived:
            obstacle = f"it is archived; run `codex unarchive {session_id}` first"
        elif header.is_bare:
            obstacle = (
                "current Codex releases cannot open its layout; "
                f"`omnidevx fork {session_id}` writes a copy that they can"
            )
        return Session(
            harness=self.name,
            id=session_id,
            cwd=found.cwd,
            git_branch=header.git_branch,
            git_origin=header.git_origin,
            created_at=found.origin.created_at,
            last_activity_at=found.last_activity_at or from_epoch(os.path.getmtime(paths[-1])),
            last_human_activity_at=found.prompts[0][1] if found.prompts else None,
            title=title,
            title_source=title_source,
            recent_prompts=[text for text, _ in prompts if text],
            model=found.model,
            parent_id=found.origin.forked_from,
            archived=archived,
            state=liveness.state(session_id),
            runtime=liveness.running.get(session_id),
            resume=ResumeSpec(("codex", "resume", session_id), found.cwd, self._env, (), obstacle),
        )

    def rollout(self, rollout_id: str) -> str | None:
        """Return the path of the rollout with this ID, whichever thread it belongs to."""
        if (paths := self.discovered.get(rollout_id)) and layout.rollout_id(paths[0]) == rollout_id:
            return paths[0]
        if self._rewinds is None:
            everything = (path for paths in self.discovered.values() for path in paths)
            self._rewinds = {layout.rollout_id(path): path for path in everything}
        return self._rewinds.get(rollout_id)

    def segments(self, thread_id: str) -> Sequence[Segment]:
        """Return the parts of rollouts that make up a thread's history, oldest first."""
        if not (paths := self.paths(thread_id)):
            raise FileNotFoundError(f"the rollout of {thread_id} is gone")
        return [*chain(Segment(paths[-1], Header.of_file(paths[-1])), self.rollout)][::-1]

    def kinship(self) -> Kinship:
        from omnidevx_openai.kinship import Kinship

        self._kinship = self._kinship or Kinship(self.discovered)
        return self._kinship

    def messages(self, session: Session) -> Iterator[Message]:
        from omnidevx_openai.history import conversation

        return conversation(session.id, self.segments(session.id))

    def subagent_messages(self, session: Session) -> Iterator[Message]:
        from omnidevx_openai.history import delegated_work

        self.paths(session.id)
        return delegated_work(self.kinship().subagents_of(session.id))

    def best_scope(self, session_id: str, term: Term) -> Scope | None:
        from omnidevx_openai.search import best_scope

        kinship, paths = self.kinship(), self.paths(session_id)[-1:]
        if session_id in kinship.subagents:
            return None
        if session_id in kinship.with_base:
            paths = [segment.path for segment in self.segments(session_id)]
        return best_scope(
            self._names.get(session_id), paths, kinship.subagents_of(session_id), term
        )

    @property
    def roots(self) -> Mapping[str, Path]:
        return {"root": self.root}

    def at(self, roots: Mapping[str, Path]) -> Self:
        return type(self)(roots["root"], processes=self.processes)

    def needs(self, session_id: str) -> Collection[str]:
        from omnidevx_openai.keeping import base_threads

        return base_threads(self, session_id)

    def delegates(self, session_id: str) -> Collection[str]:
        return [layout.thread_id(path) for path in self.kinship().subagents_of(session_id)]

    @property
    def index_file(self) -> str:
        return os.path.join(self.root, INDEX)

    def index_lines(self) -> Mapping[str, str]:
        from omnidevx_openai.keeping import naming_lines

        return naming_lines(self.index_file)

    def interrupted(self) -> Mapping[str, Certainty]:
        from omnidevx_openai.interruption import interrupted

        return interrupted(self)
