"""A thread's messages, streamed, with each thing that Codex records twice given once."""

from __future__ import annotations

from bisect import bisect_right
from collections.abc import Iterable, Iterator
from typing import Literal

import attrs

from omnidevx_core import Message, OmnidevxError
from omnidevx_core.blockwise import from_blocks
from omnidevx_core.conversation import assemble
from omnidevx_core.errors import warn_skipped
from omnidevx_core.lines import Block, read_blocks
from omnidevx_core.records import Record, mapping
from omnidevx_openai import pieces
from omnidevx_openai.header import Header, Segment
from omnidevx_openai.prompts import EVENT_MARKERS, body_of, event_prompt
from omnidevx_openai.summary import ROLLBACK_MARKER, rolled_back_turns

_SCRIPT_TOOL = "exec"
_SCRIPTED_ID = "exec-"

_Kind = Literal["plain", "ends turn", "made", "reported"]


def conversation(session_id: str, segments: Iterable[Segment]) -> Iterator[Message]:
    return assemble(session_id, (piece for segment in segments for piece in live_pieces(segment)))


def delegated_work(paths: Iterable[str]) -> Iterator[Message]:
    for path in paths:
        try:
            yield from live_pieces(Segment(path, Header.of_file(path)))
        except (OSError, OmnidevxError) as error:
            warn_skipped(path, error)


class Outline:
    """What must be known of a whole rollout before any of it is read."""

    def __init__(self, segment: Segment) -> None:
        self.has_events = segment.header.is_paginated
        self._rewound: list[int] = []
        """The start and the end of each run of bytes that an old release's rewind took back."""
        if not segment.header.is_paginated:
            self._replay(segment.path)

    def is_live(self, offset: int) -> bool:
        return bisect_right(self._rewound, offset) % 2 == 0

    def _replay(self, path: str) -> None:
        turns: list[int] = []
        for block in read_blocks(path):
            for start, end in block.spans_with([*EVENT_MARKERS, ROLLBACK_MARKER]):
                for record in pieces.parse_record(block.data[start:end]):
                    if event_prompt(record) is not None:
                        self.has_events = True
                        turns.append(block.offset + start)
                    elif (count := rolled_back_turns(record)) and turns:
                        first = turns[-count:][0]
                        del turns[-count:]
                        while self._rewound and self._rewound[-2] >= first:
                            del self._rewound[-2:]
                        self._rewound += first, block.offset + start


def live_pieces(segment: Segment) -> Iterator[Message]:
    return (piece for _, piece in placed_pieces(segment))


def placed_pieces(segment: Segment) -> Iterator[tuple[int, Message]]:
    """Yield each piece with its record's place: its line's offset, plus one if it is fused on."""
    outline, activity, place = Outline(segment), _ToolActivity(), 0

    def read(block: Block) -> Iterator[tuple[int, _Kind, list[Message]]]:
        for offset, line in block.lines():
            records = pieces.parse_record(line) if outline.is_live(offset) else ()
            for place, record in enumerate(records, offset):
                if segment.holds(record) and (found := _sorted_out(record, segment, outline)):
                    yield place, *found

    for place, kind, found in from_blocks(segment.path, read):
        for piece in activity.take(kind, found):
            yield place, piece
    for piece in activity.unfinished():
        yield place, piece


def _sorted_out(
    record: Record, segment: Segment, outline: Outline
) -> tuple[_Kind, list[Message]] | None:
    kind = record.get("type")
    if kind == "event_msg":
        if outline.has_events and (speech := pieces.shown_speech(record)):
            if segment.header.is_paginated or not _repeats_an_event(record):
                return "ends turn" if speech.role == "user" else "plain", [speech]
        elif reported := pieces.reported_tools(record):
            return "reported", reported
        elif note := pieces.notice(record):
            return "ends turn", [note]
    elif kind == "compacted":
        if note := pieces.notice(record):
            return "plain", [note]
    elif kind == "response_item" or "payload" not in record:
        if made := pieces.model_tools(record):
            return "made", made
        if not outline.has_events and (speech := pieces.model_speech(record)):
            return "plain", [speech]
    return None


def _repeats_an_event(record: Record) -> bool:
    """Outside the paginated layout, only a plan has no older kind of event beside its item."""
    return mapping(body_of(record).get("item")).get("type") not in (None, "Plan")


class _ToolActivity:
    """Chooses between the model's record of a call and Codex's report of it.

    A direct call is given as the model made it. A script is given as the calls that it ran, and
    as itself only if it ran none that were reported, or failed.
    """

    def __init__(self) -> None:
        self._scripts: dict[str | None, Message] = {}
        self._ran_something = False
        self._reported_outputs: dict[str | None, str] = {}

    def take(self, kind: _Kind, found: list[Message]) -> Iterable[Message]:
        if kind == "made":
            return self._made(found)
        if kind == "reported":
            return self._reported(found)
        return [*self.unfinished(), *found] if kind == "ends turn" else found

    def _made(self, made: list[Message]) -> Iterator[Message]:
        first = made[0]
        if first.role == "assistant":
            call = first.tool_calls[0]
            if call.name == _SCRIPT_TOOL and isinstance(call.arguments, str):
                self._ran_something = self._ran_something and bool(self._scripts)
                self._scripts[call.id] = first
            else:
                self._reported_outputs[call.id] = ""
                yield from made
        elif script := self._scripts.pop(first.tool_call_id, None):
            if first.is_error or not self._ran_something:
                yield from (script, first)
        else:
            # The model may have been given only the two ends of a long output.
            whole = self._reported_outputs.pop(first.tool_call_id, "")
            yield attrs.evolve(first, content=whole) if len(whole) > len(first.content) else first

    def _reported(self, reported: list[Message]) -> Iterator[Message]:
        call_id = reported[-1].tool_call_id
        if call_id in self._reported_outputs:
            self._reported_outputs[call_id] = reported[-1].content
        elif call_id is None or call_id.startswith(_SCRIPTED_ID):
            self._ran_something = True
            yield from reported

    def unfinished(self) -> Iterator[Message]:
        """Give up on the scripts whose turn has ended without their result."""
        if not self._ran_something:
            yield from self._scripts.values()
        self._scripts.clear()
