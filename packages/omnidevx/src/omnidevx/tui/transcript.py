"""The transcript view that the picker and the chat share."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import TYPE_CHECKING, ClassVar

import attrs
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.message import Message as Event

from omnidevx.tui.base import app_of
from omnidevx.tui.blocks import Detail, Look
from omnidevx.tui.jobs import Job
from omnidevx.tui.widgets import Drawn, Segments, gutter, segments_of
from omnidevx.tui.window import Window
from omnidevx_core import Message
from omnidevx_core.text import one_line

if TYPE_CHECKING:
    from omnidevx.tui.pager import Pager

Source = Callable[[Sequence[str], int | None, Job], Iterator[Window]]
"""Reads a conversation as `windows` does, given the terms and the focus."""

_END = 1 << 62
_GUTTER = 2
_WHEEL_LINES = 3
_NEXT_DETAIL: dict[Detail, Detail] = {"short": "full", "full": "off", "off": "short"}


class Transcript(Drawn, can_focus=True):
    """Reads its conversation on a thread, a window at a time."""

    DEFAULT_CSS = "Transcript { height: 1fr; }"
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("up", "lines(-1)", "Scroll a line"),
        Binding("down", "lines(1)", "Scroll a line"),
        Binding("pageup,b", "pages(-1)", "Scroll a page"),
        Binding("pagedown,space", "pages(1)", "Scroll a page"),
        Binding("k", "step(-1)", "Previous or next message"),
        Binding("j", "step(1)", "Previous or next message"),
        Binding("home,g", "start", "Go to the start"),
        Binding("end,G", "end", "Go to the end"),
        Binding("t", "tools", "Tool activity: short, full or off"),
        Binding("T", "reasoning", "Show or hide reasoning"),
        Binding("y", "copy", "Copy the message"),
    ]

    class Moved(Event):
        """The place or the counts have changed."""

    def __init__(self, look: Look) -> None:
        super().__init__()
        self.look = look
        self._pager: Pager | None = None
        self._source: Source | None = None
        self._notice = ""
        self._awaited: int | None = None
        """The focus of the window that is on its way."""
        self._lines: list[Segments] | None = None

    @property
    def message(self) -> Message | None:
        """The message under the cursor."""
        pager = self._pager
        return pager.window.messages[pager.cursor] if pager and pager.window.messages else None

    @property
    def position(self) -> str:
        if self._awaited or (self._source and not self._pager):
            return "reading…"
        if not self._pager or not (message := self.message):
            return ""
        window, more = self._pager.window, "+" * (self._pager.window.total is None)
        place = f"#{message.seq} of {window.total or window.messages[-1].seq}{more}"
        if not window.matches:
            return place
        if message.seq in window.matches:
            rank = bisect_right(window.matches, message.seq)
            return f"match {rank} of {len(window.matches)}{more} · {place}"
        return f"{len(window.matches)}{more} matching · {place}"

    def say(self, notice: str) -> None:
        """Show a few words in place of a conversation."""
        self._stop_reading()
        self._pager, self._source, self._notice = None, None, notice
        self._changed()

    def open(self, source: Source, terms: Sequence[str] = (), focus: int | None = None) -> None:
        """Show a conversation at *focus*, else at the first match, else at its end."""
        self._source, self.look = source, attrs.evolve(self.look, terms=tuple(terms))
        self._read(focus)

    def reload(self, source: Source | None = None) -> None:
        """Read the conversation again, and stay at the same place in it."""
        self._source = source or self._source
        pager, message = self._pager, self.message
        self._read(message.seq if pager and message and not pager.following else _END, stay=True)

    def show_tail(self, start: int, messages: Sequence[Message]) -> None:
        """Replace every message from `seq` *start* on, as a reply arrives."""
        from omnidevx.tui.pager import Pager

        self._stop_reading()
        pager = self._pager = self._pager or Pager(Window(), self.look, *self._room())
        held = [message for message in pager.window.messages if message.seq < start]
        if held and held[-1].seq < start - 1:
            held, pager.following = [], True
        held += [attrs.evolve(message, seq=seq) for seq, message in enumerate(messages, start)]
        pager.rearrange(Window(held, None, start + len(messages) - 1), self.look, *self._room())
        if pager.following:
            pager.to_end()
        self._changed()

    def _read(self, focus: int | None, *, stay: bool = False) -> None:
        source, look = self._source, self.look
        if source is None:
            return
        room, self._awaited = self._room(), None if stay else focus
        self.post_message(self.Moved())

        def read(job: Job) -> None:
            # Markdown is imported, and the first screenful drawn, away from the keyboard's thread.
            from omnidevx.tui.pager import Pager

            try:
                found = source(look.terms, focus, job)
                job.deliver(self._adopt, Pager(next(found), look, *room), stay)
                for window in found:
                    job.deliver(self._rearrange, window)
            except Exception as error:
                job.deliver(self.say, f"Cannot read this session: {one_line(str(error))}")

        app_of(self).jobs.start("transcript", read)

    def _adopt(self, pager: Pager, stay: bool) -> None:
        if stay and self._pager:
            pager.take_place_of(self._pager)
        self._awaited = None
        self._pager, self._notice = pager, "Nothing has been said yet."
        if (pager.look, (pager.width, pager.height)) != (self.look, self._room()):
            self._rearrange()
        self._changed()

    def _rearrange(self, window: Window | None = None) -> None:
        if self._pager:
            self._pager.rearrange(window or self._pager.window, self.look, *self._room())
        self._changed()

    def _room(self) -> tuple[int, int]:
        return self.size.width - _GUTTER - 1, self.size.height

    def _changed(self) -> None:
        self._lines = None
        self.refresh()
        self.post_message(self.Moved())

    def _go_to(self, seq: int) -> None:
        if self._pager and (index := self._pager.index_of(seq)) is not None:
            if self._awaited:
                self._stop_reading()
            self._pager.to_match(index)
            self._changed()
        else:
            self._read(seq)

    def _cross_edge(self, direction: int) -> None:
        """Read on past the end of the window, if the conversation does."""
        if self._pager and (window := self._pager.window).messages:
            seq = window.messages[-1 if direction > 0 else 0].seq + direction
            if 1 <= seq <= (window.total or seq) and seq != self._awaited:
                self._read(seq)

    def _stop_reading(self) -> None:
        app_of(self).jobs.cancel("transcript")
        self._awaited = None

    def action_lines(self, count: int) -> None:
        if self._pager and not self._pager.scroll(count):
            self.action_step(1 if count > 0 else -1)
        self._changed()

    def action_pages(self, count: int) -> None:
        self.action_lines(count * max(1, self.size.height - 2))

    def action_step(self, direction: int) -> None:
        if self._pager and not self._pager.step(direction):
            self._cross_edge(direction)
        self._changed()

    def action_start(self) -> None:
        self._go_to(1)

    def action_end(self) -> None:
        if not (pager := self._pager) or not pager.window.messages:
            return
        if pager.window.messages[-1].seq == pager.window.total:
            pager.to_end()
            self._changed()
        else:
            self._read(_END)

    def action_match(self, direction: int) -> None:
        if self._pager and (matches := self._pager.window.matches) and (message := self.message):
            after, before = (
                bisect_right(matches, message.seq),
                bisect_left(matches, message.seq) - 1,
            )
            self._go_to(matches[(after if direction > 0 else before) % len(matches)])

    def action_tools(self) -> None:
        self.look = attrs.evolve(self.look, tools=_NEXT_DETAIL[self.look.tools])
        self._rearrange()
        app_of(self).tell(f"Tool activity: {self.look.tools}")

    def action_reasoning(self) -> None:
        self.look = attrs.evolve(self.look, reasoning=not self.look.reasoning)
        self._rearrange()
        app_of(self).tell(f"Reasoning: {'shown' if self.look.reasoning else 'hidden'}")

    def action_copy(self) -> None:
        from omnidevx.wording import arguments_of

        if message := self.message:
            text = message.content or "\n".join(map(arguments_of, message.tool_calls))
            app_of(self).copy(text, f"Copied message #{message.seq}")

    def on_resize(self) -> None:
        self._rearrange()

    def on_focus(self) -> None:
        self._changed()

    def on_blur(self) -> None:
        self._changed()

    def on_mouse_scroll_up(self) -> None:
        self.action_lines(-_WHEEL_LINES)

    def on_mouse_scroll_down(self) -> None:
        self.action_lines(_WHEEL_LINES)

    def on_click(self, event: events.Click) -> None:
        if self._pager and event.y < len(page := self._pager.page()):
            self._pager.cursor = page[event.y][0].message
            self._changed()

    def draw_line(self, y: int) -> Segments:
        if self._lines is None:
            self._lines = self._draw()
        return self._lines[y] if y < len(self._lines) else ()

    def _draw(self) -> list[Segments]:
        if not self._pager or not self._pager.window.messages:
            lines = Text.assemble((self._notice, "dim")).wrap(
                self.app.console, max(1, self._room()[0])
            )
            return [gutter(False) + segments_of(line) for line in lines]
        cursor = self._pager.cursor if self.screen.focused is self else None
        return [
            gutter(place.message == cursor) + line.segments for place, line in self._pager.page()
        ]
