"""Bringing an event folder up to date."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import NamedTuple

import msgspec

from omnidevx.telemetry.building import events_of
from omnidevx.telemetry.folder import EventFolder
from omnidevx.telemetry.screening import Window
from omnidevx.telemetry.sources import Job, Progress, jobs_of, report
from omnidevx_core.collecting import Collector, Recorder
from omnidevx_core.events import Event
from omnidevx_core.parallel import ordered_map
from omnidevx_core.zstd import compress, decompress

_encode_lines = msgspec.json.Encoder().encode_lines
_Packs = list[tuple[str, bool, bytes]]
"""Events, compressed while they wait in memory, with their day and whether they are inherited."""
_EVENTS_AT_ONCE = 10_000


class Outcome(NamedTuple):
    sources: int
    read: int
    added: int
    updated: int
    days: int


def collect(
    collectors: Iterable[Collector],
    folder: EventFolder,
    home: Path,
    *,
    person: str | None,
    window: Window,
    write: bool,
    progress: Progress,
) -> Outcome:
    """Add the events that *folder* lacks. To *write*, the caller holds the folder's lock."""
    jobs = {job.fingerprint: job for job in jobs_of(collectors)}
    checkpoint = folder.checkpoint()
    if person and person != checkpoint.person:
        checkpoint.sources.clear()  # Events that name nobody are now to name this person.
    covered = {key: span for key, span in checkpoint.sources.items() if key in jobs}
    due = [key for key in jobs if not checkpoint.has(key, window)]

    waiting: dict[str, list[tuple[bool, bytes]]] = defaultdict(list)
    results = ordered_map(partial(_read, home, person, window), [jobs[key] for key in due])
    for done, (key, (packs, span)) in enumerate(zip(due, results, strict=True)):
        progress("reading transcripts", done, len(due))
        for day, inherited, pack in packs:
            waiting[day].append((inherited, pack))
        if span:
            covered[key] = span

    changes: list[tuple[int, int]] = []
    days = sorted(waiting)
    for change in ordered_map(lambda d: folder.merge(d, _unpack(waiting[d]), write=write), days):
        progress("writing days" if write else "comparing days", len(changes), len(days))
        changes.append(change)
    if write and due:
        folder.save_checkpoint(person, covered)
    added, updated = (sum(change[column] for change in changes) for column in (0, 1))
    return Outcome(len(jobs), len(due), added, updated, sum(map(any, changes)))


def _read(home: Path, person: str | None, window: Window, job: Job) -> tuple[_Packs, Window | None]:
    """Return a source's events, and the span in which they are all of its events."""
    recorder = Recorder()
    is_whole = job.record(recorder)
    since, until = Window()
    packs: _Packs = []
    events = events_of(job, recorder, home, person)
    try:
        while batch := list(islice(events, _EVENTS_AT_ONCE)):
            groups: dict[tuple[str, bool], list[Event]] = defaultdict(list)
            for event, inherited in batch:
                if event.timestamp < window.since:
                    since = window.since
                elif event.timestamp > window.until:
                    until = window.until
                else:
                    groups[event.timestamp[:10], inherited].append(event)
            for (day, inherited), group in groups.items():
                packs.append((day, inherited, compress(_encode_lines(group), 1)))
    except Exception as error:
        report(job.source.name, error)
        return [], None
    return packs, Window(since, until) if is_whole else None


def _unpack(packs: list[tuple[bool, bytes]]) -> Iterator[bytes]:
    """Yield originals first, because the first line with an ID is the one that is kept."""
    for _, pack in sorted(packs, key=lambda item: item[0]):
        yield from decompress(pack).splitlines()
