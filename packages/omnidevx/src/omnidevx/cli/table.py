"""The table of sessions, fitted to the terminal."""

from __future__ import annotations

from collections.abc import Sequence

from omnidevx.cli.context import Context
from omnidevx.display import ShortIds, clip, short_path, state_of, width
from omnidevx.moments import age
from omnidevx_core import Catalog, Session

_HEADINGS = ("HARNESS", "ID", "CWD", "LAST HUMAN", "LAST ACTIVE", "STATE", "TITLE")
_HARNESS, _ID, _CWD, _HUMAN, _ACTIVE, _STATE, _TITLE = range(7)
_STATE_STYLES = {"running": "green", "kept": "yellow", "archived": "dim", "unknown": "dim"}
# Room for the directory and the title together, below which something else has to give.
_ROOMY, _CRAMPED = 48, 24
_SHORTEST_TITLE = 16


def session_table(sessions: Sequence[Session], catalog: Catalog, context: Context) -> list[str]:
    """Return the heading, and then one line for each session."""
    short_id, now, output = ShortIds(catalog.ids(as_listed=True)), context.now(), context.output
    rows = [list(_HEADINGS)]
    rows += [
        [
            session.harness,
            short_id(session),
            short_path(session.cwd, context.home),
            age(session.last_human_activity_at, now),
            age(session.last_activity_at, now),
            state_of(session),
            session.title,
        ]
        for session in sessions
    ]
    size = output.size()
    widths, gap = _fit(rows, size[0]) if size else (_natural_widths(rows), 2)
    lines = []
    for row in rows:
        cells = []
        for column, room in widths.items():
            text = clip(row[column], room, keep_end=column == _CWD)
            style = _STATE_STYLES.get(text) if column == _STATE else None
            padding = "" if column == _TITLE else " " * (room - width(text) + gap)
            cells.append(output.style(text, "bold" if row is rows[0] else style) + padding)
        lines.append("".join(cells))
    return lines


def _natural_widths(rows: list[list[str]]) -> dict[int, int]:
    return {column: max(width(row[column]) for row in rows) for column in range(len(_HEADINGS))}


def _fit(rows: list[list[str]], columns: int) -> tuple[dict[int, int], int]:
    """Tighten the table in steps, and drop a column only when the title would be unreadable."""
    widths, gap = _natural_widths(rows), 2
    wanted = widths[_CWD] + widths[_TITLE]

    def room() -> int:
        fixed = sum(cells for column, cells in widths.items() if column not in (_CWD, _TITLE))
        return columns - fixed - gap * (len(widths) - 1)

    if room() < min(wanted, _ROOMY):
        gap = 1
    if room() < min(wanted, _ROOMY - 10):
        for row in rows:
            for column in (_HUMAN, _ACTIVE):
                row[column] = row[column].removeprefix("LAST ").removesuffix(" ago")
        widths = _natural_widths(rows)
    for column in (_HUMAN, _CWD, _ACTIVE, _STATE, _HARNESS):
        least = min(wanted, _CRAMPED) if _CWD in widths else min(widths[_TITLE], _SHORTEST_TITLE)
        if room() < least:
            del widths[column]
    if _CWD in widths:
        widths[_CWD] = min(widths[_CWD], max(room() // 3, room() - widths[_TITLE]))
    widths[_TITLE] = max(1, room() - widths.get(_CWD, 0))
    return widths, gap


def plain_table(headings: list[str], rows: list[list[str]], context: Context) -> list[str]:
    """Pad every column but the last, which is cut to fit a terminal."""
    widths = [max(map(width, column)) + 2 for column in zip(headings, *rows, strict=True)][:-1]
    size, lines = context.output.size(), []
    for *cells, last in [headings, *rows]:
        padded = (
            cell + " " * (room - width(cell)) for cell, room in zip(cells, widths, strict=True)
        )
        line = "".join(padded) + last
        lines.append(clip(line, size[0]) if size else line)
    return [context.output.style(lines[0], "bold"), *lines[1:]]
