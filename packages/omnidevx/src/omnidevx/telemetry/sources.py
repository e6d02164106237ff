"""Running collectors, so that one that fails costs only itself and its error gives nothing away."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from functools import reduce
from itertools import compress
from operator import or_
from typing import Any, NamedTuple

from omnidevx.telemetry import screening
from omnidevx.telemetry.screening import Window
from omnidevx_core.collecting import Collector, Place, Recorder, Source
from omnidevx_core.errors import LimitError, warn_skipped
from omnidevx_core.events import EventType

Progress = Callable[[str, int, int], None]


class Job(NamedTuple):
    collector: Collector
    source: Source

    @property
    def fingerprint(self) -> str:
        """Changes whenever the source does, and does not reveal its path."""
        return screening.digest(f"{self.collector.name} {self.source.name} {self.source.revision}")

    def identity(self, kind: EventType, key: str) -> str:
        """Return the text whose digest is an event's ID."""
        return f"{self.collector.name} {kind} {key}"

    def record(self, recorder: Recorder) -> bool:
        """Return whether the whole source was read."""
        try:
            self.collector.read(self.source, recorder)
        except (Exception, SystemExit) as error:
            report(self.source.name, error)
            return False
        return True


def jobs_of(collectors: Iterable[Collector]) -> list[Job]:
    jobs: list[Job] = []
    for collector in collectors:
        try:
            jobs.extend(Job(collector, Source(*source)) for source in collector.sources())
        except (Exception, SystemExit) as error:
            report(f"the {collector.name} collector", error)
    return jobs


def report(subject: str, error: BaseException) -> None:
    # An exception's own text may quote the record that caused it.
    is_safe = isinstance(error, LimitError) or (isinstance(error, OSError) and error.strerror)
    warn_skipped(subject, error if is_safe else type(error).__name__)


class Replies(NamedTuple):
    """A source's replies in columns, which built-ins work through far faster than a loop can."""

    identities: Sequence[str] = ()
    stamps: Sequence[str] = ()
    places: Sequence[Place] = ()
    models: Sequence[str | None] = ()
    """Not yet screened."""
    counts: Sequence[Sequence[int]] = ((), (), (), ())
    """Input, output, cache reads and cache writes."""


def replies_of(job: Job, recorder: Recorder, window: Window) -> Replies:
    """Return the replies in *window*. One with no time is reported, and left out."""
    if not recorder.replies:
        return Replies()
    prefix = job.identity("ai.message.completed", "")
    identities = [prefix + key for key in recorder.replies]
    whens, *details = zip(*recorder.replies.values(), strict=True)
    stamps = screening.timestamps(whens)
    columns: list[Any] = [identities, stamps, *details]
    if "" in stamps:
        warn_skipped(f"a reply in {job.source.name}", "it has no time")
    if "" in stamps or not window.covers(Window(min(stamps), max(stamps))):
        wanted = [stamp and window.since <= stamp <= window.until for stamp in stamps]
        columns = [list(compress(column, wanted)) for column in columns]
    counts = [
        column if reduce(or_, column, 0) >= 0 else [max(0, count) for count in column]
        for column in columns[4:]
    ]
    return Replies(columns[0], columns[1], columns[2], columns[3], counts)
