"""Reading one large transcript on several cores."""

from __future__ import annotations

import io
import os
from collections.abc import Callable, Iterable, Iterator
from typing import Any, TypeVar

from omnidevx_core.lines import BLOCK_SIZE, Block, blocks_in, open_regular
from omnidevx_core.parallel import ordered_map

T = TypeVar("T")

SHARE_SIZE = 8 * BLOCK_SIZE
_read_at: Any = getattr(os, "preadv", None)


def from_blocks(path: str, read: Callable[[Block], Iterable[T]]) -> Iterator[T]:
    """Yield, in order, what *read* makes of each block of a file.

    *read* may run in another process, so it must need nothing from an earlier block.
    """
    # It is opened once, because an agent may archive, compress or replace it while it is read.
    with open_regular(path) as file:
        size = os.fstat(file.fileno()).st_size
        if size <= SHARE_SIZE or path.endswith(".zst") or _read_at is None:
            for block in blocks_in(file, path):
                yield from read(block)
            return

        def read_share(start: int) -> list[T]:
            blocks = _blocks_of_share(_Cursor(file.fileno()), path, start)
            return [item for block in blocks for item in read(block)]

        for items in ordered_map(read_share, range(0, size, SHARE_SIZE)):
            yield from items


class _Cursor(io.RawIOBase):
    """Reads an open file from a position of its own, since forked workers share the file's."""

    def __init__(self, descriptor: int) -> None:
        self._descriptor, self._position = descriptor, 0

    def seek(self, position: int, whence: int = os.SEEK_SET, /) -> int:
        self._position = position
        return position

    def readinto(self, buffer: Any, /) -> int:
        count: int = _read_at(self._descriptor, [buffer], self._position)
        self._position += count
        return count


def _blocks_of_share(file: _Cursor, path: str, start: int) -> Iterator[Block]:
    """Yield the lines that begin in a share, wherever they end."""
    stop = start + SHARE_SIZE
    first = _next_line(file, start, stop) if start else 0
    if first is None:
        return
    for block in blocks_in(file, path, first):
        if block.offset + block.start >= stop:  # A line that is too long was passed over.
            return
        if block.offset + block.end < stop:
            yield block
        else:
            end = block.data.find(b"\n", stop - 1 - block.offset, block.end) + 1
            yield Block(block.data, block.start, end or block.end, block.offset)
            return


def _next_line(file: _Cursor, start: int, stop: int) -> int | None:
    """Return where the first line begins between two positions, reading no further than that."""
    position = file.seek(start - 1)
    while data := file.read(min(16 << 10, stop - 1 - position)):
        if (found := data.find(b"\n")) >= 0:
            return position + found + 1
        position += len(data)
    return None
