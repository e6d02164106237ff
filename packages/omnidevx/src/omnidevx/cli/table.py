"""The table of sessions, fitted to the terminal."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

from omnidevx.cli.context import Context
from omnidevx.cli.output import Output
from omnidevx.display import ShortIds, clip, short_path, state_of, width
from omnidevx.moments import age
from omnidevx_core import Catalog, Session

_HEADINGS = ("HARNESS", "ID", "CWD", "LAST HUMAN", "LAST ACTIVE", "STATE", "TITLE")
_HARNESS, _ID, _CWD, _HUMAN, _ACTIVE, _STATE, _TITLE = range(7)
_STATE_STYLES = {"running": "green", "kept": "yellow", "archived": "dim", "unknown": "dim"}
# Room for the directory and the title together, below which something else has to give.
_ROOMY, _CRAMPED = 48, 24
_LONGEST_USUAL_ID = 16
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
        if _CWD in widths:
            row[_CWD] = clip(row[_CWD], widths[_CWD], keep_end=True)
        styles = dict.fromkeys(widths, "bold") if row is rows[0] else {}
        styles = styles or {_STATE: _STATE_STYLES.get(row[_STATE], "")}
        lines.append(_line(row, widths, gap, styles, output))
    return lines


def _line(
    row: list[str], widths: dict[int, int], gap: int, styles: dict[int, str], output: Output
) -> str:
    """A long ID covers the cells after it. The last two only move, and the last is cut to fit."""
    last_two, end = list(widths)[-2:], sum(widths.values()) + gap * (len(widths) - 1)
    line, start, used = "", 0, 0
    for column, room in widths.items():
        at = max(start, used + gap) if used else start
        if at == start or column in last_two:
            text = clip(row[column], max(1, end - at)) if column == last_two[-1] else row[column]
            line += " " * (at - used) + output.style(text, styles.get(column))
            used = at + width(text)
        start += room + gap
    return line


def _usual_width(ids: Iterable[str]) -> int:
    """Two IDs that differ only at the end must not cost every other row its columns."""
    return max(length for length in map(width, ids) if length <= _LONGEST_USUAL_ID)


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
    long_row = widths[_HARNESS] + widths[_ID] + widths[_STATE] + _CRAMPED // 2
    if room() < min(wanted, _CRAMPED) and long_row < columns:
        widths[_ID] = _usual_width(row[_ID] for row in rows)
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
    table, size = [headings, *rows], context.output.size()
    widths = dict(enumerate(max(map(width, column)) for column in zip(*table, strict=True)))
    if size and sum(widths.values()) + 2 * len(widths) > size[0]:
        ids = headings.index("ID")
        widths[ids] = _usual_width(row[ids] for row in table)
    lines = [_line(row, widths, 2, {}, context.output) for row in table]
    lines = [clip(line, size[0]) for line in lines] if size else lines
    return [context.output.style(lines[0], "bold"), *lines[1:]]
