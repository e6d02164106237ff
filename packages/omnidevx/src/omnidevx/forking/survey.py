"""A first pass over a conversation, which holds none of it: where to cut, and where to start."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice

from omnidevx.forking.fitting import is_summary, tokens
from omnidevx.forking.tally import Change, Tally
from omnidevx_core import Message


class Survey:
    def __init__(
        self, messages: Iterable[Message], at: int | None, most_tokens: int | None
    ) -> None:
        self.end = 0
        """How many messages to take: those up to *at*, and the results that follow."""
        self.has_speech = False
        self.overflows_at: int | None = None
        """The first message past *most_tokens*, where the survey stopped."""
        self._tokens = 0
        self._summary = 0
        for seq, message in enumerate(messages, 1):
            if at is not None and seq > at and message.role != "tool":
                break
            self.end = seq
            self._tokens += tokens(message)
            if most_tokens is not None and self._tokens > most_tokens:
                self.overflows_at = seq
                break
            if is_summary(message) and message.content.strip():
                self._summary = seq
            if message.role in ("user", "assistant") and not self.has_speech:
                said = message.content.strip() or message.tool_calls or message.images
                self.has_speech = bool(said)

    def worth_reading(
        self, messages: Iterable[Message], capacity: int | None, tally: Tally
    ) -> Iterator[Message]:
        """Yield every message if they fit, else the last compaction's summary and what follows.

        The prompt before the summary stays too, unless a new one follows at once.
        """
        rest = iter(messages)
        if capacity is not None and self._tokens > capacity and self._summary > 1:
            earlier = islice(rest, self._summary - 1)
            prompt = deque((message for message in earlier if message.role == "user"), maxlen=1)
            summary, following = list(islice(rest, 1)), list(islice(rest, 1))
            if following and following[0].role == "user":
                prompt.clear()
            tally[Change.COMPACTED] = self._summary - 1 - len(prompt)
            yield from [*summary, *prompt, *following]
        yield from rest
