"""The start of a thread, record for record, in one rollout that needs no other.

Codex's own forks refer to their source's file, and stop working when that is gone.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import count

from omnidevx_core import Message
from omnidevx_core.lines import read_lines
from omnidevx_core.records import Record, mapping, parse, string
from omnidevx_core.writing import locate_cut
from omnidevx_openai import pieces, tools
from omnidevx_openai.composing import event, shown
from omnidevx_openai.header import Segment
from omnidevx_openai.history import Outline, placed_pieces
from omnidevx_openai.prompts import body_of

_INHERITED = (
    *("cli_version", "base_instructions", "instructions", "dynamic_tools", "git"),
    *("history_mode", "multi_agent_version", "runtime_workspace_roots", "account_scoped"),
)
_TURN_ENDS = ("task_complete", "turn_aborted")
_SETTINGS = "thread_settings_applied"
_PLACES_PER_SEGMENT = 1 << 60


def inherited_header(segment: Segment) -> Record:
    """Return the parts of a rollout's header that say how to read and continue its history."""
    first = next((record for _, line in read_lines(segment.path) for record in parse(line)), {})
    return {key: value for key in _INHERITED if (value := body_of(first).get(key)) is not None}


def copied(segments: Sequence[Segment], at: int, header: Record) -> Iterator[Record]:
    """Yield the records up to message *at*, for the thread that *header* starts."""
    records = _up_to(segments, at)
    if segments[-1].header.is_bare:
        records = _in_envelopes(records)
    open_turn = None
    for record in _without_last_reasoning(records):
        body = body_of(record)
        kind = body.get("type")
        if record.get("type") in ("session_meta", "token_usage_record") or kind == "token_count":
            continue
        if kind == _SETTINGS:
            provider = mapping(body.get("thread_settings")).get("model_provider_id")
            if provider != header["model_provider"]:
                continue
        if kind == "task_started" or kind in _TURN_ENDS:
            open_turn = string(body.get("turn_id")) if kind == "task_started" else None
        if "thread_id" in body:
            body["thread_id"] = header["id"]
        body.pop("latest_token_usage_record", None)
        yield record
    if open_turn:
        yield event("task_complete", turn_id=open_turn, last_agent_message=None)


def _placed_pieces(segments: Sequence[Segment]) -> Iterator[tuple[int, Message]]:
    for start, segment in zip(count(1, _PLACES_PER_SEGMENT), segments):
        yield from ((start + place, piece) for place, piece in placed_pieces(segment))


def _placed_records(segments: Sequence[Segment]) -> Iterator[tuple[int, Record]]:
    """Place records as their pieces are. Rewound ones stay, with the record that undoes them."""
    for start, segment in zip(count(1, _PLACES_PER_SEGMENT), segments):
        outline = Outline(segment)
        for offset, line in read_lines(segment.path):
            for place, record in enumerate(parse(line), start + offset):
                if segment.holds(record):
                    yield (place if outline.is_live(offset) else 0), record


def _up_to(segments: Sequence[Segment], at: int) -> Iterator[Record]:
    last, following = locate_cut(_placed_pieces(segments), at)
    owed, is_past = _Owed(), False
    for place, record in _placed_records(segments):
        is_past = is_past or place > last
        if is_past and following and not owed.takes(record, is_next_message=place >= following):
            return
        owed.note(record)
        yield record


class _Owed:
    """What must still be copied after the last message, for the model's history to match it."""

    def __init__(self) -> None:
        self._calls: set[str | None] = set()
        self._unsent: str | None = None
        """The role of speech that has been shown, and not yet recorded for the model."""
        self._unshown: str | None = None

    def note(self, record: Record) -> None:
        body = body_of(record)
        kind, call_id = body.get("type"), string(body.get("call_id"))
        if kind == "task_started" or kind in _TURN_ENDS:
            self._calls.clear()
            self._unsent = self._unshown = None
        elif kind in tools.OUTPUTS:
            self._calls.discard(call_id)
        elif kind in tools.CALLS and call_id:
            self._calls.add(call_id)
        elif (speech := pieces.shown_speech(record)) and speech.content:
            self._unsent = None if self._unshown == speech.role else speech.role
            self._unshown = None
        elif kind == "message" and (speech := pieces.model_speech(record)):
            self._unshown = None if self._unsent == speech.role else speech.role
            self._unsent = None
            if speech.role == "user":
                self._calls.clear()

    def takes(self, record: Record, *, is_next_message: bool) -> bool:
        body = body_of(record)
        kind, role = body.get("type"), body.get("role")
        if kind == "task_started" or (role == "user" and self._unsent != role):
            return False
        if self._calls and not (kind in _TURN_ENDS or pieces.notice(record)):
            return True
        if is_next_message or record.get("type") in ("compacted", "turn_context"):
            return False
        if record.get("type") == "response_item" or "payload" not in record:
            return self._unsent is not None and (role == self._unsent or kind == "reasoning")
        return (
            kind in ("token_count", "task_complete")
            or record.get("type") != "event_msg"
            or (self._unsent is not None)
        )


def _without_last_reasoning(records: Iterable[Record]) -> Iterator[Record]:
    """The API refuses reasoning that is not followed by the reply or call that it led to."""
    held: list[Record] = []
    for record in records:
        is_item = record.get("type") == "response_item"
        if is_item and body_of(record).get("type") != "reasoning":
            yield from held
            held.clear()
        if held or (is_item and body_of(record).get("type") == "reasoning"):
            held.append(record)
        else:
            yield record
    yield from (record for record in held if record.get("type") != "response_item")


def _in_envelopes(records: Iterable[Record]) -> Iterator[Record]:
    """Turn the oldest layout, which has only items, into one that current releases open."""
    for record in records:
        if "type" in record:
            # These releases left reasoning on the server, under IDs that have long expired.
            record.pop("id", None)
            if record["type"] != "reasoning" or record.get("encrypted_content"):
                yield {"type": "response_item", "payload": record}
            if speech := pieces.model_speech(record):
                yield shown(speech)
