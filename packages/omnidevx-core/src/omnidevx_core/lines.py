"""Reading large line-based files in bounded memory, and finding lines without decoding them."""

from __future__ import annotations

import io
import os
import stat
from collections.abc import Callable, Iterator, Sequence

import stringzilla

from omnidevx_core.errors import LimitError, warn_skipped
from omnidevx_core.records import Record, parse

LONGEST_LINE = 128 << 20
LARGEST_DECOMPRESSED = 4 << 30
_LARGEST_RATIO, _ANY_RATIO_UP_TO = 500, 64 << 20
BLOCK_SIZE = 256 << 10
"""Small enough to stay in the processor's cache between being read and being searched."""

_NEAR = 96
find: Callable[[bytearray, bytes, int, int], int] = stringzilla.find
"""`bytearray.find`, ten times faster, and quicker to call."""
rfind: Callable[[bytearray, bytes, int, int], int] = stringzilla.rfind
# Fresh memory costs more to fault in than a cached file costs to read.
_spare_buffers: list[bytearray] = []


class Block:
    """Whole lines in `data[start:end]`. The memory is reused as soon as the next block is read."""

    __slots__ = ("data", "end", "offset", "start")

    def __init__(self, data: bytearray, start: int, end: int, offset: int) -> None:
        self.data = data
        self.start = start
        self.end = end
        self.offset = offset
        """The position in the file of `data[0]`."""

    def __contains__(self, marker: bytes) -> bool:
        return find(self.data, marker, self.start, self.end) >= 0

    def line_at(self, position: int) -> tuple[int, int]:
        """Return the bounds of the line that holds *position*, without its newline."""
        end = find(self.data, b"\n", position, self.end)
        start = rfind(self.data, b"\n", self.start, position) + 1
        return start or self.start, self.end if end < 0 else end

    def line_from(self, start: int) -> memoryview:
        end = find(self.data, b"\n", start, self.end)
        return memoryview(self.data)[start : self.end if end < 0 else end]

    def lines(self) -> Iterator[tuple[int, memoryview]]:
        """Yield each line that is not empty, with its position in the file."""
        data, position, view = self.data, self.start, memoryview(self.data)
        while position < self.end:
            end = find(data, b"\n", position, self.end)
            if end < 0:
                end = self.end
            if end > position:
                yield self.offset + position, view[position:end]
            position = end + 1

    def lines_with(self, *markers: bytes) -> Iterator[memoryview]:
        """Yield each line that holds a marker."""
        view = memoryview(self.data)
        for start, end in self.spans_with(markers):
            yield view[start:end]

    def records_with(
        self, *markers: bytes, unless: bytes | None = None, reverse: bool = False
    ) -> Iterator[Record]:
        """Decode each line that holds a marker, ignoring a marker closely followed by *unless*.

        Put the commonest marker first: the others are sought only as far as its next hit.
        """
        for start, end in self.spans_with(markers, unless, reverse):
            records = parse(memoryview(self.data)[start:end])
            yield from reversed(records) if reverse else records

    def spans_with(
        self, markers: Sequence[bytes], unless: bytes | None = None, reverse: bool = False
    ) -> Iterator[tuple[int, int]]:
        """Like `records_with`, giving the bounds of each line in `data`."""
        low, high = self.start, self.end
        while low < high:
            if reverse:
                hit = _last_marker(self.data, markers, unless, low, high)
            else:
                hit = first_marker(self.data, markers, unless, low, high)
            if hit < 0:
                return
            start, end = self.line_at(hit)
            yield start, end
            low, high = (low, start) if reverse else (end + 1, high)


def first_marker(
    data: bytearray, markers: Sequence[bytes], unless: bytes | None, low: int, high: int
) -> int:
    """Return where the first marker is that is not closely followed by *unless*, or -1."""
    first = -1
    for marker in markers:
        hit = find(data, marker, low, high)
        while hit >= 0 and unless and (veto := find(data, unless, hit, hit + _NEAR)) >= 0:
            hit = find(data, marker, veto + 1, high)
        if hit >= 0:
            first = high = hit
    return first


def _last_marker(
    data: bytearray, markers: Sequence[bytes], unless: bytes | None, low: int, high: int
) -> int:
    last = -1
    for marker in markers:
        hit = rfind(data, marker, low, high)
        while hit >= 0 and unless and (veto := find(data, unless, hit, hit + _NEAR)) >= 0:
            # The same veto holds for any marker that starts after this.
            earlier = veto + len(unless) - _NEAR - 1
            hit = rfind(data, marker, low, earlier + len(marker)) if earlier >= low else -1
        if hit >= 0:
            last = low = hit
    return last


def take_buffer() -> bytearray:
    try:
        return _spare_buffers.pop()
    except IndexError:
        return bytearray(BLOCK_SIZE)


