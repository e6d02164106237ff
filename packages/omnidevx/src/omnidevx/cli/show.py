"""`omnidevx sessions show`"""

from __future__ import annotations

import argparse
from collections.abc import Iterator
from datetime import datetime

from omnidevx.cli import options
from omnidevx.cli.context import Context
from omnidevx.display import state_of
from omnidevx_core import Query, ResumeSpec, Session
from omnidevx_core.errors import UsageError
from omnidevx_core.text import one_line

_RECENT_PROMPTS = 5


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_id(parser)
    parser.add_argument("--files", action="store_true", help="list the files that it edited")
    options.add_json(parser)
    options.add_no_content(parser)


def run(arguments: argparse.Namespace, context: Context) -> int:
    if arguments.files and not arguments.content:
        raise UsageError("--files reads the conversation, so it cannot go with --no-content")
    catalog = context.catalog()
    query = Query(content=arguments.content, prompts=_RECENT_PROMPTS)
    session = catalog.resolve(arguments.id, query)
    files = None
    if arguments.files:
        from omnidevx.edits import edited_files

        files = edited_files(catalog, session)
    if arguments.json:
        context.output.json(session.to_json() | ({} if files is None else {"files": files}))
    else:
        context.output.lines(_lines(session, files, context))
    return 0


def _lines(session: Session, files: list[str] | None, context: Context) -> Iterator[str]:
    from omnidevx.moments import age, local_time
    from omnidevx.resuming.quoting import shell_command

    def when(moment: datetime | None) -> str | None:
        return f"{local_time(moment)} ({age(moment, context.now())})" if moment else None

    style, fitted = context.output.style, context.output.fitted
    facts = {
        "Session": session.reference,
        "State": _state(session),
        "Directory": session.cwd,
        "Branch": session.git_branch,
        "Origin": session.git_origin,
        "Model": session.model,
        "Forked from": session.parent_id,
        "Started": when(session.created_at),
        "Last human": when(session.last_human_activity_at),
        "Last active": when(session.last_activity_at),
    }
    yield from (style(line, "bold") for line in fitted(session.title, 0))
    yield from (f"  {label:<12} {one_line(value)}" for label, value in facts.items() if value)
    prompts = [line for prompt in session.recent_prompts for line in fitted(f"  > {prompt}")]
    sections = {"Recent prompts": prompts}
    if files is not None:
        sections["Files edited"] = [f"  {one_line(path)}" for path in files or ["(none)"]]
    if spec := session.resume:
        comments = [f"  # {one_line(obstacle)}" for obstacle in _obstacles(session, spec)]
        sections["Resume"] = [*comments, f"  {shell_command(spec)}"]
    for heading, lines in sections.items():
        if lines:
            yield from ("", style(heading, "bold"), *lines)


def _obstacles(session: Session, spec: ResumeSpec) -> list[str]:
    """Say why the command should not be run as it stands: pasted, it passes no guard."""
    from omnidevx.resuming.guards import ResumeRefusedError, plan_resume

    if spec.obstacle:
        return [spec.obstacle]
    try:
        plan_resume(session)
    except ResumeRefusedError as refusal:
        return [refusal.reason]
    return []


def _state(session: Session) -> str:
    details: list[str | None] = []
    if runtime := session.runtime:
        details += [f"PID {runtime.pid}", runtime.status, runtime.tmux and f"tmux {runtime.tmux}"]
    state = state_of(session)
    details += ["archived"] if session.archived and state != "archived" else []
    known = ", ".join(filter(None, details))
    return f"{state} ({known})" if known else state
