"""Forking a session at any message, within its harness or into another."""

from __future__ import annotations

import os
from collections.abc import Iterable, Mapping, Sequence
from itertools import islice
from pathlib import Path

import attrs

from omnidevx.forking.checking import ReadBackError, check_copy, check_hand_off, read_back
from omnidevx.forking.fitting import BYTES_PER_TOKEN, fit
from omnidevx.forking.shaping import shape
from omnidevx.forking.survey import Survey
from omnidevx.forking.tally import Tally
from omnidevx_core import Catalog, OmnidevxError, Session
from omnidevx_core.catalog import blaming
from omnidevx_core.errors import UnknownHarnessError, UnsupportedError, UsageError
from omnidevx_core.folders import current_directory
from omnidevx_core.plugins import Plugins
from omnidevx_core.text import TITLE_LENGTH, excerpt
from omnidevx_core.writing import Draft, NativeForker, Writer

__all__ = ["Fork", "ForkRefusedError", "ReadBackError", "default_writers", "fork"]

LARGEST_UNCUT = 512 << 20
"""A hand-off to a harness with no context to fit, such as the store, is held in memory."""


class ForkRefusedError(OmnidevxError):
    """*session* cannot be forked as asked. Nothing was written."""

    def __init__(self, session: Session, reason: str) -> None:
        self.session = session
        super().__init__(f"cannot fork {session.reference}: {reason}")


@attrs.frozen(slots=False)
class Fork:
    """A new session, as its reader gave it back."""

    session: Session
    at: int
    """The seq of the source's last message in it."""
    notes: tuple[str, ...] = ()
    """What was left out or changed, each as a phrase for the person."""


def default_writers(
    home: Path | None = None,
    environ: Mapping[str, str] | None = None,
    plugins: Plugins | None = None,
) -> list[Writer]:
    """Return every installed writer, for this user unless told otherwise."""
    home, environ = home or Path.home(), os.environ if environ is None else environ
    return (plugins or Plugins()).provide("omnidevx_writers", Writer, home, environ)


def fork(
    catalog: Catalog,
    writers: Iterable[Writer],
    session: Session,
    *,
    at: int | None = None,
    to: str | None = None,
) -> Fork:
    """Write a new session from the messages up to seq *at*, in the harness *to* or in its own."""
    writer = _choose_writer(catalog, list(writers), session, to)
    if at is not None and at < 1:
        raise UsageError("messages count from 1; `omnidevx sessions export ID` numbers them")
    forker = writer if writer.name == session.harness and isinstance(writer, NativeForker) else None
    with blaming(writer.name):
        capacity = None if forker else writer.capacity()
    most_tokens = None if forker or capacity is not None else LARGEST_UNCUT // BYTES_PER_TOKEN
    survey = Survey(catalog.messages(session), at, most_tokens)
    if survey.overflows_at:
        raise ForkRefusedError(
            session,
            f"it passes {LARGEST_UNCUT >> 20} MiB of text at message {survey.overflows_at}; "
            "cut it sooner with --at, or save all of it with `omnidevx sessions export`",
        )
    if at is not None and at > survey.end > 0:
        raise ForkRefusedError(session, f"it has no message {at}; its last is {survey.end}")
    if not survey.has_speech:
        raise ForkRefusedError(session, "there is no prompt or reply to carry")
    with blaming(writer.name):
        if forker:
            made = _fork_natively(catalog, forker, session, survey)
        else:
            made = _hand_off(catalog, writer, capacity, session, survey)
    if at is None or made.at == at:
        return made
    moved = f"cut after message {made.at} rather than {at}, to keep calls with their results"
    return attrs.evolve(made, notes=(moved, *made.notes))


def _choose_writer(
    catalog: Catalog, writers: Sequence[Writer], session: Session, to: str | None
) -> Writer:
    targets = ", ".join(writer.name for writer in writers)
    advice = f"choose one with --to: {targets}" if targets else "no installed plugin can"
    try:
        name = catalog.reader(session.harness if to is None else to).name
    except UnknownHarnessError:
        raise UsageError(f"no harness named {to!r} to write to; {advice}") from None
    for writer in writers:
        if writer.name == name:
            return writer
    raise UnsupportedError(f"{name} sessions can be read but not written; {advice}")


def _fork_natively(
    catalog: Catalog, forker: NativeForker, session: Session, survey: Survey
) -> Fork:
    if session.kept:
        raise ForkRefusedError(
            session,
            f"only a kept copy is left; run `omnidevx restore {session.reference}` "
            "first, or carry it to another agent with --to",
        )
    written = forker.fork(session, survey.end, _title(session, "fork"))
    with read_back(catalog, session.harness, written) as (copy, copied):
        return Fork(copy, check_copy(catalog.messages(session), copied, survey.end))


def _hand_off(
    catalog: Catalog, writer: Writer, capacity: int | None, session: Session, survey: Survey
) -> Fork:
    tally = Tally()
    messages = survey.worth_reading(islice(catalog.messages(session), survey.end), capacity, tally)
    exchanges = shape(messages, writer.keeps_reasoning, tally)
    draft = Draft(
        source=session,
        title=_title(session, f"from {session.harness}"),
        cwd=session.cwd or current_directory() or os.sep,
        messages=fit(exchanges, capacity, tally),
        briefing=_briefing(session, tally),
    )
    with read_back(catalog, writer.name, writer.write(draft)) as (copy, copied):
        check_hand_off(draft.messages, copied, tally)
        return Fork(copy, survey.end, tally.notes())


def _title(session: Session, origin: str) -> str:
    suffix = f" ({origin})"
    return excerpt(session.title.removesuffix(suffix), TITLE_LENGTH - len(suffix)) + suffix


def _briefing(session: Session, tally: Tally) -> str:
    briefing = (
        f"This conversation began in another agent ({session.harness}) and was carried over. "
        "Its earlier tool calls were made with that agent's tools: use your own from now on."
    )
    notes = tally.notes()
    return f"{briefing} The transfer {'; '.join(notes)}." if notes else briefing
