"""Codex's telemetry."""

from __future__ import annotations

import re
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path

from msgspec import Raw

from omnidevx_core.collecting import Place, Recorder, Source, opens_with
from omnidevx_core.errors import LimitError
from omnidevx_core.lines import Block, first_marker, read_blocks
from omnidevx_core.times import parse_time
from omnidevx_openai import layout
from omnidevx_openai.collector_shapes import (
    Body,
    FirstLine,
    Header,
    Record,
    RunningTotal,
    Spawner,
    Usage,
    parse_header,
    parse_parts,
    parse_records,
    parse_token_records,
    parse_usage_records,
)

_INJECTED = (b"<environment_context>", b"<user_instructions>", b"# AGENTS.md instructions")
_CALLS = ("function_call", "custom_tool_call", "local_shell_call")
_OUTPUTS = ("function_call_output", "custom_tool_call_output")
_SCRIPT_TOOL = "exec"
_SCRIPTED_TOOLS = {
    "CommandExecution": "exec_command",
    "FileChange": "apply_patch",
    "WebSearch": "web_search",
}
_NO_SUCH_TOOL = (b"unsupported call", b"unsupported custom tool call")
_FAILED_ABOVE_OUTPUT = re.compile(
    rb'(?:"|\\n)(?:(?:Exit code:|Process exited with code) -?[1-9]|Script failed|(Output:))'
)
_REFUSED = (b"aborted", b"apply_patch verification", b"patch rejected", b"exec command rejected")
_FAILED_IN_METADATA = re.compile(rb'\\"metadata\\":\{\\"exit_code\\":-?[1-9]|"success":false\}')
_LONGEST_COPYING_PAUSE_SECONDS = 2


class CodexCollector:
    name = layout.HARNESS
    provider = "openai"

    def __init__(self, home: Path, environ: Mapping[str, str]) -> None:
        self._root = layout.root_of(home, environ)

    def sources(self) -> Iterator[Source]:
        for _, paths in sorted(layout.rollouts(self._root).items()):
            yield Source.of_files(*paths)

    def read(self, source: Source, recorder: Recorder) -> None:
        failure = None
        # Turns that a rewind took back were paid for, so every file of the thread counts.
        for path in source.paths:
            try:
                rollout = _read_rollout(path, recorder)
            except (OSError, LimitError) as error:
                failure = error
                continue
            # Codex records no exit. Archiving is the one way that a person closes a thread.
            if rollout and path == source.paths[-1] and layout.is_archived(self._root, path):
                recorder.ended(f"{rollout.thread} {rollout.now}", rollout.now)
        if failure:
            raise failure


def _read_rollout(path: str, recorder: Recorder) -> _Rollout | None:
    rollout = None
    for block in read_blocks(path):
        if rollout is None:
            first = next((h for _, line in block.lines() for h in parse_header(line)), None)
            if first is None:
                continue
            rollout = _Rollout(layout.thread_id(path), first, recorder)
        for record in rollout.records_in(block):
            rollout.take(record)
    return rollout


class _Rollout:
    def __init__(self, thread: str, first: FirstLine, recorder: Recorder) -> None:
        self._is_bare = first.type is None
        header = first.payload if first.type == "session_meta" and first.payload else first
        self.thread = thread
        self.now = header.timestamp
        self._has_inherited_counts = bool(header.forked_from_id or header.history_base)
        self._recorder = recorder
        self._is_paginated = header.history_mode == "paginated"
        self._own_start = header.subagent_history_start_ordinal or 0
        self._copying = bool(header.forked_from_id and not (header.history_base or self._own_start))
        self._has_ordered_turns = False
        self._model: str | None = None
        self._has_usage_records = False
        self._has_answered = False
        self._total = None if header.history_base else Usage().counts()
        self._prompts_at: Counter[str | None] = Counter()
        self._tools = _Tools(thread, recorder)
        parent = _parent_of(header)
        branch = header.git.branch if header.git else None
        recorder.place = Place(
            parent or thread, header.cwd, branch, header.cli_version, subagent=bool(parent)
        )
        recorder.started(header.timestamp)

    def records_in(self, block: Block) -> list[Record]:
        """Decode no more lines than the recorder has a use for."""
        if not self._recorder.tokens_only or self._has_inherited_counts:
            return parse_records(block)
        return (parse_usage_records if self._has_usage_records else parse_token_records)(block)

    def take(self, record: Record) -> None:
        body = record.payload or record
        kind = body.type or record.type
        if self._copying:
            self._copying = not self._ends_copy(record, body)
        self.now = record.timestamp or self.now
        is_copy = self._copying or record.omnidevx or (record.ordinal or 0) < self._own_start
        if kind == "token_usage_record":
            self._has_usage_records = True
            if body.usage and body.thread_id in (None, self.thread) and not record.omnidevx:
                self._reply(body.response_id, body.model, body.usage.counts())
        elif kind == "token_count":
            if body.info and not self._has_usage_records:
                self._count(body.info, is_copy)
        elif kind == "turn_context":
            self._model = body.model or self._model
            if body.cwd and body.cwd != self._recorder.place.workspace and not is_copy:
                self._recorder.place = self._recorder.place._replace(workspace=body.cwd)
        elif not is_copy:
            if kind in _CALLS or kind == "reasoning" or body.role == "assistant":
                self._has_answered = True
            if not self._is_prompt(kind, body):
                self._tools.take(kind, body, self.now)
            elif not self._recorder.place.subagent:
                self._prompts_at[self.now] += 1
                key = f"{self.thread} {self.now} {self._prompts_at[self.now]}"
                self._recorder.prompt(key, self.now)

    def _ends_copy(self, record: Record, body: Body) -> bool:
        """An old fork begins with its parent's lines, all stamped with the time of forking."""
        if body.type == "task_started" and body.turn_id and _is_uuid7(body.turn_id):
            self._has_ordered_turns = True
            return body.turn_id > self.thread or not _is_uuid7(self.thread)
        before, now = parse_time(self.now), parse_time(record.timestamp)
        if self._has_ordered_turns or record.type == "session_meta" or not (before and now):
            return False
        return (now - before).total_seconds() > _LONGEST_COPYING_PAUSE_SECONDS

    def _count(self, counter: RunningTotal, is_copy: bool) -> None:
        """Turn the running total, all that old releases keep, into what each reply cost."""
        if not counter.total_token_usage:
            return
        before, total = self._total, counter.total_token_usage.counts()
        last = counter.last_token_usage.counts() if counter.last_token_usage else None
        self._total = total
        if is_copy or total == before or not any(total):
            return
        if before is None:
            # The total began at the parent's, and is only being repeated if nothing has answered.
            spent = last if self._has_answered else None
        elif total == last or total[0] < before[0]:
            spent = total  # The counter began again.
        else:
            spent = tuple(new - old for new, old in zip(total, before, strict=True))
        if spent:
            self._reply(str(total[0]), None, spent)

    def _reply(self, name: str | None, model: str | None, counts: tuple[int, ...]) -> None:
        whole_input, output, cached, written = counts
        key, fresh = f"{self.thread} {self.now} {name}", whole_input - cached - written
        self._recorder.reply(key, self.now, model or self._model, fresh, output, cached, written)

    def _is_prompt(self, kind: str | None, body: Body) -> bool:
        if kind == "item_completed":
            return self._is_paginated and body.item is not None and body.item.type == "UserMessage"
        if kind == "user_message":
            return not opens_with(body.message, _INJECTED)
        if self._is_bare and body.role == "user":
            parts = next(iter(parse_parts(memoryview(body.content))), [])
            return any(not opens_with(part.text, _INJECTED) for part in parts)
        return False


