"""Putting a kept session back where its harness looks for it."""

from __future__ import annotations

import os
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import attrs

from omnidevx.keeping.copying import starts_with, transfer
from omnidevx.keeping.expiry import Deadline, deadline
from omnidevx.keeping.journal import locked
from omnidevx.keeping.manifest import Manifest, Version, key_maker, path_below, successor
from omnidevx.keeping.merged import original_of
from omnidevx.keeping.survey import size_of
from omnidevx.keeping.vault import KeepError, Vault
from omnidevx_core import Catalog, Query, Session
from omnidevx_core.abilities import Indexed, Keepable
from omnidevx_core.errors import UsageError
from omnidevx_core.lines import open_regular
from omnidevx_core.private import append_lines, write_atomically


@attrs.frozen(slots=False)
class Restored:
    session: Session | None
    """The session as its harness now has it, ready for `plan_resume`."""
    written: tuple[str, ...]
    differing: tuple[str, ...]
    """Files that were already there with other content, and were left alone."""
    deadline: Deadline | None = None
    """A harness that dates a session by its content may be about to delete it again."""


class _File(NamedTuple):
    source: str
    target: str
    size: int
    checksum: int


def restore(
    vault: Vault,
    catalog: Catalog,
    session: Session,
    *,
    version: int | None = None,
    to: Path | None = None,
    on_wait: Callable[[], None] | None = None,
) -> Restored:
    """Write the files that a session lacks, with fresh mtimes for a cleanup that goes by those.

    *version* counts from 1, the oldest. With *to*, that folder stands in for the harness's root.
    """
    name = session.reference
    found = next((original_of(r) for r in catalog.readers if r.name == session.harness), None)
    reader = found if isinstance(found, Keepable) and to is None else None
    with locked(vault, on_wait):
        manifest = Manifest(vault.shelf(session.harness))
        if session.id not in manifest.sessions:
            raise KeepError(f"{name} is not kept; `omnidevx keep --list` lists what is")
        versions = {member: manifest.latest(member) for member in manifest.family([session.id])}
        versions[session.id] = _version(manifest.versions(session.id), version, name)
        roots = _roots(versions, reader, to)
        missing, differing = _compare(manifest, versions, roots, reader)
        clashes = [path for path, member in differing.items() if member == session.id]
        if clashes and (reader is None or session.id in reader.ids()):
            raise KeepError(
                f"cannot restore {name}: {clashes[0]} exists and differs from the copy; "
                "move it away, or restore into another folder with --to DIR"
            )
        sizes = {_path(key, roots): file[0] for key, file in versions[session.id]["files"].items()}
        if not missing and any(size_of(path) != size for path, size in sizes.items()):
            raise KeepError(f"nothing to restore: {name} is still there, and has moved on since")
        _write_all(missing)
        _mention_in_index(manifest, list(versions), roots, reader)
    restored = reader.get(session.id, Query(archived=True)) if reader and reader.ids() else None
    due = deadline(reader, session.id) if reader else None
    return Restored(restored, tuple(file.target for file in missing), tuple(differing), due)


def _version(versions: list[Version], number: int | None, name: str) -> Version:
    if number is not None and not 1 <= number <= len(versions):
        raise UsageError(f"{name} has no version {number}; see `omnidevx keep --list {name}`")
    return versions[-1 if number is None else number - 1]


def _roots(
    versions: Mapping[str, Version], reader: Keepable | None, to: Path | None
) -> Mapping[str, Path]:
    labels = {key.partition("/")[0] for version in versions.values() for key in version["files"]}
    if to is not None:
        return {label: to if len(labels) == 1 else Path(path_below(to, label)) for label in labels}
    if reader is None or not labels <= reader.roots.keys():
        raise KeepError("no installed reader says where its files go; name a folder with --to DIR")
    return reader.roots


def _path(key: str, roots: Mapping[str, Path]) -> str:
    label, _, relative = key.partition("/")
    return path_below(roots[label], relative)


def _compare(
    manifest: Manifest,
    versions: Mapping[str, Version],
    roots: Mapping[str, Path],
    reader: Keepable | None,
) -> tuple[list[_File], dict[str, str]]:
    """Return the files to write, and each path that holds something else, with its session."""
    present, key_of = reader.ids() if reader else (), key_maker(roots)
    missing: dict[str, _File] = {}
    differing: dict[str, str] = {}
    for member, version in versions.items():
        paths = reader.files(member) if reader and member in present else ()
        elsewhere = set(map(key_of, paths)).difference(version["files"])
        for key, (size, checksum, place) in version["files"].items():
            target = _path(key, roots)
            # A second copy of a file that has moved would be a second, older session.
            if not os.path.lexists(target) and (heir := successor(key, elsewhere)):
                target = _path(heir, roots)
            if not os.path.lexists(target):
                source = path_below(manifest.shelf.folder, place)
                missing[target] = _File(source, target, size, checksum)
            elif not starts_with(target, size, checksum):
                differing.setdefault(target, member)
    # The transcript comes last, so that the session appears only once it is complete.
    return list(missing.values())[::-1], differing


def _write_all(files: list[_File]) -> None:
    for file in files:
        if not starts_with(file.source, file.size, file.checksum):
            raise KeepError(
                f"the kept copy {file.source} is damaged or missing, so nothing was restored; "
                "bring it back from a backup, or copy what is left of it by hand"
            )
    written = []
    try:
        for file in files:
            target = Path(file.target)
            with (
                open_regular(file.source) as source,
                write_atomically(target, replace=False) as new,
            ):
                transfer(source, file.size, new)
            written.append(target)
            if not starts_with(file.target, file.size, file.checksum):
                raise KeepError(f"{target} did not read back as it was written; check that disk")
    except BaseException:
        for target in written:
            with suppress(OSError):
                target.unlink()
        raise


def _mention_in_index(
    manifest: Manifest, members: list[str], roots: Mapping[str, Path], reader: Keepable | None
) -> None:
    """Give the harness's index its line about each session that it no longer mentions."""
    known = reader.index_lines() if isinstance(reader, Indexed) else ()
    lines = [manifest.sessions[member].get("line") for member in members if member not in known]
    if manifest.index is None or not any(lines) or manifest.index.partition("/")[0] not in roots:
        return
    text = "".join(f"{line}\n" for line in lines if line)
    append_lines(Path(_path(manifest.index, roots)), text.encode())
