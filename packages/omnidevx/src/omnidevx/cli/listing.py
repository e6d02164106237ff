"""`omnidevx sessions`"""

from __future__ import annotations

import argparse

import attrs

from omnidevx.cli import options
from omnidevx.cli.context import Context
from omnidevx.filtering import Filter
from omnidevx_core import Catalog, Session
from omnidevx_core.abilities import Located

# The heading, the last line, and the prompts before and after.
_SPARE_LINES = 4


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_filters(parser)
    options.add_json(parser)
    options.add_no_content(parser)


def run(arguments: argparse.Namespace, context: Context) -> int:
    catalog, where = context.catalog(), options.filter_from(arguments, context)
    screenful = rows_on_screen(arguments, context, 1)
    if screenful:
        where = attrs.evolve(where, limit=screenful + 1)
    if arguments.json:
        if not context.output.json_array(map(Session.to_json, where.select(catalog))):
            context.output.note(nothing_found(catalog, where))
    elif sessions := list(where.select(catalog)):
        _show_table(sessions, screenful, catalog, where, context)
    else:
        context.output.note(nothing_found(catalog, where))
    return 0


def _show_table(
    sessions: list[Session],
    screenful: int | None,
    catalog: Catalog,
    where: Filter,
    context: Context,
) -> None:
    from omnidevx.cli.table import session_table
    from omnidevx.keeping.expiry import warning

    context.output.lines(session_table(sessions[:screenful], catalog, context))
    note_more("newest", len(sessions), screenful, context)
    if where.interrupted:
        context.output.note("To reopen them: omnidevx sessions resume --interrupted --tmux")
    if line := warning(where.narrow(catalog), context.now()):
        context.output.note(line)


def rows_on_screen(arguments: argparse.Namespace, context: Context, lines_each: int) -> int | None:
    """Return how many results a terminal gets when no limit was given. A pipe gets them all."""
    size = context.output.size()
    if size is None or arguments.json or arguments.limit is not None:
        return None
    return max(3, (size[1] - _SPARE_LINES) // lines_each)


def note_more(order: str, found: int, screenful: int | None, context: Context) -> None:
    """Say how to see the rest, if more was found than the screen was given."""
    if screenful and found > screenful:
        context.output.note(f"Showing the {order} {screenful}. Use -n N for more, or -n 0 for all.")


def nothing_found(catalog: Catalog, where: Filter) -> str:
    if not catalog.readers:
        return (
            "No readers are installed. In a checkout of omnidevx, run\n"
            "  pip install packages/omnidevx-claudecode packages/omnidevx-openai"
        )
    if where.interrupted:
        return "No interrupted sessions found."
    if is_filtered(where):
        return f"No sessions match those filters{f' in {where.cwd}' if where.cwd else ''}."
    lines = ["No sessions found. Looked in:"]
    for reader in where.narrow(catalog).readers:
        locations = reader.locations if isinstance(reader, Located) else ["(it does not say)"]
        lines += [f"  {reader.name:<12} {location}" for location in locations]
    return "\n".join(lines)


def is_filtered(where: Filter) -> bool:
    return bool(where.cwd or where.states or where.since or where.until or where.interrupted)