def return_buffer(buffer: bytearray) -> None:
    if len(_spare_buffers) < 8:
        _spare_buffers.append(buffer)


def open_regular(path: str) -> io.FileIO:
    """Open a regular file, or a link to one. Opening a FIFO the usual way would block."""
    flags = os.O_RDONLY | getattr(os, "O_NONBLOCK", 0) | getattr(os, "O_BINARY", 0)
    descriptor = os.open(path, flags)
    if not stat.S_ISREG(os.fstat(descriptor).st_mode):
        os.close(descriptor)
        raise OSError(0, "not a regular file", path)
    return io.FileIO(descriptor)


def read_small(path: str, limit: int = 64 << 20) -> bytes:
    """Return the content of a side file, or nothing if there is none."""
    try:
        with open_regular(path) as file:
            if os.fstat(file.fileno()).st_size > limit:
                raise LimitError(f"it is larger than {limit >> 20} MiB")
            return file.readall()
    except (FileNotFoundError, NotADirectoryError):
        return b""
    except (OSError, LimitError) as error:
        warn_skipped(path, error)
        return b""


def read_text(path: str, limit: int = 64 << 20) -> str:
    """Like `read_small`, for text that an editor may have saved with a byte order mark."""
    return read_small(path, limit).decode("utf-8-sig", "replace")


def read_blocks(path: str, offset: int = 0) -> Iterator[Block]:
    """Stream a plain or `.zst` file from *offset*, which counts uncompressed bytes."""
    with open_regular(path) as file:
        yield from blocks_in(file, path, offset)


def blocks_in(file: io.RawIOBase, path: str, offset: int = 0) -> Iterator[Block]:
    """Like `read_blocks`, for a file that has just been opened."""

    def too_long() -> None:
        warn_skipped(f"a line of {path}", f"it is longer than {LONGEST_LINE >> 20} MiB")

    if path.endswith(".zst"):
        return _decompressed_blocks(file, offset, too_long)
    if offset:
        file.seek(offset)
    return split_blocks(file, offset, BLOCK_SIZE, LONGEST_LINE, too_long)


def read_lines(path: str) -> Iterator[tuple[int, memoryview]]:
    """Stream each line with its position. A line is valid only until the next is read."""
    for block in read_blocks(path):
        yield from block.lines()


def _decompressed_blocks(
    file: io.RawIOBase, offset: int, too_long: Callable[[], None]
) -> Iterator[Block]:
    from omnidevx_core.zstd import ZstdError, ZstdFile

    try:
        with ZstdFile(file) as stream:
            stream.seek(offset)
            for block in split_blocks(
                stream, offset, BLOCK_SIZE, LONGEST_LINE, too_long, LARGEST_DECOMPRESSED
            ):
                if block.offset > max(_ANY_RATIO_UP_TO, _LARGEST_RATIO * file.tell()):
                    raise LimitError(f"it expands to more than {_LARGEST_RATIO} times its size")
                yield block
    except (ZstdError, EOFError) as error:
        raise OSError(0, f"damaged zstd data ({error})") from None


def split_blocks(
    stream: io.RawIOBase | io.BufferedIOBase,
    offset: int,
    first_size: int,
    longest: int,
    too_long: Callable[[], None],
    largest: int | None = None,
) -> Iterator[Block]:
    """Cut a stream into blocks of whole lines, passing over any line longer than *longest*."""
    buffer = spare = take_buffer()
    held, size, skipping = 0, first_size, False
    try:
        while count := stream.readinto(memoryview(buffer)[held : held + size]):
            size, filled = BLOCK_SIZE, held + count
            if largest and offset + filled > largest:
                raise LimitError(f"it expands to more than {largest >> 30} GiB")
            end = buffer.rfind(b"\n", held, filled) + 1
            if end:
                start = buffer.find(b"\n", 0, end) + 1 if skipping else 0
                skipping = False
                yield Block(buffer, start, end, offset)
            elif skipping or filled >= longest:
                if not skipping:
                    too_long()
                skipping, end = True, filled
            held = filled - end
            if end:
                rest = buffer[end:filled]
                buffer = spare if held < BLOCK_SIZE else buffer
                buffer[:held] = rest
                offset += end
            if held == len(buffer):
                buffer = _grown(buffer, spare)
        if held:
            yield Block(buffer, 0, held, offset)
    finally:
        return_buffer(spare)


def _grown(buffer: bytearray, spare: bytearray) -> bytearray:
    # Growing in place avoids holding a giant line twice. The spare may still be viewed.
    if buffer is spare:
        buffer = bytearray(spare)
    try:
        buffer.extend(bytes(min(len(buffer), 4 << 20)))
    except BufferError:
        return buffer + bytes(BLOCK_SIZE)
    return buffer
