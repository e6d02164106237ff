"""A session's `workspace.yaml`: one level of keys, each with a scalar, as Copilot writes them.

Importing a YAML library would add a third to the time of a listing.
"""

from __future__ import annotations

import os
import re

from omnidevx_copilot import layout
from omnidevx_core.lines import read_text

_ESCAPE = re.compile(r"\\(x[0-9a-fA-F]{2}|u[0-9a-fA-F]{4}|U000[0-9a-fA-F]{5}|\n\s*|.)")
_ESCAPED = dict(zip("0abtnvfreN_LP", "\0\a\b\t\n\v\f\r\x1b\x85\xa0\u2028\u2029", strict=True))


class Workspace:
    def __init__(self, transcript: str) -> None:
        text = read_text(layout.folder_of(transcript) + os.sep + "workspace.yaml")
        self._text = "\n" + text.replace("\r\n", "\n")

    def get(self, key: str) -> str | None:
        found = re.search(rf"\n{key}:[ \t]*(.*(?:\n(?:[ \t].*)?$)*)", self._text, re.MULTILINE)
        return _scalar(found[1].strip()) or None if found else None


def _scalar(source: str) -> str:
    if source.startswith(("|", ">")):
        return "\n".join(line.strip() for line in source.split("\n")[1:])
    if source.startswith("'"):
        return _unfolded(source[1 : source.rfind("'")]).replace("''", "'")
    if source.startswith('"'):
        return _ESCAPE.sub(_unescaped, source[1 : source.rfind('"')])
    plain = _unfolded(source.partition(" #")[0]).strip()
    return "" if plain in ("null", "~") else plain


def _unfolded(text: str) -> str:
    return re.sub(r"\n[ \t]*", " ", text) if "\n" in text else text


def _unescaped(match: re.Match[str]) -> str:
    code = match[1]
    if code[0] == "\n":
        return ""
    return chr(int(code[1:], 16)) if len(code) > 1 else _ESCAPED.get(code, code)
