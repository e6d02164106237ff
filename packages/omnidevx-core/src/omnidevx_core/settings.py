"""Reading a JSON file of a harness's that people also edit."""

from __future__ import annotations

import os
import re

from omnidevx_core.errors import warn_skipped
from omnidevx_core.lines import read_text
from omnidevx_core.records import Record, mapping, parse_value

_STRING_OR_COMMENT = r'(?s)("(?:\\.|[^"\\])*"?)|//[^\n]*|/\*.*?(?:\*/|\Z)'


def read_settings(path: str | os.PathLike[str], *, comments: bool = False) -> Record:
    """Return the object in a file. A missing or blank file is empty, and a bad one is reported."""
    text = read_text(os.fspath(path))
    if comments:
        text = re.sub(_STRING_OR_COMMENT, lambda match: match[1] or " ", text)
    settings = parse_value(text)
    if type(settings) is not dict and text.strip():
        warn_skipped(os.fspath(path), "it is not a JSON object; correct its syntax")
    return mapping(settings)
