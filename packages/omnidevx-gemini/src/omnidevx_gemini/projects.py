"""Which directory a project's folder stands for. Neither a slug nor a hash can be reversed."""

from __future__ import annotations

import os
from pathlib import Path

from omnidevx_core.lines import read_text
from omnidevx_core.records import mapping
from omnidevx_core.settings import read_settings
from omnidevx_gemini import layout


class Projects:
    """Remembers each answer, since a project has many sessions."""

    def __init__(self) -> None:
        self._directories: dict[str, str | None] = {}
        self._registers: dict[Path, dict[str, str]] = {}

    def directory_of(self, transcript: str) -> str | None:
        folder = layout.project_folder(transcript)
        if folder not in self._directories:
            marker = read_text(os.path.join(folder, layout.PROJECT_MARKER), 1 << 20)
            directory = marker.strip("\r\n\0")
            self._directories[folder] = directory or self._registered(Path(folder))
        return self._directories[folder]

    def _registered(self, folder: Path) -> str | None:
        root = folder.parents[1]
        if root not in self._registers:
            self._registers[root] = _register(root)
        return self._registers[root].get(folder.name)


def _register(root: Path) -> dict[str, str]:
    """Early releases named a folder by its directory's hash, so try every known directory."""
    from hashlib import sha256

    slugs = mapping(read_settings(root / "projects.json").get("projects"))
    known = [*slugs, *read_settings(root / "trustedFolders.json", comments=True)]
    register = {sha256(directory.encode()).hexdigest(): directory for directory in known}
    return register | {str(slug): directory for directory, slug in slugs.items()}
