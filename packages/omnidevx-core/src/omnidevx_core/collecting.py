"""The `Collector` protocol, and what collectors share.

A collector names its sources, and tells a `Recorder` what happened in one. Everything else is done
for it: IDs, duplicates, checks on names, skipping unchanged sources, and running in parallel.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from typing import NamedTuple, Protocol, TypeVar, runtime_checkable

from msgspec import Raw
from msgspec.json import Decoder

from omnidevx_core.lines import Block, find, rfind
from omnidevx_core.records import typed_parser

T = TypeVar("T")
When = str | datetime | None
"""An ISO 8601 time or an aware datetime. Give the same one each time a source is read."""


class Source(NamedTuple):
    """What is read in one go, and read again whole when it changes: a session, as a rule."""

    name: str
    """A path or an ID that is unique within the harness. Warnings show it."""
    revision: str
    """Anything that changes whenever the source does."""
    paths: Sequence[str] = ()
    """For the collector's own use."""

    @classmethod
    def of_files(cls, *paths: str) -> Source:
        """Return a source that is named for its first file, and changes with any of them."""
        return cls(paths[0], " ".join(map(_revision, paths)), paths)


def _revision(path: str) -> str:
    try:
        status = os.stat(path)
    except OSError:
        return "-"
    return f"{status.st_size}:{status.st_mtime_ns}"


@runtime_checkable
class Collector(Protocol):
    """Reports what happened in one harness's sessions, and never what was said."""

    @property
    def name(self) -> str:
        """The harness's name, as its reader spells it."""

    @property
    def provider(self) -> str:
        """Who makes the harness, in lower case."""

    def sources(self) -> Iterable[Source]:
        """Name every source cheaply. Of two that hold one event, the earlier is credited."""

    def read(self, source: Source, recorder: Recorder) -> None:
        """Record a source, in order. An exception costs only what was not yet recorded.

        This may run in a forked process, so keep nothing between calls, and open any database
        connection here rather than in `sources`.
        """


class Place(NamedTuple):
    """The session that events belong to, as it stood when they happened."""

    session_id: str
    workspace: str | None = None
    git_branch: str | None = None
    version: str | None = None
    """The harness's release."""
    subagent: bool = False
    """The work was delegated, and `session_id` is the session that delegated it."""
    inherited: bool = False
    """The records are copies from `session_id`. They count only if the originals are gone."""


Reply = tuple[When, Place, str | None, int, int, int, int]


class Recorder:
    """Takes down one source. Set `place` before the first event, and again whenever it changes.

    A *key* is the harness's own ID for a record: unique across sessions, and the same in every
    copy. Where IDs are unique only within a session, put the session's ID in front.
    """

    def __init__(self, *, tokens_only: bool = False) -> None:
        self.tokens_only = tokens_only
        """Only `reply` matters, so a collector may save itself the rest."""
        self.place = Place("")
        self.starts: dict[str, When] = {}
        self.ends: dict[str, tuple[When, Place]] = {}
        self.prompts: dict[str, tuple[When, Place]] = {}
        self.replies: dict[str, Reply] = {}
        self.tools: dict[str, tuple[When, Place, str | None, bool]] = {}

    def started(self, when: When) -> None:
        """Say when the session began, if that was before its first event.

        A session with no event of its own, such as an untouched fork, has not started.
        """
        self.starts.setdefault(self.place.session_id, when)

    def ended(self, key: str, when: When) -> None:
        """Record that the session was closed. Call this only on the harness's own evidence."""
        self.ends.setdefault(key, (when, self.place))

    def prompt(self, key: str, when: When) -> None:
        """Record that a person asked something."""
        self.prompts.setdefault(key, (when, self.place))

    def reply(
        self,
        key: str,
        when: When,
        model: str | None,
        input_tokens: int,
        output_tokens: int,
        cache_read_tokens: int = 0,
        cache_write_tokens: int = 0,
    ) -> None:
        """Record a model's answer. Input excludes cached tokens, and output includes reasoning.

        Given a key again, this keeps the first time and place, and the counts with most output.
        """
        place = self.place
        if earlier := self.replies.get(key):
            if earlier[4] > output_tokens:
                return
            when, place = earlier[0], earlier[1]
        self.replies[key] = (
            when,
            place,
            model,
            input_tokens,
            output_tokens,
            cache_read_tokens,
            cache_write_tokens,
        )

    def tool(self, key: str, when: When, name: str | None, success: bool) -> None:
        """Record that a tool finished. Give no name if the model made the tool up."""
        self.tools.setdefault(key, (when, self.place, name, success))


def block_parser(shape: type[T], *markers: bytes) -> Callable[[Block], list[T]]:
    """Return a `typed_parser` for a block's lines, or those that hold a marker, in one call."""
    decode_lines, parse_line = Decoder(shape).decode_lines, typed_parser(shape)

    def parse_block(block: Block) -> list[T]:
        view = memoryview(block.data)
        lines = [view[start:end] for start, end in _spans_with(block, markers)]
        try:
            return decode_lines(b"".join(lines) if markers else view[block.start : block.end])
        except (ValueError, RecursionError):
            lines = lines if markers else [line for _, line in block.lines()]
            return [record for line in lines for record in parse_line(line)]

    return parse_block


def _spans_with(block: Block, markers: Sequence[bytes]) -> list[tuple[int, int]]:
    # `Block.spans_with`, unrolled: its calls would be a tenth of a usage report.
    data, end, spans = block.data, block.end, []
    for marker in markers:
        position = block.start
        while position < end and (hit := find(data, marker, position, end)) >= 0:
            start = rfind(data, b"\n", position, hit) + 1 or position
            position = find(data, b"\n", hit, end) + 1 or end
            spans.append((start, position))
    return sorted(set(spans)) if len(markers) > 1 else spans


def opens_with(value: Raw, openings: tuple[bytes, ...]) -> bool:
    """Say whether an undecoded JSON string begins with one of a harness's own fixed phrases.

    Declaring a field as `msgspec.Raw` and asking this tells a notice from a prompt without
    decoding either.
    """
    head = bytes(memoryview(value)[:160])
    return head[:1] == b'"' and head[1:].replace(b"\\n", b"").lstrip().startswith(openings)
