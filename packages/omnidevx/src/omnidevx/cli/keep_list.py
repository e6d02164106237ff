"""`omnidevx keep --list`"""

from __future__ import annotations

import argparse
from collections.abc import Iterator, Sequence
from typing import Any

import attrs

from omnidevx.cli.context import Context
from omnidevx.cli.listing import note_more, rows_on_screen
from omnidevx.cli.table import plain_table
from omnidevx.display import ShortIds, size_text
from omnidevx.filtering import Filter
from omnidevx.keeping.inventory import Inventory
from omnidevx.keeping.manifest import Version
from omnidevx.keeping.vault import Vault
from omnidevx.moments import age, local_time
from omnidevx_core import Catalog, Session
from omnidevx_core.errors import UsageError
from omnidevx_core.times import format_time, from_epoch

_HEADINGS = ["HARNESS", "ID", "ACTIVE", "SIZE", "VERSIONS", "ORIGINAL", "TITLE"]


def show_kept(
    arguments: argparse.Namespace, where: Filter, vault: Vault, catalog: Catalog, context: Context
) -> int:
    if where.states or where.interrupted:
        raise UsageError("a copy has no state, so --list takes no --state or --interrupted")
    inventory = Inventory(vault, catalog)
    named = [inventory.resolve(reference) for reference in arguments.ids]
    if screenful := None if named else rows_on_screen(arguments, context, 1):
        where = attrs.evolve(where, limit=screenful + 1)
    chosen = named or where.select(inventory)
    if arguments.json:
        context.output.json_array(_as_json(session, inventory) for session in chosen)
    elif sessions := list(chosen):
        every_id = catalog.ids()
        short_id = ShortIds([*every_id, *set(inventory.ids()).difference(every_id)])
        heading, *rows = _table(sessions[:screenful], inventory, short_id, context)
        context.output.lines([heading])
        for session, row in zip(sessions[:screenful], rows, strict=True):
            context.output.lines([row, *(_version_lines(session, inventory) if named else ())])
        note_more("newest", len(sessions), screenful, context)
    else:
        context.output.note("No kept sessions found. `omnidevx keep` keeps them all.")
    return 0


def _size(version: Version) -> int:
    return sum(size for size, _, _ in version["files"].values())


def _as_json(session: Session, inventory: Inventory) -> dict[str, Any]:
    versions = [
        {
            "version": number,
            "keptAt": format_time(from_epoch(version["keptAt"])),
            "bytes": _size(version),
        }
        for number, version in enumerate(inventory.versions(session), 1)
    ]
    return {**session.to_json(), "versions": versions}


def _version_lines(session: Session, inventory: Inventory) -> Iterator[str]:
    for number, version in enumerate(inventory.versions(session), 1):
        size = size_text(_size(version))
        yield f"    version {number}, kept {local_time(from_epoch(version['keptAt']))}, {size}"


def _table(
    sessions: Sequence[Session], inventory: Inventory, short_id: ShortIds, context: Context
) -> list[str]:
    rows = [
        [
            session.harness,
            short_id(session),
            age(session.last_activity_at, context.now()),
            size_text(inventory.size(session)),
            str(len(inventory.versions(session))),
            "gone" if session.kept else "present",
            session.title,
        ]
        for session in sessions
    ]
    return plain_table(list(_HEADINGS), rows, context)
