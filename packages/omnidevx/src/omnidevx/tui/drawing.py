"""A block as lines of styled text. Nothing in it is read as markup, and nothing is a link."""

from __future__ import annotations

import io
from collections.abc import Iterator
from functools import lru_cache
from typing import ClassVar, NamedTuple

from markdown_it import MarkdownIt
from rich.console import Console, ConsoleOptions
from rich.markdown import CodeBlock, Heading, Markdown, MarkdownElement
from rich.syntax import Syntax
from rich.text import Text
from rich.theme import Theme

from omnidevx.searching.hits import highlights
from omnidevx.tui.blocks import Block, Look
from omnidevx.tui.widgets import MATCH, Segments, segments_of

# Each of these would hide some of what was written, or could spell a control character.
_LEFT_AS_TEXT = ["link", "image", "autolink", "reference", "entity", "html_block", "html_inline"]
_PARSER = MarkdownIt().enable(["table", "strikethrough"]).disable(_LEFT_AS_TEXT)
_THEME = Theme({"markdown.code": "cyan", "markdown.block_quote": "italic"})


class Line(NamedTuple):
    segments: Segments
    matches: bool


class _Code(CodeBlock):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Syntax]:
        code = str(self.text).rstrip()
        yield Syntax(code, self.lexer_name, theme="ansi_dark", word_wrap=True, padding=(0, 0, 0, 2))


class _Heading(Heading):
    def __rich_console__(self, console: Console, options: ConsoleOptions) -> Iterator[Text]:
        yield Text(self.text.plain, "bold underline" if self.tag in ("h1", "h2") else "bold")


class _Reply(Markdown):
    elements: ClassVar[dict[str, type[MarkdownElement]]] = {
        **Markdown.elements,
        "fence": _Code,
        "code_block": _Code,
        "heading_open": _Heading,
    }

    def __init__(self, text: str) -> None:
        super().__init__("", hyperlinks=False)
        self.parsed = _PARSER.parse(text)
        # Agents write for a terminal, where the end of a line means it.
        for child in (child for token in self.parsed for child in token.children or ()):
            if child.type == "softbreak":
                child.type = "hardbreak"


@lru_cache(maxsize=512)
def lines_of(block: Block, width: int, terms: tuple[str, ...]) -> tuple[Line, ...]:
    """Return at least one line. Any thread may call this."""
    width = max(8, width - block.indent)
    if block.kind == "line" or not block.text:
        lines = [Text.assemble((block.lead, block.lead_style), (block.text, block.style))]
        lines[0].expand_tabs(4)
        lines[0].truncate(width, overflow="ellipsis")
    else:
        lines = _wrapped(block, width)
    found = tuple(term for term in terms if Look((term,)).finds(block.text))
    marked = _highlight(lines, found) if found else set()
    for line in lines:
        line.pad_left(block.indent)
    return tuple(Line(segments_of(line), row in marked) for row, line in enumerate(lines))


def _wrapped(block: Block, width: int) -> list[Text]:
    console = Console(file=io.StringIO(), width=width, theme=_THEME, legacy_windows=False)
    if block.kind == "text":
        return list(Text.assemble((block.text, block.style)).wrap(console, width, tab_size=4))
    rendered = console.render_lines(_Reply(block.text), pad=False)
    lines = [Text.assemble(*((s.text, s.style or "") for s in line)) for line in rendered]
    inked = [row for row, line in enumerate(lines) if line.plain.strip()]
    return lines[inked[0] : inked[-1] + 1] if inked else [Text()]


def _highlight(lines: list[Text], terms: tuple[str, ...]) -> set[int]:
    """Mark the terms, even where wrapping has split one, and return the rows that were marked."""
    ink = [
        (character, row, column)
        for row, line in enumerate(lines)
        for column, character in enumerate(line.plain)
        if not character.isspace()
    ]
    squeezed = ["".join(term.split()) for term in terms]
    spans: dict[tuple[int, int], tuple[int, int]] = {}
    for start, end in highlights("".join(mark[0] for mark in ink), list(filter(None, squeezed))):
        for _, row, column in ink[start:end]:
            spans[row, start] = spans.get((row, start), (column, 0))[0], column + 1
    for (row, _), (first, last) in spans.items():
        lines[row].stylize(MATCH, first, last)
    return {row for row, _ in spans}
