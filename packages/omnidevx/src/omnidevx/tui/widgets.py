"""Small widgets that draw only what is in view, from `Text` that is never parsed as markup."""

from __future__ import annotations

import io
from collections.abc import Callable, Sequence
from functools import cache
from typing import ClassVar, Generic, TypeVar

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Text
from textual import events
from textual.geometry import Region
from textual.message import Message as Event
from textual.strip import Strip
from textual.widget import Widget

T = TypeVar("T")
Segments = tuple[Segment, ...]

MATCH = "bold not dim reverse yellow"
_CONSOLE = Console(file=io.StringIO(), legacy_windows=False)
_DOUBLE_CLICK = 2


def segments_of(text: Text) -> Segments:
    return tuple(text.render(_CONSOLE))


@cache
def gutter(cursor: bool) -> Segments:
    return segments_of(Text.assemble(("▌ ", "cyan") if cursor else "  "))


def spread(left: Text, right: Text, width: int) -> Text:
    """Put two texts at the ends of a line. The left one gives way."""
    left = left.copy()
    left.truncate(max(0, width - right.cell_len - 1), overflow="ellipsis", pad=True)
    return Text.assemble(left, " ", right)


def hints(*pairs: tuple[str, str], width: int) -> Text:
    """List keys and what they do. The last always fits, and the others while there is room."""
    *shown, last = [
        Text.assemble(" ", (key, "bold cyan"), (f" {does} ", "dim")) for key, does in pairs
    ]
    while shown and sum(hint.cell_len for hint in [*shown, last]) > width:
        shown.pop()
    return Text.assemble(*shown, last)


class Drawn(Widget):
    """A widget that gives its lines one at a time, and has them put on its background."""

    def draw_line(self, y: int) -> Segments:
        raise NotImplementedError

    def style_of_line(self, y: int) -> Style:
        return self._background

    def render_lines(self, crop: Region) -> list[Strip]:
        # Working these out costs more than drawing a line does.
        self._background, self.columns = self.rich_style, self.size.width
        return super().render_lines(crop)

    def render_line(self, y: int) -> Strip:
        # A strip is slow to make, so a line stays as segments until it is finished.
        style = self.style_of_line(y)
        styled = list(Segment.apply_style(self.draw_line(y), style))
        return Strip(Segment.adjust_line_length(styled, self.columns, style), self.columns)


class Lines(Drawn):
    """A few lines, asked for again at each repaint."""

    DEFAULT_CSS = "Lines#hints { dock: bottom; height: 1; background: $surface; }"

    def __init__(self, draw: Callable[[int], Sequence[Text]], id: str) -> None:
        """*draw* is told the width."""
        super().__init__(id=id)
        self._draw = draw

    def draw_line(self, y: int) -> Segments:
        lines = self._draw(self.columns)
        return segments_of(lines[y]) if y < len(lines) else ()


class Rows(Drawn, Generic[T]):
    """A list with a cursor, whose cost does not depend on its length."""

    COMPONENT_CLASSES: ClassVar[set[str]] = {"rows--cursor"}
    DEFAULT_CSS = "Rows > .rows--cursor { background: $primary 35%; }"

    class Moved(Event):
        """The person moved the cursor."""

    class Chosen(Event):
        """The person double-clicked the row under the cursor."""

    def __init__(self, draw: Callable[[T, int, int], Text]) -> None:
        """*draw* is told the item, which of its lines is wanted, and the width."""
        super().__init__()
        self.items: Sequence[T] = ()
        self.cursor = 0
        self.lines_each = 1
        self.when_empty = ""
        self._draw = draw
        self._first = 0

    @property
    def current(self) -> T | None:
        return self.items[self.cursor] if self.items else None

    @property
    def page_size(self) -> int:
        return max(1, self.size.height // self.lines_each)

    def show(self, items: Sequence[T], cursor: int = 0) -> None:
        self.items = items
        self._place(cursor)
        self.refresh()

    def action_move(self, rows: int) -> None:
        first, was, each = self._first, self.cursor, self.lines_each
        self._place(was + rows)
        two = [Region(0, (row - first) * each, self.size.width, each) for row in (was, self.cursor)]
        self.refresh(*(two if self._first == first else ()))
        self.post_message(self.Moved())

    def action_page(self, pages: int) -> None:
        self.action_move(pages * self.page_size)

    def _place(self, cursor: int) -> None:
        self.cursor = max(0, min(cursor, len(self.items) - 1))
        first = min(self._first, self.cursor, max(0, len(self.items) - self.page_size))
        self._first = max(first, self.cursor - self.page_size + 1)

    def on_resize(self) -> None:
        self.show(self.items, self.cursor)

    def on_mouse_scroll_up(self) -> None:
        self.action_move(-1)

    def on_mouse_scroll_down(self) -> None:
        self.action_move(1)

    def on_click(self, event: events.Click) -> None:
        if (index := self._first + event.y // self.lines_each) < len(self.items):
            self.action_move(index - self.cursor)
            if event.chain == _DOUBLE_CLICK:
                self.post_message(self.Chosen())

    def style_of_line(self, y: int) -> Style:
        if self.items and self._first + y // self.lines_each == self.cursor:
            return self.get_component_rich_style("rows--cursor")
        return super().style_of_line(y)

    def draw_line(self, y: int) -> Segments:
        row, line = divmod(y, self.lines_each)
        index = self._first + row
        if index >= len(self.items):
            words = self.when_empty if y == 1 and not self.items else ""
            return gutter(False) + segments_of(Text.assemble((words, "dim")))
        text = self._draw(self.items[index], line, self.columns - 3)
        return gutter(index == self.cursor) + segments_of(text)
