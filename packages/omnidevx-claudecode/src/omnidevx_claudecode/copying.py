"""The start of a transcript, record for record.

No message is edited: a signature on reasoning covers everything that was sent before it. IDs
stay too, which is how collectors know that a copied reply was paid for only once.
"""

from __future__ import annotations

import os
import shutil
from collections.abc import Iterator
from pathlib import Path

from omnidevx_claudecode.history import large_outputs_folder, placed_pieces
from omnidevx_claudecode.pieces import pieces_of
from omnidevx_core.folders import names_in
from omnidevx_core.lines import open_regular, read_blocks, read_lines
from omnidevx_core.private import write_atomically
from omnidevx_core.records import Record, mapping, parse
from omnidevx_core.writing import locate_cut

# Other records without a `uuid` describe the source: its cost, its name, its queue, its worktree.
_SHAPE_THE_HISTORY = ("user", "assistant", "content-replacement")


def copied(transcript: str, at: int) -> Iterator[Record]:
    """Yield the records up to message *at*, and then the context that was attached to it."""
    last, following = locate_cut(placed_pieces(transcript), at)
    leaf = reply_id = None
    for offset, line in read_lines(transcript):
        for record in parse(line):
            is_linked = "uuid" in record
            if record.get("isSidechain") or not (
                is_linked or record.get("type") in _SHAPE_THE_HISTORY
            ):
                continue
            if offset > last and is_linked and record.get("parentUuid") != leaf:
                return
            if offset > last and _moves_on(record, reply_id, is_cut=following is not None):
                return
            leaf = record.get("uuid", leaf)
            reply_id = mapping(record.get("message")).get("id", reply_id)
            yield record


def _moves_on(record: Record, reply_id: object, *, is_cut: bool) -> bool:
    """Tell the start of something new from a record that only completes the last message."""
    if pieces_of(record):
        return True
    if record.get("type") == "assistant":
        return bool(mapping(record.get("message")).get("id") != reply_id)
    is_command = record.get("type") == "user" and not record.get("isMeta")
    return is_cut and (is_command or record.get("subtype") == "local_command")


def copy_large_outputs(source: str, fork: str) -> None:
    """Copy the oversized results that the fork refers to, so that it outlives its source."""
    folder = large_outputs_folder(source)
    names = set(names_in(folder))
    for block in read_blocks(fork) if names else ():
        if b"persisted-output>" in block:
            for name in [name for name in names if os.fsencode(name) in block]:
                names.remove(name)
                _copy(os.path.join(folder, name), Path(large_outputs_folder(fork), name))


def _copy(source: str, target: Path) -> None:
    if os.path.isfile(source):
        with open_regular(source) as stored, write_atomically(target, replace=False) as copy:
            shutil.copyfileobj(stored, copy)
