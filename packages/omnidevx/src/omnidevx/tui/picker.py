"""The picker: find a session, read it, and leave with the command that resumes it."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Container

from omnidevx.filtering import Filter
from omnidevx.resuming.guards import Launch
from omnidevx.tui.base import BaseApp
from omnidevx.tui.blocks import Look
from omnidevx.tui.feeding import Feed
from omnidevx.tui.finding import Entry, Key, Shortlist, live_state
from omnidevx.tui.picker_keys import Preview, SearchBox
from omnidevx.tui.picker_lines import Painter
from omnidevx.tui.sources import Sources
from omnidevx.tui.transcript import Transcript
from omnidevx.tui.widgets import Lines, Rows
from omnidevx_core.text import one_line

if TYPE_CHECKING:
    from omnidevx.tui.resuming import Resumer

T = TypeVar("T")

_LONGEST_QUERY = 1000
_WATCH_EVERY_SECONDS = 2
_USUAL_STATES = ("running", "waiting", "resumable")
_RARE_STATES = ("interrupted", "likely", "kept", "archived", "unknown")


class Picker(BaseApp[Launch]):
    """Its result is what to run, which has passed the guards, or None."""

    TITLE = "omnidevx"
    CSS = """
    SearchBox { padding: 0 2; background: $surface; }
    #filters { height: 1; }
    Rows, #side { width: 1fr; height: 1fr; }
    #facts { height: 2; }
    #side { border-top: solid $foreground 20%; }
    .wide #body { layout: horizontal; border-top: solid $foreground 20%; }
    .wide #side { border-top: none; border-left: solid $foreground 20%; }
    .wide #facts, .reading #facts { height: 3; }
    .bare #side, .reading SearchBox, .reading #filters, .reading Rows { display: none; }
    .reading #body, .reading #body #side { display: block; border: none; }
    .private #side { height: 3; }
    .private.wide #body { layout: vertical; }
    .private.wide #side { border-top: solid $foreground 20%; border-left: none; }
    """

    def __init__(self, sources: Sources, query: str = "") -> None:
        super().__init__()
        self.sources, self.context, self.where = sources, sources.context, sources.where
        self.finder = Shortlist()
        harnesses = [reader.name for reader in self.context.catalog().readers]
        self.painter = Painter(self.finder, harnesses, self.context.home)
        self.box = SearchBox(
            placeholder='Search titles, prompts, replies and tools; "a phrase" stays whole',
            max_length=_LONGEST_QUERY,
            select_on_focus=False,
            compact=True,
        )
        self.box.cursor_blink = False
        self.rows: Rows[Entry] = Rows(self._draw_row)
        self.preview = Preview(Look(masked=True))
        self.filter_line = Lines(self._draw_filters, "filters")
        self.facts = Lines(self._draw_facts, "facts")
        self.feed = Feed(
            sources,
            self.jobs,
            self.finder,
            on_results=self._show_again,
            on_progress=self.filter_line.refresh,
        )
        self._first_query = one_line(query)[:_LONGEST_QUERY]
        self._pinned = False
        """The person has chosen a row, so arriving results leave the cursor on it."""
        self._previewed: tuple[object, ...] = ()
        self._directories: list[str | None] = []

    def compose(self) -> ComposeResult:
        yield self.box
        yield self.filter_line
        yield Container(self.rows, Container(self.facts, self.preview, id="side"), id="body")
        yield self.hint_line

    def on_mount(self) -> None:
        self.box.value = self._first_query
        self.box.action_end()
        # `Input.Changed` comes too late for the frame that shows the key, so rows would lag by one.
        self.watch(self.box, "value", self._on_typing, init=False)
        self.screen.set_class(not self.where.content, "private")
        self.action_reload()
        self.set_interval(
            _WATCH_EVERY_SECONDS, lambda: self.feed.watch(self.rows.current, self.learn)
        )

    @property
    def reading(self) -> bool:
        return self.preview.can_focus

    def key_hints(self) -> Sequence[tuple[str, str]]:
        if self.reading:
            matches = [("n N", "match")] if self.finder.terms else []
            more = [("f", "fork here"), ("t", "tools"), ("Enter", "resume"), ("y", "copy")]
            return [("Esc", "back"), ("j k", "message"), *matches, *more, ("T", "reasoning")]
        read = [("^O", "read")] if self.where.content else []
        filters = [("Tab", "harness"), ("^D", "dir"), ("^S", "state")]
        return [
            ("Enter", "resume"),
            *read,
            ("^Y", "copy"),
            *filters,
            ("^F", "fork"),
            ("Esc", "quit"),
        ]

    def key_sections(self) -> Mapping[str, Sequence[BindingType]]:
        sections = [
            ("In the list", SearchBox.BINDINGS),
            ("While reading", [*Transcript.BINDINGS, *Preview.BINDINGS]),
        ]
        return dict([*sections[:: -1 if self.reading else 1], ("Anywhere", BaseApp.BINDINGS)])

    def action_reload(self) -> None:
        self.feed.list_all(self.size.height)
        self._search()

    def learn(self, entries: list[Entry], gone: Iterable[Key] = ()) -> None:
        self.finder.learn(entries, gone)
        self._show(steady=True)

    def choose(self, key: Key) -> None:
        """Go back to the list, with the cursor on this session if it is there."""
        self.action_stop_reading()
        keys = [row.key for row in self.rows.items]
        self.action_move(keys.index(key) - self.rows.cursor if key in keys else 0)

    def _on_typing(self) -> None:
        self._pinned = False
        self._search()

    def _search(self) -> None:
        self.feed.search(self.box.value)
        self.rows.lines_each = 2 if self.finder.terms else 1
        self._show_again()

    def _show_again(self) -> None:
        self._show(steady=self._pinned)

    def _show(self, *, steady: bool) -> None:
        """Redraw from the finder. If *steady*, the cursor stays with its session."""
        current, rows = self.rows.current, self.finder.rows()[: self.where.limit or None]
        cursor = self.rows.cursor if steady else 0
        if steady and current:
            cursor = next((n for n, row in enumerate(rows) if row.key == current.key), -1)
            if cursor < 0 and self.reading:
                return  # What is being read, and would be resumed, must not become another session.
        self.rows.show(rows, self.rows.cursor if cursor < 0 else cursor)
        self.rows.when_empty = self._why_empty()
        self.filter_line.refresh()
        self._preview()

    def _why_empty(self) -> str:
        if self.feed.activity:
            return ""
        if self.feed.problem or self.finder.entries:
            return self.feed.problem or "No session matches."
        if self.where != Filter(content=self.where.content):
            return "No sessions match those flags."
        return "No sessions found. `omnidevx doctor` says where it looked."

    def _preview(self) -> None:
        self.facts.refresh()
        entry, terms = self.rows.current, self.finder.terms
        if entry is None or not self.where.content:
            self._previewed = ()
            return self.preview.say("")
        session, hit = entry.session, self.finder.hits.get(entry.key)
        focus = next((match.seq for match in hit.matches if match.seq), None) if hit else None
        wanted = entry.key, terms, focus, session.last_activity_at
        same_session = wanted[:1] == self._previewed[:1]
        if wanted[:3] == self._previewed[:3] or (same_session and self.reading):
            # A session that grows faster than it can be read must still appear.
            if wanted[3] != self._previewed[3] and "transcript" not in self.jobs:
                self._previewed = wanted
                self.preview.reload()
            return
        if not same_session:
            self.preview.say("".join(f"› {prompt}" for prompt in session.recent_prompts[-1:]))
        self._previewed = wanted
        self.preview.open(partial(self.sources.windows, session), terms, focus)

    def _draw_row(self, entry: Entry, line: int, width: int) -> Text:
        if line:
            return self.painter.reason(entry.session, self.finder.hits.get(entry.key), width)
        return self.painter.row(entry.session, self.context.now(), width)

    def _draw_filters(self, width: int) -> list[Text]:
        skipped = f"{len(self.warned):,} skipped" if self.warned else ""
        status = self.feed.activity or ("search failed" if self.feed.problem else skipped)
        return [self.painter.filters(status, width)]

    def _draw_facts(self, width: int) -> list[Text]:
        entry = self.rows.current
        return self.painter.facts(entry.session, self.preview.position, width) if entry else []

    def on_rows_moved(self) -> None:
        self._pinned = True
        self._preview()

    def on_rows_chosen(self) -> None:
        self.action_read()

    def on_transcript_moved(self) -> None:
        self.facts.refresh()

    def action_move(self, rows: int) -> None:
        self._pinned = True
        self.rows.action_move(rows)

    def action_page(self, pages: int) -> None:
        self.action_move(pages * self.rows.page_size)

    def action_harness(self, step: int) -> None:
        self.finder.harness = _after(self.finder.harness, [None, *self.finder.harnesses], step)
        self._show(steady=False)

    def action_state(self) -> None:
        present = {live_state(entry.session) for entry in self.finder.entries.values()}
        states = [None, *_USUAL_STATES, *(state for state in _RARE_STATES if state in present)]
        self.finder.state = _after(self.finder.state, states, 1)
        self._show(steady=False)

    def action_directory(self) -> None:
        here = None
        with suppress(OSError):
            here = os.getcwd()
        if self.finder.directory is None:
            theirs = self.rows.current.session.cwd if self.rows.current else None
            self._directories = list(dict.fromkeys([None, here, theirs]))
        self.finder.narrow_to(_after(self.finder.directory, self._directories, 1))
        self._show(steady=False)

    def action_toggle_preview(self) -> None:
        self.screen.toggle_class("bare")

    async def action_preview(self, action: str, count: int) -> None:
        await self.run_action(f"{action}({count})", self.preview)

    def action_read(self) -> None:
        self.action_move(0)
        if not self.where.content:
            self.tell("--no-content hides what was said.")
        elif self.rows.current:
            self._preview()
            self._set_reading(True)

    def action_stop_reading(self) -> None:
        self._set_reading(False)
        self._show_again()

    def _set_reading(self, reading: bool) -> None:
        self.preview.can_focus = reading
        self.screen.set_class(reading, "reading")
        self.screen.set_focus(self.preview if reading else self.box, scroll_visible=False)
        self.hint_line.refresh()

    def _resumer(self) -> Resumer | None:
        from omnidevx.tui.resuming import Resumer

        self.action_move(0)
        return Resumer(self, self.rows.current.key) if self.rows.current else None

    def action_resume(self) -> None:
        if resumer := self._resumer():
            self.begin(resumer.resume())

    def action_copy_command(self) -> None:
        if resumer := self._resumer():
            self.begin(resumer.copy_command())

    def action_fork(self) -> None:
        if resumer := self._resumer():
            self.begin(resumer.fork(self.preview.message if self.reading else None))


def _after(value: T, cycle: Sequence[T], step: int) -> T:
    return cycle[(cycle.index(value) + step) % len(cycle) if value in cycle else 0]
