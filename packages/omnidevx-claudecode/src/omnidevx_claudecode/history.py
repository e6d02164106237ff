"""A transcript's messages, streamed."""

from __future__ import annotations

import os
from bisect import bisect_left
from collections.abc import Iterable, Iterator

import attrs

from omnidevx_claudecode import layout
from omnidevx_claudecode.pieces import parse_record, pieces_of
from omnidevx_claudecode.tree import Tree
from omnidevx_core import Message
from omnidevx_core.blockwise import from_blocks
from omnidevx_core.conversation import assemble
from omnidevx_core.errors import warn_skipped
from omnidevx_core.lines import Block, read_blocks, read_lines, read_small

_PREVIEW = "<persisted-output>"


def conversation(session_id: str, transcript: str) -> Iterator[Message]:
    # Pieces are made many at a time, and a preview's file can be a thousand times its size.
    pieces = (_whole(transcript, piece) for _, piece in placed_pieces(transcript))
    return assemble(session_id, pieces)


def placed_pieces(transcript: str) -> Iterator[tuple[int, Message]]:
    """Yield the pieces of the conversation as it stands, each with its line's offset.

    An oversized result is only its preview here.
    """
    wanted = Tree(transcript).live_lines()

    def read(block: Block) -> Iterator[tuple[int, Message]]:
        first, last = (bisect_left(wanted, block.offset + at) for at in (block.start, block.end))
        for offset in wanted[first:last]:
            for record in parse_record(block.line_from(offset - block.offset)):
                if not record.get("isSidechain"):
                    for piece in pieces_of(record):
                        yield offset, piece

    yield from from_blocks(transcript, read)


def delegated_work(transcript: str, subagents: Iterable[str]) -> Iterator[Message]:
    """Yield subagents' messages, from their own files and, as old releases had it, the parent's."""
    return (_whole(transcript, piece) for piece in _delegated_pieces(transcript, subagents))


def _delegated_pieces(transcript: str, subagents: Iterable[str]) -> Iterator[Message]:
    for block in read_blocks(transcript):
        for line in block.lines_with(b'"isSidechain":true', b'"isSidechain": true'):
            for record in parse_record(line):
                if record.get("isSidechain"):
                    yield from pieces_of(record)
    for path in subagents:
        try:
            for _, line in read_lines(path):
                for record in parse_record(line):
                    yield from pieces_of(record)
        except OSError as error:
            warn_skipped(path, error)


def large_outputs_folder(transcript: str) -> str:
    return os.path.join(layout.side_folder(transcript), "tool-results")


def _whole(transcript: str, piece: Message) -> Message:
    """Replace the preview of an oversized result with the file that holds all of it."""
    if piece.role != "tool" or not piece.content.startswith(_PREVIEW):
        return piece
    recorded = piece.content[:8192].partition("saved to: ")[2].partition("\n")[0].strip()
    # Only the name is taken from the transcript, so that it cannot point at any other file.
    name = recorded.replace("\\", "/").rpartition("/")[2]
    if not name.replace(".", "").replace("-", "").replace("_", "").isalnum():
        return piece
    stored = read_small(os.path.join(large_outputs_folder(transcript), name))
    return attrs.evolve(piece, content=stored.decode(errors="replace")) if stored else piece
