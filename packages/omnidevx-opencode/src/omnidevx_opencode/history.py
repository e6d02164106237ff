"""A session's messages, streamed."""

from __future__ import annotations

from collections.abc import Iterator
from datetime import datetime

from omnidevx_core import Message, ToolCall
from omnidevx_core.conversation import COMPACTION, assemble
from omnidevx_core.pieces import shell_pieces
from omnidevx_core.records import Record, mapping, objects, string
from omnidevx_opencode.database import moment, visit
from omnidevx_opencode.rows import Row, Timeline, decoded, subagents_of, typed_text

# A search often stops at an early message, and an export wants few visits.
_FIRST_BATCH, _LARGEST_BATCH = 8, 256
_SHELL_NOTICE = "The following tool was executed by the user"
_EDITING_TOOLS = ("edit", "multiedit", "write")


def conversation(database: str, session_id: str) -> Iterator[Message]:
    return assemble(session_id, _pieces(database, session_id))


def delegated_work(database: str, session_id: str) -> Iterator[Message]:
    with visit(database) as connection:
        subagents = subagents_of(connection, session_id)
    for subagent in subagents:
        yield from _pieces(database, subagent)


def _pieces(database: str, session_id: str) -> Iterator[Message]:
    shell_request = None
    for message_id, time, info, parts in _stored(database, session_id):
        if info.get("role") == "user":
            if (text := typed_text(parts)) is not None:
                images = _count_images(parts)
                yield Message(
                    id=message_id, role="user", content=text, images=images, created_at=time
                )
            elif any(part.get("text") == _SHELL_NOTICE for part in parts):
                shell_request = message_id
        elif info.get("role") != "assistant":
            continue
        elif shell_request and info.get("parentID") == shell_request and not info.get("finish"):
            yield from _shell(parts, time)
        elif info.get("summary") is True and not info.get("error"):
            if text := _joined(parts, "text"):
                yield Message(
                    id=message_id, role="system", name=COMPACTION, content=text, created_at=time
                )
        else:
            for step_id, step in _steps(message_id, parts):
                yield from _reply(step_id, step, time)
            if error := mapping(info.get("error")):
                reason = string(mapping(error.get("data")).get("message")) or string(
                    error.get("name")
                )
                yield Message(role="system", content=reason or "Error", created_at=time)


def _stored(
    database: str, session_id: str
) -> Iterator[tuple[str, datetime | None, Record, list[Record]]]:
    with visit(database) as connection:
        if not (row := Row.read(connection, session_id)):
            raise FileNotFoundError(f"{session_id} is no longer in {database}")
        timeline = Timeline(connection, session_id, row.revert)
        ids = timeline.message_ids(connection)
    query = "SELECT time_created, data FROM message WHERE id = ?"
    start = 0
    while start < len(ids):
        end = start + min(_FIRST_BATCH + start // 2, _LARGEST_BATCH)
        with visit(database) as connection:
            batch = [
                (message_id, moment(created), decoded(data), timeline.parts(connection, message_id))
                for message_id in ids[start:end]
                for created, data in connection.execute(query, [message_id])
            ]
        yield from batch
        start = end


def _steps(message_id: str, parts: list[Record]) -> Iterator[tuple[str, list[Record]]]:
    """Split a message at each call of the model. Old releases put a whole turn in one."""
    step_id, start = message_id, 0
    for index, part in enumerate(parts):
        if index and part.get("type") == "step-start":
            yield step_id, parts[start:index]
            step_id, start = part["id"], index
    yield step_id, parts[start:]


def _reply(reply_id: str, parts: list[Record], time: datetime | None) -> Iterator[Message]:
    tools = [part for part in parts if part.get("type") == "tool"]
    text, reasoning = _joined(parts, "text"), _joined(parts, "reasoning")
    if not (text or reasoning or tools):
        return
    calls = tuple(map(_call, tools))
    yield Message(
        id=reply_id,
        role="assistant",
        content=text,
        reasoning=reasoning or None,
        tool_calls=calls,
        created_at=time,
    )
    for call, part in zip(calls, tools, strict=True):
        state = mapping(part.get("state"))
        if state.get("status") in ("completed", "error"):
            failed = state["status"] == "error" or bool(mapping(state.get("metadata")).get("exit"))
            yield Message(
                id=part["id"],
                role="tool",
                content=_output(state),
                tool_call_id=call.id,
                is_error=failed or call.name == "invalid",
                images=_count_images(objects(state.get("attachments"))),
                created_at=moment(mapping(state.get("time")).get("end")) or time,
            )


def _call(part: Record) -> ToolCall:
    name, state = string(part.get("tool")) or "unknown", mapping(part.get("state"))
    arguments = mapping(state.get("input"))
    paths = []
    if name in _EDITING_TOOLS:
        paths = [arguments.get("filePath")]
    elif name == "apply_patch":
        files = objects(mapping(state.get("metadata")).get("files"))
        paths = [file.get(key) for file in files for key in ("filePath", "movePath")]
    edits = tuple(filter(None, map(string, paths)))
    return ToolCall(string(part.get("callID")) or part["id"], name, arguments, edits)


def _output(state: Record) -> str:
    if state.get("status") == "completed":
        return string(state.get("output")) or ""
    # What an interrupted command had printed is kept beside the error.
    texts = mapping(state.get("metadata")).get("output"), state.get("error")
    return "\n".join(filter(None, map(string, texts)))


def _shell(parts: list[Record], time: datetime | None) -> Iterator[Message]:
    """A command that the person ran with `!` is stored as if the model had called for it."""
    for part in parts:
        state = mapping(part.get("state"))
        if command := string(mapping(state.get("input")).get("command")):
            yield from shell_pieces("", time, command, _output(state))


def _joined(parts: list[Record], kind: str) -> str:
    texts = (string(part.get("text")) for part in parts if part.get("type") == kind)
    return "\n\n".join(filter(None, texts))


def _count_images(parts: list[Record]) -> int:
    return sum(str(part.get("mime")).startswith("image/") for part in parts)
