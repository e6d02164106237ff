import os
import random
import sys

import pytest

from omnidevx_core import SkippedWarning, blockwise, lines


def placed_lines(block):
    return [(offset, bytes(line)) for offset, line in block.lines()]


@pytest.mark.parametrize("seed", range(40))
def test_each_line_is_read_once_wherever_the_shares_are_cut(tmp_path, monkeypatch, seed):
    rng, path = random.Random(seed), tmp_path / "log.jsonl"
    share = rng.choice([1, 2, 7, 64, 20_000, 300_000])
    lengths = [0, 1, share - 1, share, share + 1, 3 * share, rng.randrange(share + 1)]
    content = b"\n".join(b"x" * rng.choice(lengths) for _ in range(12)) + rng.choice([b"", b"\n"])
    path.write_bytes(content)
    monkeypatch.setattr(blockwise, "SHARE_SIZE", share)

    expected = [(offset, bytes(line)) for offset, line in lines.read_lines(str(path))]

    assert list(blockwise.from_blocks(str(path), placed_lines)) == expected


def test_a_line_past_the_limit_is_reported_once_and_costs_no_other(tmp_path, monkeypatch):
    path, long = tmp_path / "log.jsonl", 3 * lines.BLOCK_SIZE
    path.write_bytes(b"before\n" + b"x" * long + b"\nafter\n")
    monkeypatch.setattr(lines, "LONGEST_LINE", lines.BLOCK_SIZE)
    monkeypatch.setattr(blockwise, "SHARE_SIZE", 100_000)

    with pytest.warns(SkippedWarning, match="longer than") as caught:
        found = list(blockwise.from_blocks(str(path), placed_lines))

    assert (found, len(caught)) == ([(0, b"before"), (long + 8, b"after")], 1)


@pytest.mark.skipif(sys.platform == "win32", reason="an open file cannot be moved there")
@pytest.mark.parametrize("change", ["renamed", "replaced", "deleted"])
def test_a_file_is_read_to_its_end_whatever_becomes_of_its_name(tmp_path, monkeypatch, change):
    path, other = tmp_path / "log.jsonl", tmp_path / "other.jsonl"
    path.write_bytes(b"old\n" * 100)
    other.write_bytes(b"new\n" * 100)
    monkeypatch.setattr(blockwise, "SHARE_SIZE", 64)
    found = blockwise.from_blocks(str(path), placed_lines)
    first = next(found)

    if change == "deleted":
        path.unlink()
    else:
        os.replace(*((path, other) if change == "renamed" else (other, path)))

    assert [line for _, line in (first, *found)] == [b"old"] * 100
