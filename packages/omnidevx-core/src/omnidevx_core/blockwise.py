"""Reading one large transcript on several cores."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

from omnidevx_core.lines import BLOCK_SIZE, Block, open_regular, read_blocks
from omnidevx_core.parallel import ordered_map

T = TypeVar("T")

SHARE_SIZE = 8 * BLOCK_SIZE


def from_blocks(path: str, read: Callable[[Block], Iterable[T]]) -> Iterator[T]:
    """Yield, in order, what *read* makes of each block of a file.

    *read* may run in another process, so it must need nothing from an earlier block.
    """
    size = os.path.getsize(path)
    if size <= SHARE_SIZE or path.endswith(".zst"):
        for block in read_blocks(path):
            yield from read(block)
        return

    def read_share(start: int) -> list[T]:
        return [item for block in _blocks_of_share(path, start) for item in read(block)]

    for items in ordered_map(read_share, range(0, size, SHARE_SIZE)):
        yield from items


def _blocks_of_share(path: str, start: int) -> Iterator[Block]:
    """Yield the lines that begin in a share, wherever they end."""
    stop = start + SHARE_SIZE
    first = _next_line(path, start, stop) if start else 0
    if first is None:
        return
    for block in read_blocks(path, first):
        if block.offset + block.start >= stop:  # A line that is too long was passed over.
            return
        if block.offset + block.end < stop:
            yield block
        else:
            end = block.data.find(b"\n", stop - 1 - block.offset, block.end) + 1
            yield Block(block.data, block.start, end or block.end, block.offset)
            return


def _next_line(path: str, start: int, stop: int) -> int | None:
    """Return where the first line begins between two positions, reading no further than that."""
    position = start - 1
    with open_regular(path) as file:
        file.seek(position)
        while data := file.read(min(16 << 10, stop - 1 - position)):
            if (found := data.find(b"\n")) >= 0:
                return position + found + 1
            position += len(data)
    return None
