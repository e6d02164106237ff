"""The two ends of a transcript, which is as much as a listing may read."""

from __future__ import annotations

import io
from collections.abc import Iterator
from typing import Self

from omnidevx_core.lines import (
    BLOCK_SIZE,
    Block,
    find,
    open_regular,
    read_blocks,
    return_buffer,
    split_blocks,
    take_buffer,
)

REACH = 4 << 20
"""How far a search goes from each end."""
LONGEST_LINE = 16 << 20
FURTHEST = 128 << 20
"""How far to go for the first prompt, or to get past a giant line."""


class Ends:
    """An open transcript, plain or `.zst`, to be read in blocks from its start or from its end."""

    def __init__(self, path: str, *, start_only: bool = False) -> None:
        """With *start_only*, a compressed file is read no further than its first lines."""
        self.whole = True
        """False once something has been passed over, so that finding nothing proves nothing."""
        compressed = path.endswith(".zst")
        self._file = self._decompress(path, start_only) if compressed else open_regular(path)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._file.close()

    def forward(self, first_size: int = 16 << 10) -> Iterator[Block]:
        """Yield blocks from the start. Finish with them before reading in the other direction."""
        self._file.seek(0)
        for block in split_blocks(self._file, 0, first_size, LONGEST_LINE, self._passed_over):
            yield block
            if block.offset > FURTHEST:
                return self._passed_over()

    def backward(self, first_size: int = 32 << 10) -> Iterator[Block]:
        """Yield blocks from the end towards the start, leaving out the middle of a large file."""
        end = self._file.seek(0, io.SEEK_END)
        size, reach = first_size, REACH
        spare = take_buffer()
        try:
            while end > 0:
                if reach <= 0 and end > REACH:
                    self._passed_over()
                    end = REACH
                offset = end - size if end > size else 0
                buffer = spare if size <= BLOCK_SIZE else bytearray(end - offset)
                count = self._read(buffer, offset, end)
                start = find(buffer, b"\n", 0, count - 1) + 1 if offset and count else 0
                if start or not offset:
                    yield Block(buffer, start, count, offset)
                    end, size, reach = offset + start, BLOCK_SIZE, reach - count
                elif size < LONGEST_LINE:
                    size = max(size * 4, BLOCK_SIZE)
                else:
                    end, size = self._start_of_line(spare, offset), BLOCK_SIZE
        finally:
            return_buffer(spare)

    def _read(self, buffer: bytearray, start: int, end: int) -> int:
        self._file.seek(start)
        return self._file.readinto(memoryview(buffer)[: end - start]) or 0

    def _start_of_line(self, buffer: bytearray, position: int) -> int:
        self._passed_over()
        for end in range(position, max(0, position - FURTHEST), -BLOCK_SIZE):
            start = max(0, end - BLOCK_SIZE)
            if found := buffer.rfind(b"\n", 0, self._read(buffer, start, end)) + 1:
                return start + found
        return REACH if position > FURTHEST + REACH else 0

    def _passed_over(self) -> None:
        self.whole = False

    def _decompress(self, path: str, start_only: bool) -> io.BytesIO:
        """Keep only the ends of a compressed file, whose tail is reached only by reading it all."""
        head, tail = bytearray(), bytearray()
        for block in read_blocks(path):
            if start_only and head:
                break
            if block.end - block.start > LONGEST_LINE:
                self._passed_over()
            elif len(head) < REACH:
                head += memoryview(block.data)[block.start : block.end]
            else:
                tail += memoryview(block.data)[block.start : block.end]
                if len(tail) > 2 * REACH:
                    self._passed_over()
                    del tail[: tail.rfind(b"\n", 0, len(tail) - REACH) + 1]
        return io.BytesIO(head + tail)
