"""Turning the pieces that a transcript records into whole, numbered messages."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from omnidevx_core._message import Message

COMPACTION = "compaction"
"""The name of a `system` message that sums up the turns before it."""
SHELL = "shell"
"""The name of a `system` message that holds a command that the person ran, or its output."""
SHELL_PROMPT = "$ "
"""What such a message starts with if it is the command."""

_MOST_EARLY_RESULTS = 32


def assemble(session_id: str, pieces: Iterable[Message]) -> Iterator[Message]:
    """Join the pieces of each reply, put its results after it, name them, and number everything.

    Pieces with one `id` are one reply, even with results between them. Otherwise a piece joins
    the reply before it only while that reply is plainly unfinished.
    """
    tools: dict[str, str] = {}
    for seq, message in enumerate(_joined(_results_after_calls(pieces)), 1):
        for call in message.tool_calls:
            tools[call.id] = call.name
        # `attrs.evolve` would be a tenth of a large export.
        numbered = object.__new__(Message)
        fields = vars(numbered)
        fields.update(vars(message), session_id=session_id, seq=seq)
        fields["id"] = message.id or f"{session_id}:{seq}"
        if message.tool_call_id:
            fields["name"] = tools.pop(message.tool_call_id, None) or message.name
        yield numbered


def _results_after_calls(pieces: Iterable[Message]) -> Iterator[Message]:
    """A quick tool's result can be written just before its call is."""
    called: set[str | None] = set()
    early: list[Message] = []
    for piece in pieces:
        if piece.role == "tool" and piece.tool_call_id not in called:
            early.append(piece)
            if len(early) > _MOST_EARLY_RESULTS:
                yield early.pop(0)
            continue
        called.discard(piece.tool_call_id)
        called.update(call.id for call in piece.tool_calls)
        if early and piece.role != "tool":
            own = [result for result in early if result.tool_call_id in called]
            # A result whose call was lost waits only while calls are still being made.
            strays = [result for result in early if result.tool_call_id not in called]
            early = strays if piece.tool_calls else []
            yield from (*(() if piece.tool_calls else strays), piece, *own)
        else:
            yield piece
    yield from early


def _joined(pieces: Iterable[Message]) -> Iterator[Message]:
    reply: list[Message] = []
    results: list[Message] = []
    unanswered: set[str] = set()
    for piece in pieces:
        if piece.role == "tool" and piece.tool_call_id in unanswered:
            unanswered.remove(piece.tool_call_id)
            results.append(piece)
            continue
        if reply and not _continues(reply[-1], piece, bool(results), bool(unanswered)):
            yield _merged(reply)
            yield from results
            reply, results, unanswered = [], [], set()
        if piece.role == "assistant":
            reply.append(piece)
            unanswered.update(call.id for call in piece.tool_calls)
        else:
            yield piece
    if reply:
        yield _merged(reply)
        yield from results


def _continues(last: Message, piece: Message, has_results: bool, awaits_results: bool) -> bool:
    if piece.role != "assistant":
        return False
    if piece.id and piece.id == last.id:
        return True
    if piece.tool_calls and not piece.content and not piece.reasoning:
        return not has_results or awaits_results
    return not has_results and not last.content and not last.tool_calls


def _merged(reply: list[Message]) -> Message:
    if len(reply) == 1:
        return reply[0]
    return Message(
        id=reply[0].id,
        role="assistant",
        content="\n\n".join(piece.content for piece in reply if piece.content),
        reasoning="\n\n".join(piece.reasoning for piece in reply if piece.reasoning) or None,
        tool_calls=tuple(call for piece in reply for call in piece.tool_calls),
        created_at=reply[0].created_at,
    )
