"""Making a conversation fit a context, giving up the least useful parts first."""

from __future__ import annotations

import json
from collections import deque
from collections.abc import Callable, Iterable
from functools import partial

import attrs

from omnidevx.forking.shaping import Exchange
from omnidevx.forking.tally import Change, Tally
from omnidevx_core import Message, ToolCall
from omnidevx_core.conversation import COMPACTION

# Prose takes about four bytes a token. Code and Chinese take about three.
BYTES_PER_TOKEN = 3
_FRAMING_TOKENS = 16
_STUB_BYTES = 600


def tokens(message: Message) -> int:
    """Estimate, on the high side, what a message costs to send."""
    texts = [message.content, *(call.name + _spelled(call) for call in message.tool_calls)]
    return sum(len(_encoded(text)) // BYTES_PER_TOKEN + _FRAMING_TOKENS for text in texts)


def is_summary(message: Message) -> bool:
    return message.role == "system" and message.name == COMPACTION


def fit(exchanges: Iterable[Exchange], capacity: int | None, tally: Tally) -> list[Message]:
    if capacity is not None:
        exchanges = _fitted(_within_reach(exchanges, capacity, tally), capacity, tally)
    return [message for exchange in exchanges for message in exchange]


def _within_reach(exchanges: Iterable[Exchange], capacity: int, tally: Tally) -> list[Exchange]:
    """Drop, as they go by, exchanges that would not fit even if every later message were empty."""
    early: list[Exchange] = []
    recent: deque[Exchange] = deque()
    messages = 0
    for exchange in exchanges:
        recent.append(exchange)
        messages += len(exchange)
        while (messages - len(recent[0])) * _FRAMING_TOKENS > capacity and len(recent) > 1:
            early.append(recent.popleft())
            messages -= len(early[-1])
            # The first stays for now, so that no later summary passes for the opening one.
            for position in sorted(set(range(1, len(early))) - _essential(early), reverse=True):
                tally[Change.DROPPED] += len(early.pop(position))
    return [*early, *recent]


def _fitted(originals: list[Exchange], capacity: int, tally: Tally) -> list[Exchange]:
    exchanges = [list(exchange) for exchange in originals]
    excess = sum(tokens(message) for exchange in exchanges for message in exchange) - capacity
    # A giant goes before its elders do, or one recent log would cost every earlier output.
    giant = capacity * BYTES_PER_TOKEN // 4
    steps: list[Callable[[Message], Message]] = [
        partial(_with_short_output, giant),
        partial(_with_short_output, _STUB_BYTES),
        _with_short_arguments,
        partial(_with_short_text, giant),
    ]
    for step in steps:
        for exchange, original in zip(exchanges, originals, strict=True):
            for index, message in enumerate(exchange):
                if excess > 0:
                    # An output is cut from its whole text, so that its gap is counted once.
                    shorter = step(original[index] if message.role == "tool" else message)
                    if (saved := tokens(message) - tokens(shorter)) > 0:
                        exchange[index], excess = shorter, excess - saved
    kept, essential = [], _essential(exchanges)
    for position, (exchange, original) in enumerate(zip(exchanges, originals, strict=True)):
        if excess > 0 and position not in essential:
            excess -= sum(map(tokens, exchange))
            tally[Change.DROPPED] += len(exchange)
        else:
            kept.append(exchange)
            _count_changes(original, exchange, tally)
    return kept


def _essential(exchanges: list[Exchange]) -> set[int]:
    """The opening summary, the prompt that set the task, and the prompt that is being answered."""
    prompts = [index for index, exchange in enumerate(exchanges) if exchange[0].role == "user"]
    summary = [0] if exchanges and is_summary(exchanges[0][0]) else []
    return {*summary, *prompts[:1], *prompts[-1:]}


def _count_changes(original: Exchange, fitted: Exchange, tally: Tally) -> None:
    for before, after in zip(original, fitted, strict=True):
        change = Change.OUTPUT if before.role == "tool" else Change.TEXT
        tally[change] += before.content != after.content
        calls = zip(before.tool_calls, after.tool_calls, strict=True)
        tally[Change.ARGUMENTS] += sum(old is not new for old, new in calls)


def _with_short_output(size: int, message: Message) -> Message:
    return _with_short_text(size, message) if message.role == "tool" else message


def _with_short_text(size: int, message: Message) -> Message:
    return attrs.evolve(message, content=_shortened(message.content, size))


def _with_short_arguments(message: Message) -> Message:
    return attrs.evolve(message, tool_calls=tuple(map(_short_call, message.tool_calls)))


def _short_call(call: ToolCall) -> ToolCall:
    if isinstance(call.arguments, str):
        return call
    arguments = {key: _short_value(value) for key, value in call.arguments.items()}
    return call if arguments == call.arguments else attrs.evolve(call, arguments=arguments)


def _short_value(value: object) -> object:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    short = _shortened(text, _STUB_BYTES)
    return value if short is text else short


def _shortened(text: str, size: int) -> str:
    """Keep both ends: the start says what it is, and the end how it turned out."""
    data, half = _encoded(text), size // 2 - 32
    if len(data) <= size:
        return text
    start, end = (part.decode(errors="ignore") for part in (data[:half], data[-half:]))
    return f"{start}\n[… {len(text) - len(start) - len(end):,} characters left out …]\n{end}"


def _spelled(call: ToolCall) -> str:
    return json.dumps(call.arguments, ensure_ascii=False)


def _encoded(text: str) -> bytes:
    return text.encode(errors="replace")
