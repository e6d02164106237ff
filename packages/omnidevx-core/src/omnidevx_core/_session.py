"""What every harness's sessions are reduced to."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from datetime import datetime
from typing import Any, Literal

import attrs

from omnidevx_core.text import TITLE_LENGTH, excerpt, without_credentials
from omnidevx_core.times import format_time

State = Literal["running", "resumable", "unknown"]
TitleSource = Literal["harness", "first-prompt", "cwd"]
Certainty = Literal["certain", "likely"]

PROMPT_LENGTH = 240


@attrs.frozen(slots=False)
class Query:
    """What a caller wants from a reader, which may use it to skip work."""

    since: datetime | None = None
    archived: bool = False
    """Include archived sessions."""
    content: bool = True
    """When false, return nothing derived from what was said."""
    prompts: int = 1
    """How many recent prompts to look for."""
    progress: Callable[[str, int, int], None] | None = None
    """Told the harness, how many sessions it has examined, and how many it has."""


@attrs.frozen(slots=False)
class Runtime:
    """The process that has a session open."""

    pid: int
    status: str | None = None
    """`busy`, `idle` or `waiting`, where the harness says."""
    tmux: str | None = None


@attrs.frozen(slots=False)
class ResumeSpec:
    """How to resume a session. A reader describes this, and never runs it."""

    argv: tuple[str, ...]
    dir: str | None = None
    env: Mapping[str, str] = attrs.field(factory=dict, hash=False)
    unset: tuple[str, ...] = ()
    obstacle: str | None = None
    """Why the harness would refuse, and what to do about it."""


def _title(text: str) -> str:
    return excerpt(text, TITLE_LENGTH)


def _prompts(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple([excerpt(text, PROMPT_LENGTH) for text in texts])


def _origin(url: str | None) -> str | None:
    return url and without_credentials(url)


@attrs.frozen(slots=False, kw_only=True)
class Session:
    """One conversation. The title, prompts and origin are cut short and masked on the way in."""

    harness: str
    id: str
    cwd: str | None = None
    git_branch: str | None = None
    git_origin: str | None = attrs.field(default=None, converter=_origin)
    created_at: datetime | None = None
    last_activity_at: datetime
    last_human_activity_at: datetime | None = None
    title: str = attrs.field(converter=_title)
    title_source: TitleSource = "harness"
    recent_prompts: tuple[str, ...] = attrs.field(default=(), converter=_prompts)
    model: str | None = None
    parent_id: str | None = None
    archived: bool = False
    state: State = "unknown"
    runtime: Runtime | None = None
    resume: ResumeSpec | None = None
    kept: bool = False
    """The original is gone, and this comes from our own copy."""
    interrupted: Certainty | None = None

    @property
    def reference(self) -> str:
        """`harness:id`, which names this session to any command."""
        return f"{self.harness}:{self.id}"

    def to_json(self) -> dict[str, Any]:
        """Return the documented JSON form, in which a key with no value is left out."""
        fields: dict[str, Any] = {"harness": self.harness, "id": self.id}
        if self.cwd:
            fields["cwd"] = self.cwd
        if self.git_branch:
            fields["gitBranch"] = self.git_branch
        if self.git_origin:
            fields["gitOrigin"] = self.git_origin
        if self.created_at:
            fields["createdAt"] = format_time(self.created_at)
        fields["lastActivityAt"] = format_time(self.last_activity_at)
        if self.last_human_activity_at:
            fields["lastHumanActivityAt"] = format_time(self.last_human_activity_at)
        if self.title:
            fields["title"] = self.title
        fields["titleSource"] = self.title_source
        if self.recent_prompts:
            fields["recentPrompts"] = list(self.recent_prompts)
        if self.model:
            fields["model"] = self.model
        if self.parent_id:
            fields["parentId"] = self.parent_id
        fields["archived"] = self.archived
        fields["state"] = self.state
        if self.runtime:
            fields["runtime"] = _present(self.runtime)
        if self.resume:
            fields["resume"] = _present(self.resume)
        if self.kept:
            fields["kept"] = True
        if self.interrupted:
            fields["interrupted"] = self.interrupted
        return fields


def _present(part: Runtime | ResumeSpec) -> dict[str, Any]:
    fields = vars(part).items()
    return {key: list(value) if type(value) is tuple else value for key, value in fields if value}


def choose_title(
    name: str | None, first_prompt: str | None, cwd: str | None
) -> tuple[str, TitleSource]:
    """Prefer the harness's name for a session, then its first prompt, then its directory's name."""
    if name and not name.isspace():
        return name, "harness"
    if first_prompt and not first_prompt.isspace():
        return first_prompt, "first-prompt"
    # A transcript may come from another system, so either separator can appear.
    folder = (cwd or "").replace("\\", "/").rstrip("/").rpartition("/")[2]
    return folder or cwd or "(untitled)", "cwd"
