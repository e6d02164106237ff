"""Another harness's messages, as Claude Code's records."""

from __future__ import annotations

import uuid
from collections.abc import Iterator
from datetime import UTC, datetime

from omnidevx_claudecode.prompts import typed_text
from omnidevx_core import Message
from omnidevx_core.conversation import COMPACTION, SHELL, SHELL_PROMPT
from omnidevx_core.records import Record
from omnidevx_core.times import format_time
from omnidevx_core.writing import MARK, Draft, fenced


def envelope(kind: str, parent: str | None, cwd: str | None, time: datetime) -> Record:
    """Return the fields that every record of a conversation has."""
    return {
        "parentUuid": parent,
        "isSidechain": False,
        "type": kind,
        "uuid": str(uuid.uuid4()),
        "timestamp": format_time(time),
        "userType": "external",
        "entrypoint": "cli",
        MARK: True,
        **({"cwd": cwd} if cwd else {}),
    }


def composed(draft: Draft) -> Iterator[Record]:
    branch = {"gitBranch": draft.source.git_branch} if draft.source.git_branch else {}
    time = draft.source.created_at or datetime.now(UTC)
    # Coming first, the briefing also makes sure that the history opens with a user's turn.
    record = envelope("user", None, draft.cwd, time) | _user(draft.briefing, isMeta=True)
    yield record | branch
    for message in draft.messages:
        time, fields = message.created_at or time, _fields(message)
        record = envelope(fields["message"]["role"], record["uuid"], draft.cwd, time) | fields
        yield record | branch


def _fields(message: Message) -> Record:
    if message.role == "assistant":
        return _reply(message)
    if message.role == "tool":
        return _result(message)
    return _prompt(message.content) if message.role == "user" else _notice(message)


def _user(content: object, **marks: object) -> Record:
    return {"message": {"role": "user", "content": content}, **marks}


def _prompt(text: str) -> Record:
    marks = {"type": "user", "origin": {"kind": "human"}, "promptSource": "typed"}
    record = _user(text, **marks)
    return record if typed_text(record) == text else _user(fenced(text), **marks)


def _reply(message: Message) -> Record:
    blocks: list[Record] = [{"type": "text", "text": message.content}] if message.content else []
    blocks += [
        {"type": "tool_use", "id": call.id, "name": call.name, "input": call.arguments}
        for call in message.tool_calls
    ]
    reply = {
        "id": f"msg_{uuid.uuid4().hex}",
        "type": "message",
        "role": "assistant",
        "content": blocks,
        "stop_reason": "tool_use" if message.tool_calls else "end_turn",
    }
    return {"message": reply}


def _result(message: Message) -> Record:
    # The API refuses a failure with no text.
    text = message.content if message.content.strip() else "(no output)"
    block = {"type": "tool_result", "tool_use_id": message.tool_call_id, "content": text}
    return _user([{**block, "is_error": message.is_error}])


def _notice(message: Message) -> Record:
    text = message.content
    if message.name == COMPACTION:
        return _user(text, isCompactSummary=True, isVisibleInTranscriptOnly=True)
    if message.name != SHELL:
        text = f"<task-notification>\n<summary>{text}</summary>\n</task-notification>"
        return _user(text, origin={"kind": "task-notification"}, promptSource="system")
    if text.startswith(SHELL_PROMPT):
        return _user(
            f"<bash-input>{text.removeprefix(SHELL_PROMPT)}</bash-input>", promptSource="system"
        )
    text = f"<bash-stdout>{text}</bash-stdout><bash-stderr></bash-stderr>"
    return _user(text, promptSource="system")
