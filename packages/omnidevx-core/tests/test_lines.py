import os
import random
import re
import sys

import pytest

from omnidevx_core import SkippedWarning, ends, lines
from omnidevx_core.ends import Ends
from omnidevx_core.errors import LimitError
from omnidevx_core.lines import Block, read_lines

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def write(path, content):
    path.write_bytes(zstd.compress(content) if path.suffix == ".zst" else content)
    return str(path)


def lines_of(blocks, *, reverse=False):
    found = [[bytes(line) for _, line in block.lines()] for block in blocks]
    return [line for block in (found[::-1] if reverse else found) for line in block]


@pytest.mark.parametrize("name", ["log.jsonl", "log.jsonl.zst"])
@pytest.mark.parametrize("seed", range(8))
def test_every_line_comes_back_whole_from_either_end(tmp_path, name, seed):
    rng = random.Random(seed)
    sizes = [1, 90, 16_383, 32_767, 32_768, 262_143, 262_144, 600_000]
    expected = [bytes([65 + n]) * rng.choice(sizes) for n in range(rng.randint(1, 10))]
    content = b"\n".join(expected) + b"\n" * rng.randint(0, 2)
    path = write(tmp_path / name, content)

    streamed = [(offset, bytes(line)) for offset, line in read_lines(path)]

    assert [line for _, line in streamed] == expected
    assert all(content.startswith(line, offset) for offset, line in streamed)
    with Ends(path) as file:
        assert lines_of(file.forward()) == expected
        assert lines_of(file.backward(), reverse=True) == expected
        assert file.whole


def test_only_a_newline_ends_a_line(tmp_path):
    line = "a\u2028b\u2029c\u0085d\x0be".encode()

    assert [bytes(found) for _, found in read_lines(write(tmp_path / "f", line))] == [line]


def test_a_line_past_the_limit_is_reported_and_passed_over(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "LONGEST_LINE", 500_000)
    path = write(tmp_path / "f", b"before\n" + b"x" * 3_000_000 + b"\nafter\n")

    with pytest.warns(SkippedWarning, match="longer than"):
        assert [bytes(line) for _, line in read_lines(path)] == [b"before", b"after"]


def test_a_listing_gets_past_a_giant_line_from_either_side(tmp_path, monkeypatch):
    monkeypatch.setattr(ends, "LONGEST_LINE", 500_000)
    path = write(tmp_path / "f", b"before\n" + b"x" * 3_000_000 + b"\nafter\n")

    with Ends(path) as file:
        assert lines_of(file.backward(), reverse=True) == [b"before", b"after"]
        assert lines_of(file.forward()) == [b"before", b"after"]
        assert not file.whole


@pytest.mark.parametrize("name", ["log.jsonl", "log.jsonl.zst"])
def test_the_middle_of_a_large_file_is_not_searched(tmp_path, monkeypatch, name):
    monkeypatch.setattr(ends, "REACH", 300_000)
    expected = [b"%099d" % number for number in range(30_000)]

    with Ends(write(tmp_path / name, b"\n".join(expected))) as file:
        found = lines_of(file.backward(), reverse=True)

    assert (found[:2000], found[-2000:]) == (expected[:2000], expected[-2000:])
    assert expected[15_000] not in found


def test_a_small_file_that_expands_without_end_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "LARGEST_DECOMPRESSED", 1_000_000)

    with pytest.raises(LimitError, match="expands to more than"):
        Ends(write(tmp_path / "bomb.zst", b"\n" * 5_000_000))


def test_a_file_that_expands_as_no_transcript_does_is_refused_early(tmp_path):
    (tmp_path / "bomb.zst").write_bytes(zstd.compress(b"\n" * (1 << 20)) * 100)

    with pytest.raises(LimitError, match="500 times its size"):
        Ends(str(tmp_path / "bomb.zst"))


def test_damaged_compression_is_an_ordinary_read_error(tmp_path):
    (tmp_path / "cut.zst").write_bytes(zstd.compress(os.urandom(5000))[:100])

    with pytest.raises(OSError, match="damaged zstd"):
        list(read_lines(str(tmp_path / "cut.zst")))


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs FIFOs")
def test_a_fifo_is_refused_and_not_waited_on(tmp_path):
    os.mkfifo(tmp_path / "pipe")

    with pytest.raises(OSError, match="not a regular file"):
        list(read_lines(str(tmp_path / "pipe")))


@pytest.mark.parametrize("seed", range(20))
def test_a_marker_counts_unless_its_veto_follows_closely(seed):
    rng, words = random.Random(seed), [b"<mark>", b"<veto>", b"\n"]
    data = bytearray().join(rng.choice(words) + b"." * rng.randrange(70) for _ in range(400))
    block = Block(data, 0, len(data), 0)
    hits = [match.start() for match in re.finditer(b"<mark>", data)]
    expected = sorted({block.line_at(at) for at in hits if b"<veto>" not in data[at : at + 96]})

    assert list(block.spans_with([b"<mark>"], b"<veto>")) == expected
    assert list(block.spans_with([b"<mark>"], b"<veto>", reverse=True)) == expected[::-1]
