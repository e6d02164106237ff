"""Parts of a conversation that several harnesses record alike."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator, Mapping
from datetime import datetime

from omnidevx_core._message import Message, ToolCall
from omnidevx_core.conversation import SHELL, SHELL_PROMPT
from omnidevx_core.lines import open_regular
from omnidevx_core.records import mapping, string

_PATCHED_FILE = r"(?m)^\*\*\* (?:(?:Add|Update|Delete) File|Move to): (.+)$"


def shell_pieces(
    record_id: str, time: datetime | None, command: str | None, output: str | None
) -> list[Message]:
    """Return the messages for a command that the person ran, its output, or both."""
    texts = {"": command and SHELL_PROMPT + command, ":output": output}
    return [
        Message(
            id=record_id and record_id + suffix,
            role="system",
            name=SHELL,
            content=text,
            created_at=time,
        )
        for suffix, text in texts.items()
        if text
    ]


def tool_call(
    call_id: object, name: object, arguments: object, path_keys: Mapping[str, str]
) -> ToolCall:
    """Make a call of recorded fields. *path_keys* names the argument of each tool that edits."""
    tool, given = string(name) or "unknown", mapping(arguments)
    path = string(given.get(path_keys[tool])) if tool in path_keys else None
    return ToolCall(
        string(call_id) or "", tool, string(arguments) or given, (path,) if path else ()
    )


def patched_files(patch: str) -> tuple[str, ...]:
    """Return the files that an `apply_patch` script changes."""
    if "*** Begin Patch" not in patch:
        return ()
    return tuple(path.strip() for path in re.findall(_PATCHED_FILE, patch))


def read_spans(path: str, spans: Iterable[tuple[int, int]]) -> Iterator[bytes]:
    """Yield the bytes at each offset and length, for a log that is read out of order."""
    with open_regular(path) as file:
        for offset, length in spans:
            file.seek(offset)
            yield file.read(length) or b""
