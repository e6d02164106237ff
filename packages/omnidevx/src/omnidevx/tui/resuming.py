"""From a row to a running agent: the guards, the ways out of a refusal, forks and restores."""

from __future__ import annotations

import os
from asyncio import to_thread
from collections.abc import Awaitable, Callable
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from omnidevx.display import short_path
from omnidevx.resuming.guards import Launch, ResumeRefusedError, plan_resume
from omnidevx.resuming.quoting import shell_command
from omnidevx.tui.dialogs import Ask, Choice
from omnidevx.tui.finding import Entry, Key, key_of
from omnidevx.tui.sources import look_again
from omnidevx_core import Message, OmnidevxError, Session
from omnidevx_core.folders import absolute_path

if TYPE_CHECKING:
    from omnidevx.tui.picker import Picker

Step = Callable[[], Awaitable[None]]


class Resumer:
    """One attempt to resume one session, which lasts through however many questions it takes."""

    def __init__(self, picker: Picker, key: Key) -> None:
        self._picker, self._context, self._key = picker, picker.context, key
        self._copying = False
        self._force = False
        self._directory: str | None = None

    async def copy_command(self) -> None:
        self._copying = True
        await self.resume()

    async def resume(self) -> None:
        # The row may be minutes old, and so may the answer to the last question.
        session = await self._as_it_is_now()
        try:
            launch = plan_resume(session, force=self._force, directory=self._directory)
        except ResumeRefusedError as refusal:
            # Here the choices stand in for the flags.
            words = f"{session.title}\n\n{refusal.statement}"
            return await self._ask("Not resumed", words, self._ways_out(session))
        self._finish(launch)

    def _finish(self, launch: Launch) -> None:
        if self._copying:
            command = shell_command(launch)
            self._picker.copy(command, f"Copied: {command}")
        else:
            self._picker.exit(launch)

    async def _as_it_is_now(self) -> Session:
        content = self._picker.where.content
        session = await to_thread(look_again, self._context.catalog(), self._key, content=content)
        if session is None:
            self._picker.learn([], [self._key])
            raise OmnidevxError(f"{':'.join(self._key)} has been deleted, or can no longer be read")
        self._picker.learn([Entry.of(session, self._context.home)])
        return session

    async def _ask(self, heading: str, words: str, steps: dict[str, Step | None]) -> None:
        if step := await self._picker.push_screen_wait(Choice(heading, words, steps)):
            await step()

    def _ways_out(self, session: Session) -> dict[str, Step | None]:
        """Ask the guards themselves which of their overrides would help."""
        ways: dict[str, Step | None] = {"Back to the list": None}
        anywhere = Path(os.__file__).anchor
        if session.kept:
            ways["Restore it, and go on"] = partial(self._restore, session)
        elif _passes(session, self._force, anywhere):
            for place in _places_near(session.cwd):
                ways[f"Resume in {short_path(place, self._context.home)}"] = partial(
                    self._in, place
                )
            ways["Resume in another directory…"] = partial(self._ask_directory, session)
        elif _passes(session, True, anywhere):
            ways["Fork it, and go on in the copy…"] = partial(self.fork, None)
            running = session.state == "running"
            ways["Join it anyway" if running else "Try it anyway"] = self._by_force
        else:
            ways["Carry it to another agent…"] = partial(self.fork, None)
        return ways

    async def _restore(self, session: Session) -> None:
        from omnidevx.keeping.restore import restore
        from omnidevx.keeping.vault import Vault

        context = self._context
        self._picker.tell("Restoring…")
        vault = Vault.of(context.home, context.environ)
        restored = await to_thread(restore, vault, context.catalog(), session)
        self._picker.tell("")
        left_alone = ["These differ from the copy, and were left alone:", *restored.differing]
        notes = [
            "\n".join(left_alone) if restored.differing else None,
            restored.deadline.warning(context.now()) if restored.deadline else None,
        ]
        if not (words := "\n\n".join(filter(None, notes))):
            return await self.resume()
        await self._ask("Restored", words, {"Go on": self.resume, "Back to the list": None})

    async def _by_force(self) -> None:
        self._force = True
        await self.resume()

    async def _in(self, directory: str) -> None:
        self._directory = directory
        await self.resume()

    async def _ask_directory(self, session: Session) -> None:
        question = Ask("Directory", "Where should it be resumed?", self._directory or "")
        if typed := (await self._picker.push_screen_wait(question) or "").strip():
            await self._in(str(absolute_path(typed, self._context.home)))

    async def fork(self, message: Message | None) -> None:
        """Fork at *message*, or else whole."""
        from omnidevx.forking import default_writers

        context, session = self._context, await self._as_it_is_now()
        writers = await to_thread(default_writers, context.home, context.environ, context.plugins)
        if not writers:
            raise OmnidevxError("no installed plugin can write a session")
        targets: dict[str, Step | None] = {}
        for name in sorted((writer.name for writer in writers), key=session.harness.__ne__):
            label = f"Fork within {name}" if name == session.harness else f"Carry to {name}"
            targets[label] = partial(self._fork_to, session, message.seq if message else None, name)
        extent = "the whole conversation"
        if message:
            extent = f"messages 1 to {message.seq}" if message.seq > 1 else "the first message"
        words = f"{session.title}\n\nA new session gets {extent}. This one is not changed."
        await self._ask("Fork", words, targets)

    async def _fork_to(self, session: Session, at: int | None, harness: str) -> None:
        from omnidevx.forking import default_writers, fork

        context = self._context
        self._picker.tell("Forking…")
        writers = default_writers(context.home, context.environ, context.plugins)
        # With --no-content the row has no title, and the fork should still be named after it.
        source = await to_thread(look_again, context.catalog(), self._key, content=True) or session
        made = await to_thread(fork, context.catalog(), writers, source, at=at, to=harness)
        self._picker.tell("")
        copy = Resumer(self._picker, key_of(made.session))
        await copy._as_it_is_now()
        self._picker.choose(key_of(made.session))
        notes = "".join(f"\n• {note}" for note in made.notes)
        words = f"{harness}:{made.session.id} ends at message {made.at}.{notes}"
        steps = {"Resume it": copy.resume, "Copy its command": copy.copy_command}
        await self._ask("Forked", words, {**steps, "Stay in the picker": None})


def _passes(session: Session, force: bool, directory: str) -> bool:
    try:
        plan_resume(session, force=force, directory=directory)
    except ResumeRefusedError:
        return False
    return True


def _places_near(lost: str | None) -> list[str]:
    """Return the nearest directory that is left above a lost one, and the current one."""
    above = [str(path) for path in Path(lost or "").parents if path.is_absolute()]
    places = list(filter(os.path.isdir, above[:-1]))[:1]
    with suppress(OSError):
        places.append(os.getcwd())
    return places
