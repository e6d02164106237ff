"""Adding up tokens from transcripts and collected events, with each reply counted once."""

from __future__ import annotations

import marshal
from collections.abc import Callable, Collection, Iterable, Sequence
from datetime import datetime
from functools import cache, partial
from itertools import groupby
from pathlib import Path
from typing import Any, Literal, NamedTuple

from omnidevx.telemetry import screening
from omnidevx.telemetry.folder import EventFolder, parse_events
from omnidevx.telemetry.screening import Window
from omnidevx.telemetry.sources import Job, Progress, Replies, jobs_of, replies_of, report
from omnidevx_core.collecting import Collector, Recorder
from omnidevx_core.errors import warn_skipped
from omnidevx_core.lines import read_blocks
from omnidevx_core.parallel import ordered_map

Grouping = Literal["day", "model", "harness", "project", "session"]
UNKNOWN = "unknown"

_Row = tuple[str, str | None, bool, int, int, int, int]
"""What identifies a reply, its group, whether it is inherited, and its four counts."""
_Columns = list[Any]
"""Rows, turned on their side."""


class Tokens(NamedTuple):
    input: int
    output: int
    cache_read: int
    cache_write: int


class _Share(NamedTuple):
    """One file's replies. Its rows are unpacked only if another file has one of them too."""

    ids: list[int]
    totals: dict[str, Tokens]
    columns: bytes


def usage(
    collectors: Iterable[Collector],
    folder: EventFolder,
    home: Path,
    *,
    by: Grouping,
    window: Window,
    progress: Progress,
    harnesses: Collection[str] = (),
) -> dict[str, Tokens]:
    """Return each group's tokens: days in order, and anything else largest first."""
    jobs = jobs_of(each for each in collectors if not harnesses or each.name in harnesses)
    if (checkpoint := folder.checkpoint()).sources:
        jobs = [job for job in jobs if not checkpoint.has(job.fingerprint, window)]
    days = folder.day_files(window)
    # A digest takes time, and is needed only to match a reply with its collected event.
    digested = bool(days)
    work: list[tuple[str, Callable[[], _Columns]]] = [
        *((path, partial(_collected, path, by, window, harnesses)) for path in days),
        *((job.source.name, partial(_recorded, job, home, by, window, digested)) for job in jobs),
    ]

    seen: set[int] = set()
    contested: set[int] = set()
    shares = []
    for done, share in enumerate(ordered_map(lambda item: _share(*item), work)):
        progress("reading transcripts", done, len(work))
        if not seen.isdisjoint(share.ids):
            contested |= seen.intersection(share.ids)
        seen.update(share.ids)
        shares.append(share)
    del seen

    parts = [share.totals for share in shares if contested.isdisjoint(share.ids)]
    disputed = (marshal.loads(s.columns) for s in shares if not contested.isdisjoint(s.ids))
    settled = _settled(row for columns in disputed for row in zip(*columns, strict=True))
    parts.append(_totals(_columns(settled)))
    subtotals = (("", key, False, *tokens) for part in parts for key, tokens in part.items())
    totals = _totals(_columns(subtotals))
    order = sorted(totals, key=lambda key: (0 if by == "day" else -sum(totals[key]), key))
    return {key: totals[key] for key in order}


def _share(name: str, read: Callable[[], _Columns]) -> _Share:
    try:
        columns = read()
    except Exception as error:
        report(name, error)
        columns = _columns([])
    # A forked worker hashes as its parent does. A collision costs time, and never a wrong sum.
    return _Share(list(map(hash, columns[0])), _totals(columns), marshal.dumps(columns, 2))


def _recorded(job: Job, home: Path, by: Grouping, window: Window, digested: bool) -> _Columns:
    recorder = Recorder(tokens_only=True)
    job.record(recorder)
    replies = replies_of(job, recorder, window)
    return [
        list(map(screening.digest, replies.identities)) if digested else replies.identities,
        _groups(replies, job, home, by),
        [place.inherited for place in replies.places],
        *replies.counts,
    ]


def _groups(replies: Replies, job: Job, home: Path, by: Grouping) -> Sequence[str | None]:
    stamps = replies.stamps
    if by == "day":
        if stamps and (day := _local_day(min(stamps))) == _local_day(max(stamps)):
            return [day] * len(stamps)
        return list(map(_local_day, stamps))
    if by == "model":
        return list(map(screening.model, replies.models))
    if by == "project":
        return [screening.workspace(place.workspace, home) for place in replies.places]
    if by == "session":
        return [screening.session_id(place.session_id) for place in replies.places]
    return [job.collector.name] * len(stamps)


def _collected(path: str, by: Grouping, window: Window, harnesses: Collection[str]) -> _Columns:
    rows: list[_Row] = []
    group: str | None
    for block in read_blocks(path):
        for line in block.lines_with(b'"ai.message.completed"'):
            events = parse_events(line)
            if not events:
                warn_skipped(f"a line of {path}", "it is not an event")
            for event in events:
                stamp, spent = screening.timestamp(event.timestamp), event.attributes
                if not stamp or not window.since <= stamp <= window.until:
                    continue
                if harnesses and event.source.product not in harnesses:
                    continue
                if by == "day":
                    group = _local_day(stamp)
                elif by == "model":
                    group = spent.model
                elif by == "project":
                    group = event.context.workspace
                else:
                    group = event.context.session_id if by == "session" else event.source.product
                fresh, output = spent.input_tokens or 0, spent.output_tokens or 0
                read, written = spent.cache_read_tokens or 0, spent.cache_write_tokens or 0
                rows.append((event.id, group, False, fresh, output, read, written))
    # People join several machines' files into one.
    return _columns(rows if len({row[0] for row in rows}) == len(rows) else _settled(rows))


def _settled(rows: Iterable[_Row]) -> Iterable[_Row]:
    """Credit each reply to its first original, with the counts of its most complete copy."""
    best: dict[str, _Row] = {}
    for row in rows:
        held = best.setdefault(row[0], row)
        if held is not row:
            credited = row if held[2] and not row[2] else held
            best[row[0]] = (*credited[:3], *(row if row[4] > held[4] else held)[3:])
    return best.values()


def _columns(rows: Iterable[_Row]) -> _Columns:
    return list(zip(*rows, strict=True)) or [()] * 7


def _totals(columns: _Columns) -> dict[str, Tokens]:
    _, groups, _, *counts = columns
    totals: dict[str, Tokens] = {}
    start = 0
    # Neighbours are nearly always in one group, so each run of them is added up at once.
    for group, run in groupby(groups):
        key, end = group or UNKNOWN, start + len(list(run))
        so_far = zip(counts, totals.get(key, (0, 0, 0, 0)), strict=True)
        totals[key] = Tokens(*[sum(column[start:end], total) for column, total in so_far])
        start = end
    return totals


def _local_day(stamp: str) -> str:
    return _day_of_hour(stamp[:13]) or _day_at(stamp)


@cache
def _day_of_hour(hour: str) -> str | None:
    """Return the local day of an hour in UTC, unless midnight falls inside it."""
    first = _day_at(f"{hour}:00:00Z")
    return first if first == _day_at(f"{hour}:59:59Z") else None


def _day_at(stamp: str) -> str:
    return datetime.fromisoformat(stamp).astimezone().date().isoformat()
