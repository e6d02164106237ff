"""The event folder: a JSON Lines file for each day in UTC, and a note of what has been read."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from omnidevx.telemetry.screening import Window
from omnidevx_core.collecting import Source
from omnidevx_core.errors import OmnidevxError, UsageError
from omnidevx_core.events import Event
from omnidevx_core.folders import names_in
from omnidevx_core.lines import open_regular, read_small, read_text
from omnidevx_core.locking import exclusive
from omnidevx_core.private import data_folder, write_atomically
from omnidevx_core.records import typed_parser

FORMAT = "1"

_DAY_FILE = re.compile(r"\d{4}-\d\d-\d\d\.jsonl")
_PARTIAL_FILE = re.compile(r"\.[0-9a-f]{16}\.partial")
_LINE_START = b'{"id":"'
_ID = slice(len(_LINE_START), len(_LINE_START) + 32)

parse_events = typed_parser(Event)


class Checkpoint(msgspec.Struct):
    """What need not be read again. Losing it costs only time."""

    person: str | None = None
    days: dict[str, str] = {}
    """The revision of each day's file. If one has changed since, nothing here can be trusted."""
    sources: dict[str, Window] = {}
    """For each source's fingerprint, the span in which all of its events are in the folder."""

    def has(self, fingerprint: str, window: Window) -> bool:
        collected = self.sources.get(fingerprint)
        return collected is not None and collected.covers(window)


class EventFolder:
    def __init__(self, path: Path) -> None:
        self.path = path
        if path.exists() and not path.is_dir():
            raise UsageError(f"{path} is not a folder; name a folder for the events")
        found = read_text(str(path / "FORMAT")).strip()
        if found not in ("", FORMAT):
            raise OmnidevxError(
                f"the events in {path} are not in format {FORMAT}; "
                "upgrade omnidevx, or name another folder with --store"
            )

    @classmethod
    def default(cls, home: Path, environ: Mapping[str, str]) -> EventFolder:
        return cls(data_folder(home, environ) / "events")

    def day_files(self, window: Window) -> list[str]:
        names = sorted(filter(_DAY_FILE.fullmatch, names_in(str(self.path))))
        wanted = (name for name in names if window.since[:10] <= name[:10] <= window.until[:10])
        return [os.path.join(self.path, name) for name in wanted]

    def checkpoint(self) -> Checkpoint:
        with suppress(ValueError):
            saved = msgspec.json.decode(read_small(str(self.path / ".checkpoint")), type=Checkpoint)
            if saved.days == self._revisions():
                return saved
        return Checkpoint()

    def save_checkpoint(self, person: str | None, sources: dict[str, Window]) -> None:
        with write_atomically(self.path / ".checkpoint") as file:
            file.write(msgspec.json.encode(Checkpoint(person, self._revisions(), sources)))

    def _revisions(self) -> dict[str, str]:
        return {path[-16:]: Source.of_files(path).revision for path in self.day_files(Window())}

    @contextmanager
    def locked(self, on_wait: Callable[[], None]) -> Iterator[None]:
        """Create the folder, and be its only writer."""
        with exclusive(self.path / ".lock", on_wait):
            for name in filter(_PARTIAL_FILE.fullmatch, names_in(str(self.path))):
                (self.path / name).unlink()  # A run was killed while it wrote this.
            if not (self.path / "FORMAT").exists():
                with write_atomically(self.path / "FORMAT") as file:
                    file.write(f"{FORMAT}\n".encode())
            yield

    def merge(self, day: str, offered: Iterable[bytes], *, write: bool) -> tuple[int, int]:
        """Put encoded events in a day's file. Return how many were added, and how many updated."""
        path = self.path / f"{day}.jsonl"
        lines = {_identity(line): line for line in _lines_in(path)}
        before = dict(lines)
        for line in offered:
            held = lines.setdefault(line[_ID], line)
            if held != line:
                lines[line[_ID]] = _reconciled(held, line)
        added = len(lines) - len(before)
        updated = sum(lines[identity] is not line for identity, line in before.items())
        if write and (added or updated):
            with write_atomically(path) as file:
                file.writelines(line + b"\n" for line in lines.values())
        return added, updated


def _lines_in(path: Path) -> list[bytes]:
    try:
        with open_regular(str(path)) as file:
            content = file.readall().removeprefix(b"\xef\xbb\xbf")
    except FileNotFoundError:
        return []
    return [line for line in content.splitlines() if line]


def _identity(line: bytes) -> bytes:
    """Return an event's ID. A line that is no event stands for itself, and so is kept."""
    if line.startswith(_LINE_START) and line.count(_LINE_START) == 1:
        return line[_ID]
    return next((event.id.encode() for event in parse_events(line)), line)


def _reconciled(held: bytes, offered: bytes) -> bytes:
    """Keep an event as first written, unless it lacked a person or its reply was unfinished."""
    old, new = next(iter(parse_events(held)), None), parse_events(offered)[0]
    if old is None:
        return offered
    grew = (new.attributes.output_tokens or 0) > (old.attributes.output_tokens or 0)
    best = msgspec.structs.replace(
        old, subject=old.subject or new.subject, attributes=(new if grew else old).attributes
    )
    return held if best == old else msgspec.json.encode(best)
