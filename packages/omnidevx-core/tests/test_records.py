import json
from itertools import count

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from omnidevx_core import SkippedWarning, records
from omnidevx_core.records import keyed_parser, parse_value

A = {"type": "user", "timestamp": "t", "message": {"role": "user", "content": [{"type": "text"}]}}
B = {"type": "assistant", "timestamp": "t", "message": {"content": 'a } {"b"'}}


def compact(record):
    return json.dumps(record, separators=(",", ":")).encode()


@pytest.fixture(params=["json", "msgspec", "keyed"], scope="module")
def parse(request):
    """Every way of parsing gives the same records."""
    if request.param == "keyed":
        keyed = keyed_parser(["type", "timestamp", "message", "text"])
        return lambda line: list(keyed(line))

    def parse_with(line):
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(records, "_lines_parsed", count(0 if request.param == "json" else 10**6))
            return records.parse(line)

    return parse_with


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        (compact(A), [A]),
        (compact(A) + b"\r", [A]),
        (b"\xef\xbb\xbf" + compact(A), [A]),
        (compact(A) + compact(B), [A, B]),
        (b"\0" * 500 + compact(A), [A]),
        (compact(A) + b"\0" * 500 + compact(B), [A, B]),
        (b"\0" * 500, []),
        (b"[1, 2]", []),
        (b"null", []),
        (rb'{"text":"a\ud83d b\udcb2"}', [{"text": "a\ufffd b\ufffd"}]),
        (rb'{"text":"\ud83d\ude00 \\ud83d"}', [{"text": "😀 \\ud83d"}]),
        (b'{"text":"a\xff"}', [{"text": "a\ufffd"}]),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_damaged_lines_give_their_whole_records(parse, line, expected):
    assert parse(line) == expected


def test_a_torn_record_never_yields_one_of_its_nested_objects(parse):
    for cut in range(len(compact(A))):
        assert parse(compact(A)[:cut]) == [], cut


def test_a_whole_record_survives_the_torn_one_before_it(parse):
    for cut in range(len(compact(A))):
        assert parse(compact(A)[:cut] + compact(B)) == [B], cut


@settings(derandomize=True, max_examples=200, deadline=None, database=None)
@given(st.binary(max_size=12), st.integers(0, 90), st.integers(0, 90))
def test_no_damage_makes_the_parser_raise(parse, junk, start, end):
    found = parse(compact(A)[:start] + junk + compact(B)[end:])

    assert all(isinstance(record, dict) for record in found)
    json.dumps(found, ensure_ascii=False, allow_nan=False).encode()


def test_json_in_a_string_is_decoded_only_if_that_is_all_it_is():
    assert parse_value(' {"cmd": "ls"}\n') == {"cmd": "ls"}
    assert parse_value('{"cmd": "ls"} and more') == '{"cmd": "ls"} and more'


@pytest.mark.parametrize(
    "line",
    [b'{"text":' * 100_000, b'{"text":' + b"[" * 100_000 + b"]" * 100_000 + b"}"],
    ids=["torn", "whole"],
)
def test_a_record_that_is_nested_too_deeply_is_reported(parse, line):
    with pytest.warns(SkippedWarning, match="nested too deeply"):
        assert list(parse(line)) == []
