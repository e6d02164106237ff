"""Deciding whether a session is safe to resume. Every front end comes through here."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence

import attrs

from omnidevx_core import OmnidevxError, Session


class ResumeRefusedError(OmnidevxError):
    """Resuming *session* would be unsafe, or could not work."""

    def __init__(self, session: Session, reason: str, flag_advice: str = "") -> None:
        self.session = session
        self.reason = reason
        self.statement = f"cannot resume {session.reference}: {reason}"
        """The message for a front end that has no flags to advise."""
        super().__init__(f"{self.statement}; {flag_advice}" if flag_advice else self.statement)


@attrs.frozen(slots=False)
class Launch:
    """A command that has passed the guards, with its directory and environment."""

    argv: tuple[str, ...]
    dir: str
    env: Mapping[str, str] = attrs.field(factory=dict, hash=False)
    unset: tuple[str, ...] = ()


def plan_resume(
    session: Session,
    *,
    force: bool = False,
    directory: str | os.PathLike[str] | None = None,
    arguments: Sequence[str] = (),
) -> Launch:
    """Return what to run, or raise `ResumeRefusedError`. *arguments* go to the harness."""
    spec = session.resume
    if session.kept:
        command = f"omnidevx restore {session.reference}"
        raise ResumeRefusedError(session, f"only a kept copy is left; run `{command}` first")
    if spec is None or not spec.argv:
        raise ResumeRefusedError(session, "its harness offers no way to")
    if session.id.startswith("-") or any("\0" in word for word in spec.argv):
        raise ResumeRefusedError(session, "its ID is not safe to put on a command line")
    if session.state == "running" and not force:
        raise ResumeRefusedError(
            session, f"it is {_where_running(session)}", "use --force to join it"
        )
    if spec.obstacle and not force:
        raise ResumeRefusedError(session, spec.obstacle)
    if directory is not None:
        chosen = os.path.abspath(os.path.expanduser(directory))
        if not os.path.isdir(chosen):
            raise ResumeRefusedError(session, f"--dir {chosen} is not a directory")
    elif spec.dir and os.path.isabs(spec.dir) and os.path.isdir(spec.dir):
        chosen = spec.dir
    else:
        problem = f"its directory {spec.dir} is gone" if spec.dir else "it records no directory"
        raise ResumeRefusedError(session, problem, "choose one with --dir DIR")
    return Launch((*spec.argv, *arguments), chosen, spec.env, spec.unset)


def _where_running(session: Session) -> str:
    if session.runtime is None:
        return "running"
    pane = f" in tmux pane {session.runtime.tmux}" if session.runtime.tmux else ""
    return f"running as PID {session.runtime.pid}{pane}"
