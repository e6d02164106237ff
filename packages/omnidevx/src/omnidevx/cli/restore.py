"""`omnidevx restore`"""

from __future__ import annotations

import argparse
from functools import partial
from pathlib import Path

from omnidevx.cli import options
from omnidevx.cli.context import Context
from omnidevx.display import counted
from omnidevx.keeping.inventory import Inventory
from omnidevx.keeping.restore import Restored, restore
from omnidevx.keeping.vault import Vault
from omnidevx_core.catalog import blaming
from omnidevx_core.errors import UsageError
from omnidevx_core.folders import absolute_path
from omnidevx_core.text import one_line


def configure(parser: argparse.ArgumentParser) -> None:
    options.add_id(parser)
    text = "an earlier version, as numbered by `omnidevx keep --list ID`"
    parser.add_argument("--version", metavar="N", type=options.count, help=text)
    parser.add_argument("--to", metavar="DIR", help="write here instead of the agent's own folder")
    options.add_json(parser)


def run(arguments: argparse.Namespace, context: Context) -> int:
    if arguments.to == "":
        raise UsageError("--to needs a folder")
    catalog, vault = context.catalog(), Vault.of(context.home, context.environ)
    session = Inventory(vault, catalog).resolve(arguments.id)
    to = arguments.to and absolute_path(arguments.to, context.home)
    waiting = partial(context.output.note, "Waiting for a keep to finish.")
    with blaming(session.harness):
        restored = restore(
            vault, catalog, session, version=arguments.version, to=to, on_wait=waiting
        )
    if arguments.json:
        session_json = {"session": restored.session.to_json()} if restored.session else {}
        context.output.json(
            {**session_json, "written": restored.written, "differing": restored.differing}
        )
    else:
        _report(restored, session.reference, to, context)
    if restored.deadline and (warning := restored.deadline.warning(context.now())):
        context.output.note(warning)
    return 0


def _report(restored: Restored, name: str, to: Path | None, context: Context) -> None:
    for path in restored.differing:
        context.output.note(f"Left {path} alone, though it differs from the copy.")
    files = counted(len(restored.written), "file")
    lines = [f"Restored {name} ({files}){f' to {to}' if to else ''}."]
    if not restored.written:
        lines = [f"{name} is already in place."]
    if restored.session:
        lines.append(f"To resume it: omnidevx sessions resume {name}")
    for line in lines:
        context.output.lines(context.output.fitted(one_line(line)))
