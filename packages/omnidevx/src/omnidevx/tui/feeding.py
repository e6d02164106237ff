"""Keeping the picker's shortlist up to date: the listing, the full search and the watch."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from importlib import import_module
from typing import TYPE_CHECKING

from omnidevx.tui.finding import Entry, Key, Shortlist
from omnidevx.tui.jobs import Job, Jobs
from omnidevx.tui.sources import Batches, Sources
from omnidevx_core import OmnidevxError

if TYPE_CHECKING:
    from omnidevx.searching.hits import Hit

_SEARCH_AFTER_SECONDS = 0.12
# Two threads that enter one package by different modules can each find it half imported.
_NEEDED_BY_THE_FIRST_KEYS = ("omnidevx.searching.ranking", "rapidfuzz")


class Feed:
    """Runs the jobs that fill *shortlist*, and calls back on the interface's thread."""

    def __init__(
        self,
        sources: Sources,
        jobs: Jobs,
        shortlist: Shortlist,
        *,
        on_results: Callable[[], object],
        on_progress: Callable[[], object],
    ) -> None:
        self.problem = ""
        """Why the present search failed."""
        self._sources, self._jobs, self._shortlist = sources, jobs, shortlist
        self._on_results, self._on_progress = on_results, on_progress
        self._searched = 0.0

    @property
    def activity(self) -> str:
        """What is under way that may bring more rows, if anything is."""
        if "search" in self._jobs:
            return f"searching {self._searched:.0%}"
        return "listing…" if "list" in self._jobs else ""

    def list_all(self, screenful: int) -> None:
        unseen = set(self._shortlist.entries)

        def receive(entries: list[Entry]) -> None:
            unseen.difference_update(entry.key for entry in entries)
            self._shortlist.learn(entries)
            self._on_results()

        def work(job: Job) -> None:
            batches = Batches(job, receive, screenful)
            batches.send(self._sources.entries(job, batches.tick))
            job.deliver(self._shortlist.learn, [], unseen)
            for module in _NEEDED_BY_THE_FIRST_KEYS:
                import_module(module)

        self._jobs.cancel("watch")
        self._jobs.start("list", work, then=self._on_results)

    def watch(self, chosen: Entry | None, learn: Callable[[list[Entry], list[Key]], None]) -> None:
        """Look again at what is likely to have changed. *learn* is told what did, and what went."""
        if self.activity or "watch" in self._jobs:
            return
        known = self._shortlist.entries
        watched = [key for key, entry in known.items() if entry.session.state == "running"]
        watched += [chosen.key] if chosen else []

        def receive(found: dict[Key, Entry | None]) -> None:
            changed = [entry for key, entry in found.items() if entry and entry != known.get(key)]
            learn(changed, [key for key, entry in found.items() if entry is None])

        def work(job: Job) -> None:
            job.deliver(receive, dict(self._sources.changes(watched, job)))

        self._jobs.start("watch", work)

    def search(self, query: str) -> None:
        """Give the shortlist its terms now, and the full search's hits as they come."""
        self._jobs.cancel("search")
        self._shortlist.hits, self._shortlist.terms, self._searched, self.problem = {}, [], 0, ""
        if query.strip():
            from omnidevx.searching.ranking import split_query

            self._shortlist.terms = split_query(query)
            work = partial(self._scan, query)
            self._jobs.start("search", work, delay=_SEARCH_AFTER_SECONDS, then=self._on_results)

    def _scan(self, query: str, job: Job) -> None:
        shortlist = self._shortlist

        def progress(fraction: float) -> None:
            self._searched = fraction
            batches.tick()

        def receive(hits: list[tuple[Hit, Entry]]) -> None:
            shortlist.hits.update((entry.key, hit) for hit, entry in hits)
            if hits:
                shortlist.learn([entry for _, entry in hits if entry.key not in shortlist.entries])
                self._on_results()
            self._on_progress()

        batches = Batches(job, receive, 1)
        try:
            batches.send(self._sources.hits(query, job, progress))
        except OmnidevxError as error:
            job.deliver(setattr, self, "problem", str(error))
