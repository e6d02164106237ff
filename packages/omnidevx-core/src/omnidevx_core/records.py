"""Decoding one line of JSON Lines, however it was damaged."""

from __future__ import annotations

import json
import re
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import count
from typing import Any, TypedDict, TypeVar

import stringzilla

from omnidevx_core.errors import warn_skipped

T = TypeVar("T")
Record = dict[str, Any]
Line = bytes | bytearray | memoryview

_decode_at = json.JSONDecoder(parse_constant=lambda _: None).raw_decode
_SURROGATE = (
    r"\\\\|\\u[dD][89abAB][0-9a-fA-F]{2}\\u[dD][c-fC-F][0-9a-fA-F]{2}"
    r"|(\\u[dD][89a-fA-F][0-9a-fA-F]{2})"
)
# An object that follows a key, a bracket or a comma after another value is part of a record.
_NESTED_AFTER = ('":', '": ', ":[", ": [", "},", "}, ")
_MOST_RECOVERY_ATTEMPTS = 64
# msgspec is three times as fast as json, but takes as long to import as this many lines to parse.
_LINES_BEFORE_MSGSPEC = 400
_lines_parsed = count()


def parse(line: Line) -> list[Record]:
    """Return the whole records in a line: one as a rule, none if torn, several if fused.

    Invalid UTF-8 and lone surrogates become U+FFFD, so the text is safe to print and to store.
    """
    if next(_lines_parsed) > _LINES_BEFORE_MSGSPEC:
        try:
            return [_msgspec_decoder()(line)]
        except (ValueError, RecursionError):
            pass
    text = _without_lone_surrogates(str(line, "utf-8", "replace"))
    try:
        record, end = _decode_at(text)
        if type(record) is dict and (end == len(text) or text[end:].isspace()):
            return [record]
    except ValueError:
        pass
    except RecursionError:
        return _too_deep()
    return _recover(text)


def _too_deep() -> list[Any]:
    """A torn record was never whole, but this may be a real message, so its loss is reported."""
    warn_skipped("a record", "its JSON is nested too deeply to read")
    return []


@cache
def _msgspec_decoder() -> Callable[[Line], Record]:
    import msgspec

    return msgspec.json.Decoder(dict).decode


def parse_value(text: str) -> Any:
    """Decode JSON that a record holds as a string. Text that is not JSON comes back unchanged."""
    try:
        value, end = _decode_at(_without_lone_surrogates(text.lstrip()))
    except (ValueError, RecursionError):
        return text
    return value if end >= len(text.strip()) else text


def _without_lone_surrogates(text: str) -> str:
    if stringzilla.find(text, "\\ud") < 0 and stringzilla.find(text, "\\uD") < 0:
        return text
    return re.sub(_SURROGATE, lambda match: "\\ufffd" if match[1] else match[0], text)


def _recover(text: str) -> list[Record]:
    records: list[Record] = []
    position = attempts = 0
    while attempts < _MOST_RECOVERY_ATTEMPTS and (start := text.find('{"', position)) >= 0:
        position = start + 1
        try:
            record, position = _decode_at(text, start)
        except ValueError:
            attempts += 1
            continue
        except RecursionError:
            return records + _too_deep()
        follows = text[position : position + 8].lstrip(" \t\r\n\0")[:1]
        if follows in ("{", "") and _stands_alone(text, start, record):
            records.append(record)
    return records


def _stands_alone(text: str, start: int, record: Record) -> bool:
    """Tell a whole record after a cut one from the last nested object before the cut."""
    if not text.endswith(_NESTED_AFTER, 0, start):
        return True
    # The cut may fall just where a value begins. Records of one file open with the same few keys.
    opening = text.find('{"')
    return text.startswith(json.dumps(next(iter(record))), opening + 1) and "timestamp" in record


def typed_parser(shape: type[T]) -> Callable[[Line], Sequence[T]]:
    """Return a faster `parse` for whole files, which decodes only the fields that *shape* names.

    *shape* is anything that msgspec decodes. A record that does not fit it is dropped.
    """
    import msgspec

    decode = msgspec.json.Decoder(shape).decode

    def parse_typed(line: Line) -> Sequence[T]:
        try:
            return (decode(line),)
        except msgspec.ValidationError:
            return ()
        except RecursionError:
            return _too_deep()
        except ValueError:
            repaired = []
            for record in parse(line):
                try:
                    repaired.append(decode(msgspec.json.encode(record)))
                except (ValueError, RecursionError):
                    continue
            return repaired

    return parse_typed


def keyed_parser(keys: Iterable[str]) -> Callable[[Line], Sequence[Record]]:
    """Return a `typed_parser` that gives dictionaries with only these top-level keys."""
    typed_dict: Any = TypedDict
    return typed_parser(typed_dict("Fields", dict.fromkeys(keys, Any), total=False))


def string(value: object) -> str | None:
    """Return *value* if it is a string with something in it. Every field of a record may be odd."""
    return value if type(value) is str and value else None


def mapping(value: object) -> Record:
    """Return *value* if it is an object, else an empty one."""
    return value if type(value) is dict else {}


def objects(value: object) -> list[Record]:
    """Return the objects in *value* if it is a list."""
    return [item for item in value if type(item) is dict] if type(value) is list else []
