import random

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
