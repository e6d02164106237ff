"""Where Claude Code puts things. Nothing here opens a transcript."""

from __future__ import annotations

import os
import re
from collections.abc import Mapping
from functools import lru_cache
from pathlib import Path

from omnidevx_core.folders import configured_folder, files_under, names_in

HARNESS = "claude-code"
ROOT_VARIABLE = "CLAUDE_CONFIG_DIR"

_LONGEST_FOLDER_NAME = 200
_TRANSCRIPT_NAME = re.compile(r"[0-9a-fA-F]{8}(?:-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}\.jsonl")
_NOT_ALPHANUMERIC = re.compile(r"[^A-Za-z0-9]")


def root_of(home: Path, environ: Mapping[str, str]) -> Path:
    return configured_folder(home, environ, ROOT_VARIABLE) or home / ".claude"


def project_folders(root: Path) -> list[str]:
    projects = os.path.join(root, "projects")
    return [projects + os.sep + name for name in names_in(projects)]


def transcripts(root: Path) -> dict[str, list[str]]:
    """Map each session's ID to its transcript. A moved session can have one in two folders."""
    found: dict[str, list[str]] = {}
    for folder in project_folders(root):
        prefix = folder + os.sep
        # Only a UUID can be resumed, and only a UUID is sure not to be taken for a flag.
        for name in filter(_TRANSCRIPT_NAME.fullmatch, names_in(folder)):
            found.setdefault(name[:-6], []).append(prefix + name)
    return found


def side_folder(transcript: str) -> str:
    """Return the folder that holds a session's subagents, large outputs and name."""
    return transcript.removesuffix(".jsonl")


def subagent_transcripts(transcript: str) -> list[str]:
    files = files_under(os.path.join(side_folder(transcript), "subagents"))
    return [path for path in files if is_subagent_name(os.path.basename(path))]


def is_subagent_name(name: str) -> bool:
    return name.startswith("agent-") and name.endswith(".jsonl")


@lru_cache(maxsize=1024)
def folder_name(cwd: str) -> str:
    """Return the name of a directory's project folder. It is lossy, so it is never decoded."""
    if cwd.isascii() and len(cwd) <= _LONGEST_FOLDER_NAME:
        return _NOT_ALPHANUMERIC.sub("-", cwd)
    # Claude Code works on JavaScript strings, so both the dashes and the hash count UTF-16 units.
    encoded = cwd.encode("utf-16-be", "surrogatepass")
    units = [int.from_bytes(encoded[i : i + 2]) for i in range(0, len(encoded), 2)]
    name = _NOT_ALPHANUMERIC.sub("-", "".join(map(chr, units)))
    if len(name) <= _LONGEST_FOLDER_NAME:
        return name
    digest = 0
    for unit in units:
        digest = (digest * 31 + unit) % 2**32
    return f"{name[:_LONGEST_FOLDER_NAME]}-{_base36(min(digest, 2**32 - digest))}"


def _base36(number: int) -> str:
    rest, digit = divmod(number, 36)
    return (_base36(rest) if rest else "") + "0123456789abcdefghijklmnopqrstuvwxyz"[digit]
