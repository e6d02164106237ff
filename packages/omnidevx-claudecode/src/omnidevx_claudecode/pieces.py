"""The messages in one record, whatever its place in the conversation."""

from __future__ import annotations

from datetime import datetime

from omnidevx_claudecode.prompts import (
    count_images,
    inside,
    texts_of,
    typed_text,
    without_reminders,
)
from omnidevx_core import Message
from omnidevx_core.conversation import COMPACTION, SHELL, SHELL_PROMPT
from omnidevx_core.pieces import tool_call
from omnidevx_core.records import Record, keyed_parser, mapping, objects, string
from omnidevx_core.times import parse_time

# Leaving out `toolUseResult`, a second copy of each result, nearly halves the decoding.
parse_record = keyed_parser(
    [
        "type",
        "uuid",
        "timestamp",
        "message",
        "attachment",
        "origin",
        "promptSource",
        "isMeta",
        "isSidechain",
        "isCompactSummary",
        "isApiErrorMessage",
        "customTitle",
        "aiTitle",
        "summary",
    ]
)

_EDITED_PATH = dict.fromkeys(["Write", "Edit", "MultiEdit"], "file_path")
_EDITED_PATH["NotebookEdit"] = "notebook_path"
_CALL_BLOCKS = ("tool_use", "server_tool_use", "mcp_tool_use")


def pieces_of(record: Record) -> list[Message]:
    kind = record.get("type")
    if kind not in ("user", "assistant", "attachment"):
        return []
    uuid, time = string(record.get("uuid")) or "", parse_time(record.get("timestamp"))
    message = mapping(record.get("message"))
    if kind == "assistant":
        return _reply(record, message, uuid, time)
    content = message.get("content") or mapping(record.get("attachment")).get("prompt")
    pieces = [
        Message(
            id=f"{uuid}:{index}" if index and uuid else uuid,
            role="tool",
            content=without_reminders("\n".join(texts_of(block.get("content")))),
            tool_call_id=string(block.get("tool_use_id")),
            is_error=block.get("is_error") is True,
            images=count_images(block.get("content")),
            created_at=time,
        )
        for index, block in enumerate(objects(content))
        if block.get("type") == "tool_result"
    ]
    if (typed := typed_text(record)) is not None:
        own_id, images = f"{uuid}:prompt" if pieces and uuid else uuid, count_images(content)
        pieces.append(
            Message(id=own_id, role="user", content=typed, images=images, created_at=time)
        )
    elif (
        kind == "user" and not pieces and (notice := _notice(record, "\n".join(texts_of(content))))
    ):
        name, text = notice
        pieces.append(Message(id=uuid, role="system", name=name, content=text, created_at=time))
    return pieces


def _reply(record: Record, message: Record, uuid: str, time: datetime | None) -> list[Message]:
    content = message.get("content")
    text = "\n\n".join(texts_of(content))
    if record.get("isApiErrorMessage"):
        return [Message(id=uuid, role="system", content=text, created_at=time)]
    if message.get("model") == "<synthetic>":
        return []
    thoughts, calls = [], []
    for block in objects(content):
        if block.get("type") in _CALL_BLOCKS:
            call = block.get("id"), block.get("name"), block.get("input")
            calls.append(tool_call(*call, _EDITED_PATH))
        elif thought := string(block.get("thinking")):
            thoughts.append(thought)
    if not (text or thoughts or calls):
        return []
    reply = Message(
        id=string(message.get("id")) or uuid,
        role="assistant",
        content=text,
        reasoning="\n\n".join(thoughts) or None,
        tool_calls=tuple(calls),
        created_at=time,
    )
    return [reply]


def _notice(record: Record, text: str) -> tuple[str | None, str] | None:
    if record.get("isCompactSummary"):
        return COMPACTION, text
    if text.startswith("<bash-input>"):
        return SHELL, SHELL_PROMPT + inside("bash-input", text).strip()
    if text.startswith(("<bash-stdout>", "<bash-stderr>")):
        output = "\n".join(filter(None, [inside("bash-stdout", text), inside("bash-stderr", text)]))
        return (SHELL, output) if output else None
    if text.startswith("[Request interrupted by user"):
        return None, text.strip("[]")
    if text.startswith("<task-notification>"):
        report = "\n\n".join(filter(None, [inside("summary", text), inside("result", text)]))
        return (None, report) if report else None
    return None
