"""The one gate between what a transcript says and what an event holds.

A name comes from a transcript, where a model or a gateway may have put anything. So it passes only
if it has the shape of its kind and not that of a key, and otherwise it is left out.
"""

from __future__ import annotations

import os
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import lru_cache
from hashlib import blake2b
from pathlib import Path
from typing import Any, NamedTuple

from omnidevx_core.collecting import When
from omnidevx_core.text import mask_secrets, printable
from omnidevx_core.times import format_time, parse_time

_NAME = re.compile(r"[A-Za-z0-9@][A-Za-z0-9_.:/@+\[\]-]{0,127}")
_TOOL = re.compile(r"[A-Za-z_][A-Za-z0-9_.:-]{0,127}")
_BRANCH = re.compile(r"[^\s~^:?*\[\\]{1,255}")
_WORKSPACE = re.compile(r"(?=.{1,1024}\Z)(?:/|[A-Za-z]:|\\\\)[^\t]*")
# Spelled out, this is four times as fast as with counted repeats.
_STAMP = "DDDD-DD-DDT(?:[01]D|2[0-3]):[0-5]D:[0-5]D[.]DDDZ".replace("D", "[0-9]")
_TIMESTAMP, _TIMESTAMP_LINES = re.compile(_STAMP), re.compile(f"(?:{_STAMP}\n)*+")


class Window(NamedTuple):
    """A span of time, both ends included. Timestamps are spelled so that they sort as text."""

    since: str = ""
    until: str = "~"

    def covers(self, other: Window) -> bool:
        return self.since <= other.since and other.until <= self.until


def digest(text: str) -> str:
    return blake2b(text.encode("utf-8", "surrogatepass"), digest_size=16).hexdigest()


def timestamp(when: When) -> str | None:
    if isinstance(when, str) and _TIMESTAMP.fullmatch(when):
        return when if _is_day(when[:10]) else None
    moment = parse_time(when if when is None or isinstance(when, str) else when.isoformat())
    return format_time(moment) if moment else None


def timestamps(whens: Sequence[Any]) -> Sequence[str]:
    """`timestamp` for many at once, with "" for a bad one. Most are already spelled our way."""
    with suppress(TypeError):
        lines = "\n".join([*whens, ""])
        is_spelled_so = lines.count("\n") == len(whens) and _TIMESTAMP_LINES.fullmatch(lines)
        if is_spelled_so and all(map(_is_day, {when[:10] for when in whens})):
            return whens
    return [timestamp(when) or "" for when in whens]


@lru_cache(maxsize=4096)
def _is_day(text: str) -> bool:
    return parse_time(text) is not None


def _shaped(text: str | None, shape: re.Pattern[str]) -> str | None:
    if isinstance(text, str) and shape.fullmatch(text) and mask_secrets(printable(text)) == text:
        return text
    return None


@lru_cache(maxsize=1024)
def name(text: str | None) -> str | None:
    return _shaped(text, _NAME)


def session_id(text: str) -> str:
    return name(text) or digest(text)


@lru_cache(maxsize=1024)
def model(text: str | None) -> str | None:
    # A local server names a model by its file, and Bedrock by an ARN that holds the account.
    if isinstance(text, str) and re.match(r"/|~|[A-Za-z]:[\\/]|arn:", text):
        text = re.split(r"[\\/]", text)[-1]
    return name(text)


@lru_cache(maxsize=1024)
def tool(text: str | None) -> str | None:
    return _shaped(text, _TOOL)


@lru_cache(maxsize=1024)
def branch(text: str | None) -> str | None:
    return _shaped(text, _BRANCH)


@lru_cache(maxsize=1024)
def workspace(text: str | None, home: Path) -> str | None:
    path = _shaped(text, _WORKSPACE)
    if path is None:
        return None
    # Harnesses record real paths, and the home directory may be a link.
    for top in (str(home).rstrip(os.sep), os.path.realpath(home).rstrip(os.sep)):
        start, rest = path[: len(top)], path[len(top) :]
        if top and os.path.normcase(start) == os.path.normcase(top) and rest[:1] in "/\\":
            return "~" + rest
    return path
