"""Which records of a transcript are still part of the conversation.

Records form a tree. Walking back from the last turn gives the trunk. A branch that starts with a
prompt was rewound; any other branch is a parallel tool call or its result, and stays.
"""

from __future__ import annotations

import re
from array import array
from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby
from typing import Any

import msgspec

from omnidevx_claudecode.prompts import TOOL_RESULT_MARKER
from omnidevx_core.blockwise import from_blocks
from omnidevx_core.lines import Block, find
from omnidevx_core.records import typed_parser


class _Link(msgspec.Struct, rename="camel", gc=False):
    type: Any = None
    uuid: Any = None
    parent_uuid: Any = msgspec.UNSET
    logical_parent_uuid: Any = None
    leaf_uuid: Any = None
    is_sidechain: Any = False
    is_meta: Any = False
    is_compact_summary: Any = False


_parse_link = typed_parser(_Link)
_ROOT = -1
_RUN_LENGTH = 200_000
# What a record is, as bits.
_SPEAKS, _OPENS_TURN, _EXTENDS_TRUNK, _STARTS_AFRESH, _NAMES_LEAF = 1, 2, 4, 8, 16
# Old releases could hang one of these on an early record without any rewind.
_ASIDE = re.compile(
    rb'"(?:content|text)": ?"(?:<bash-|<command-name>|<local-command|\[Request int)'
)


def _nodes(block: Block) -> Iterator[tuple[int, str | None, object, int]]:
    """Yield each record's position, its UUID, the UUID that it points to, and what it is."""
    for offset, line in block.lines():
        for link in _parse_link(line):
            uuid = link.uuid if type(link.uuid) is str else None
            if link.type == "last-prompt":
                yield offset, None, link.leaf_uuid, _NAMES_LEAF
            if not link.is_sidechain and (uuid is not None or link.type in ("user", "assistant")):
                start = offset - block.offset
                flags = _flags(link, block.data, start, start + len(line))
                yield offset, uuid, link.parent_uuid or link.logical_parent_uuid, flags


def _flags(link: _Link, data: bytearray, start: int, end: int) -> int:
    flags = 0
    if link.type == "user":
        flags = _SPEAKS
        if link.is_compact_summary:
            flags |= _EXTENDS_TRUNK
        elif not (
            link.is_meta
            or find(data, TOOL_RESULT_MARKER, start, end) >= 0
            or _ASIDE.search(data, start, min(end, start + 1000))
        ):
            flags |= _OPENS_TURN | _EXTENDS_TRUNK
    elif link.type == "assistant":
        flags = _SPEAKS | _EXTENDS_TRUNK
    elif find(data, b'"queued_command"', start, end) >= 0:
        flags = _SPEAKS
    if link.parent_uuid is not None or link.logical_parent_uuid:
        return flags
    is_boundary = link.type == "system" and find(data, b'"compact_boundary"', start, end) >= 0
    return flags if is_boundary else flags | _STARTS_AFRESH


class _Index:
    """Each record's position by its UUID's hash, in a quarter of the memory that a dict takes."""

    def __init__(self) -> None:
        self._recent: dict[int, int] = {}
        self._sorted_runs: list[tuple[array[int], array[int]]] = []

    def get(self, uuid: str) -> int | None:
        key = hash(uuid)
        if (position := self._recent.get(key)) is not None:
            return position
        for keys, positions in self._sorted_runs:
            if (at := bisect_left(keys, key)) < len(keys) and keys[at] == key:
                return positions[at]
        return None

    def add(self, uuid: str, position: int) -> bool:
        """Return False, and change nothing, if the UUID is there already."""
        if self.get(uuid) is not None:
            return False
        if len(self._recent) == _RUN_LENGTH:
            keys = array("q", sorted(self._recent))
            self._sorted_runs.append((keys, array("i", map(self._recent.__getitem__, keys))))
            self._recent = {}
        self._recent[hash(uuid)] = position
        return True


class Tree:
    """The links between a transcript's records, in a few dozen bytes for each."""

    def __init__(self, path: str) -> None:
        self._index = _Index()
        self._parents, self._offsets, self._kinds = array("i"), array("q"), bytearray()
        self._leaf = _ROOT
        self._named_leaf: int | None = None
        for offset, uuid, parent, flags in from_blocks(path, _nodes):
            if flags & _NAMES_LEAF:
                self._named_leaf = self._find(parent)
            else:
                self._add(offset, uuid, self._find(parent), flags)

    def _add(self, offset: int, uuid: str | None, parent: int | None, flags: int) -> None:
        position = len(self._parents)
        # Compaction can append old records again.
        if uuid is not None and not self._index.add(uuid, position):
            return
        if parent is None:
            # Only a rewind to the first prompt starts afresh. A lost parent is a damaged line.
            parent = _ROOT if flags & _STARTS_AFRESH else position - 1
        self._parents.append(parent)
        self._offsets.append(offset)
        self._kinds.append(flags)
        self._named_leaf = None
        if flags & _EXTENDS_TRUNK:
            self._leaf = position

    def _find(self, uuid: object) -> int | None:
        return self._index.get(uuid) if type(uuid) is str else None

    def live_lines(self) -> array[int]:
        """Return, in order, the position of each line that may hold a live message."""
        lines = zip(self._offsets, self._kinds, self._live(), strict=True)
        speaking = (offset for offset, flags, is_live in lines if is_live and flags & _SPEAKS)
        return array("q", (offset for offset, _ in groupby(speaking)))

    def _live(self) -> bytearray:
        live = self._trunk(self._leaf)
        if self._named_leaf is not None and not live[self._named_leaf]:
            named = self._trunk(self._named_leaf)
            # The name picks another branch only if that is a rewound one, not a parallel result.
            if any(
                n and not t and k & _OPENS_TURN
                for n, t, k in zip(named, live, self._kinds, strict=True)
            ):
                live = named
        for position, parent in enumerate(self._parents):
            if not live[position] and not self._kinds[position] & _OPENS_TURN:
                live[position] = parent == _ROOT or live[parent]
        return live

    def _trunk(self, leaf: int) -> bytearray:
        trunk = bytearray(len(self._parents))
        while leaf != _ROOT:
            trunk[leaf] = True
            leaf = self._parents[leaf]
        return trunk