class _Tools:
    """Counts a direct call once, and a script as the tools that it ran, or as itself if none."""

    def __init__(self, thread: str, recorder: Recorder) -> None:
        self._thread = thread
        self._recorder = recorder
        self._open: dict[str | None, str | None] = {}
        self._failed: set[str | None] = set()
        self._script_ran_something = False

    def take(self, kind: str | None, body: Body, now: str | None) -> None:
        if kind in _CALLS:
            if _SCRIPT_TOOL not in self._open.values():
                self._script_ran_something = False
            self._open[body.call_id] = _name_of(body)
        elif kind in _OUTPUTS and body.call_id in self._open:
            name = self._open.pop(body.call_id)
            failed = body.call_id in self._failed or _reports_failure(body.output)
            if opens_with(body.output, _NO_SUCH_TOOL):
                name, failed = None, True
            if name != _SCRIPT_TOOL or failed or not self._script_ran_something:
                self._finish(body.call_id, now, name, failed)
        elif kind == "web_search_call":
            self._finish(body.id, now, "web_search", _has_failed(body))
        elif kind == "item_completed" and (item := body.item) and item.id:
            name = _SCRIPTED_TOOLS.get(item.type or "") or (item.tool and _name_of(item))
            if name and item.id.startswith("exec-"):
                self._script_ran_something = True
                self._finish(item.id, now, name, _has_failed(item))
            elif _has_failed(item):
                self._failed.add(item.id)
        elif body.call_id and _has_failed(body):
            self._failed.add(body.call_id)

    def _finish(self, call: str | None, now: str | None, name: str | None, failed: bool) -> None:
        self._recorder.tool(f"{self._thread} {now} {call}", now, name, not failed)


def _parent_of(header: Header) -> str | None:
    """Return the thread that a subagent works for: the topmost, where the header names it."""
    role = header.source.subagent if isinstance(header.source, Spawner) else None
    spawn = role.thread_spawn if isinstance(role, Spawner) else None
    parent = header.parent_thread_id or (spawn.parent_thread_id if spawn else None)
    return parent and (header.session_id or parent)


def _name_of(call: Body) -> str | None:
    if call.server:
        return f"mcp__{call.server}__{call.tool}"
    if call.namespace and call.namespace.startswith("mcp__"):
        return f"{call.namespace.removesuffix('__')}__{call.name}"
    return "shell" if call.type == "local_shell_call" else call.name


def _has_failed(report: Body) -> bool:
    return report.status in ("failed", "declined") or bool(report.exit_code)


def _reports_failure(output: Raw) -> bool:
    """Look for Codex's own verdict around a tool's output, without decoding the output."""
    view = memoryview(output)
    if opens_with(output, (b"{",)) or bytes(view[:1]) == b"{":
        return _FAILED_IN_METADATA.search(view[-120:]) is not None
    # The pattern is far slower than looking for a word that it needs.
    head = bytearray(view[:4096])
    may_match = first_marker(head, (b" code", b"Script failed"), None, 0, len(head)) >= 0
    verdict = _FAILED_ABOVE_OUTPUT.search(head) if may_match else None
    return opens_with(output, _REFUSED) or (verdict is not None and not verdict[1])


def _is_uuid7(text: str) -> bool:
    return len(text) == 36 and text[14] == "7"
