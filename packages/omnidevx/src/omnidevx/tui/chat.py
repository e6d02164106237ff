"""The chat: a conversation in the store, beside the list of the others."""

from __future__ import annotations

import asyncio
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, aclosing, suppress
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, Vertical

from omnidevx.tui import chat_edits, chat_lines
from omnidevx.tui.base import BaseApp
from omnidevx.tui.blocks import Look
from omnidevx.tui.chat_keys import EVERYWHERE, Composer, Messages, Sessions
from omnidevx.tui.jobs import Job
from omnidevx.tui.replying import Exchange
from omnidevx.tui.transcript import Transcript
from omnidevx.tui.widgets import Lines
from omnidevx.tui.window import Window, windows
from omnidevx_core import Message, OmnidevxError
from omnidevx_core.errors import UsageError
from omnidevx_core.folders import current_directory
from omnidevx_core.text import printable
from omnidevx_store import ChatOptions, Engine, NoSessionError, Started, StoredSession

_PAGE = 200
_WATCH_EVERY_SECONDS = 1
_PAINT_EVERY_SECONDS = 0.05


def run_chat(
    engine: Engine,
    session_id: str | None = None,
    provider: str | None = None,
    model: str | None = None,
    effort: str | None = None,
    environ: Mapping[str, str] | None = None,
) -> None:
    """Open a session, or a new one that its first prompt creates, until the person quits."""
    with ExitStack() as closing:
        if session_id is not None:
            engine.get_session(session_id)
        elif not engine.record:
            # The model needs the earlier turns, so they are kept where they leave no trace.
            engine = closing.enter_context(Engine(":memory:", environ=environ))
        chat = Chat(engine, session_id, ChatOptions(provider=provider, model=model, effort=effort))
        chat.run_on_terminal()
    if chat.return_code:
        raise OmnidevxError("the chat stopped on the error above; what was recorded is kept")


class Chat(BaseApp[None]):
    TITLE = "omnidevx chat"
    AUTO_FOCUS = "Composer, Input, OptionList, VerticalScroll"
    BINDINGS: ClassVar[list[BindingType]] = EVERYWHERE
    CSS = """
    Sessions { width: 38; height: 1fr; border-right: solid $foreground 20%; }
    Sessions:focus { border-right: solid $primary; }
    .narrow Sessions { display: none; }
    .narrow.choosing Sessions { display: block; }
    #heading { height: 2; }
    Composer, Composer:focus { height: auto; max-height: 10; background: $background; }
    Composer { border: round $foreground 20%; scrollbar-size-vertical: 1; }
    Composer:focus { border: round $primary; }
    """

    def __init__(
        self, engine: Engine, session_id: str | None = None, options: ChatOptions | None = None
    ) -> None:
        super().__init__()
        self.engine, self.session_id = engine, session_id
        self.session: StoredSession | None = None
        """The open session as it was last seen."""
        self.sessions = Sessions(self._draw_session)
        self.sessions.lines_each = 2
        self.sessions.when_empty = "No sessions yet."
        self.heading = Lines(self._draw_heading, "heading")
        self.messages = Messages(Look(reasoning=True))
        self.composer = Composer(placeholder="Say something", highlight_cursor_line=False)
        self._for_new_sessions = self._asked = options or ChatOptions()
        self._listed = _PAGE
        self._exchange: Exchange | None = None
        self._reply: asyncio.Task[None] | None = None

    def compose(self) -> ComposeResult:
        yield Horizontal(self.sessions, Vertical(self.heading, self.messages, self.composer))
        yield self.hint_line

    def on_mount(self) -> None:
        self._show_session()
        self.set_interval(_WATCH_EVERY_SECONDS, self._watch)

    async def on_unmount(self) -> None:
        # A reply that is cancelled is recorded as far as it got, and frees its session.
        if self._reply:
            self._reply.cancel()
            await asyncio.wait([self._reply])

    def key_hints(self) -> Sequence[tuple[str, str]]:
        if self._exchange:
            return [("Esc", "stop the reply"), ("PgUp PgDn", "scroll")]
        if self.messages.has_focus:
            edits = [("f", "fork"), ("r", "revert"), ("e", "edit"), ("u", "restore")]
            return [("Esc", "prompt"), ("j k", "message"), *edits, ("y", "copy")]
        if self.sessions.has_focus:
            return [("Enter", "open"), ("r", "rename"), ("d", "delete"), ("Esc", "prompt")]
        moves = [("Tab", "messages"), ("^L", "sessions"), ("^N", "new"), ("^Q", "quit")]
        return [("Enter", "send"), *moves, ("^J", "new line"), ("^T", "model"), ("F2", "rename")]

    def key_sections(self) -> Mapping[str, Sequence[BindingType]]:
        return {
            "Anywhere": [*EVERYWHERE, *BaseApp.BINDINGS],
            "At the prompt": Composer.BINDINGS,
            "In the messages": [*Messages.BINDINGS, *Transcript.BINDINGS],
            "In the sessions": Sessions.BINDINGS,
        }

    def switch_to(self, session_id: str | None) -> None:
        self.session_id, self.session = session_id, None
        self.ask_for(self._for_new_sessions if session_id is None else {})
        self._show_session()

    def _show_session(self) -> None:
        self.messages.say("")
        self.messages.open(partial(_windows, self.engine, self.session_id))
        self.look_again()

    def ask_for(self, options: ChatOptions) -> None:
        """Use these from the next prompt on, after which the session remembers them."""
        self._asked = options
        self.heading.refresh()

    def settings(self) -> tuple[str | None, str | None, str | None]:
        asked, session = self._asked, self.session
        provider, model, effort = asked.get("provider"), asked.get("model"), asked.get("effort")
        if session is None:
            return provider, model, effort
        usual = session.model if provider in (None, session.provider) else None
        return provider or session.provider, model or usual, effort or session.effort

    def _watch(self) -> None:
        if "sessions" not in self.jobs and len(self.screen_stack) == 1:
            self.look_again()

    def look_again(self) -> None:
        """Catch up with the store, which other programs write to as well."""
        session_id, size = self.session_id, self._listed

        def work(job: Job) -> None:
            try:
                sessions, session = self.engine.list_sessions(size=size)[0], None
                with suppress(NoSessionError):
                    session = self.engine.get_session(session_id) if session_id else None
            except OmnidevxError as error:
                job.deliver(self.tell, str(error))
            else:
                job.deliver(self._learn, sessions, session)

        self.jobs.start("sessions", work)

    def _learn(self, sessions: list[StoredSession], session: StoredSession | None) -> None:
        current = self.sessions.current if self.sessions.has_focus else session
        ids = [listed.id for listed in sessions]
        cursor = ids.index(current.id) if current and current.id in ids else self.sessions.cursor
        self.sessions.show(sessions, cursor)
        changed, self.session = session != self.session, session
        self.heading.refresh()
        if self._exchange:
            return
        if self.session_id and session is None:
            self.switch_to(None)
            self.tell("That session has been deleted.")
        elif changed:
            self.messages.reload()

    def action_send(self) -> None:
        prompt = self.composer.text
        if not prompt.strip() or self._is_replying():
            return
        if self.session_id is None and not self.engine.record:
            return self.complain(UsageError("--no-record starts no session; open one with Ctrl+L"))
        self.composer.clear()
        self.messages.action_end()
        self._exchange = Exchange(prompt, self.session.message_count + 1 if self.session else 1)
        self._reply = asyncio.create_task(self._converse(prompt, self._exchange))
        self._paint_reply()
        self.hint_line.refresh()

    async def _converse(self, prompt: str, exchange: Exchange) -> None:
        painting = self.set_interval(_PAINT_EVERY_SECONDS, self._paint_reply)
        try:
            options: ChatOptions = {**self._asked, "session_id": self.session_id}
            options["project_dir"] = current_directory()
            async with aclosing(self.engine.astream_chat(prompt, **options)) as events:
                async for event in events:
                    exchange.take(event)
                    if isinstance(event, Started):
                        self.session_id, self._asked = event.session_id, {}
                        self.look_again()
            self.tell(exchange.ending)
        except Exception as error:
            self.complain(error)
            if not exchange.recorded:
                self.give_back(prompt)
        finally:
            painting.stop()
            self._exchange = None
            if self.is_running:
                self.messages.reload(partial(_windows, self.engine, self.session_id))
                self.look_again()
                self.hint_line.refresh()

    def _paint_reply(self) -> None:
        if (exchange := self._exchange) and exchange.changed:
            exchange.changed = False
            self.messages.show_tail(exchange.seq, exchange.messages())

    def give_back(self, prompt: str) -> None:
        """Put a prompt in the box, without losing what has been typed there since."""
        self.composer.text = "\n".join(filter(None, [printable(prompt), self.composer.text]))
        self.composer.move_cursor(self.composer.document.end)

    def _is_replying(self) -> bool:
        if self._exchange:
            self.tell("A reply is arriving. Esc stops it.")
        return self._exchange is not None

    def _draw_heading(self, width: int) -> list[Text]:
        recorded = self.engine.location != ":memory:"
        return [chat_lines.heading(self.session, self.settings(), width, recorded=recorded)]

    def _draw_session(self, session: StoredSession, line: int, width: int) -> Text:
        if line:
            return chat_lines.size_and_age(session, width)
        return chat_lines.title(session, width, is_open=session.id == self.session_id)

    def on_descendant_focus(self) -> None:
        self.screen_stack[0].set_class(self.sessions.has_focus, "choosing")
        self.hint_line.refresh()

    def on_rows_moved(self) -> None:
        if self.sessions.cursor > self._listed - _PAGE // 2:
            self._listed += _PAGE
            self.look_again()

    def on_rows_chosen(self) -> None:
        self.action_open()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "pane" or len(self.screen_stack) == 1

    def action_pane(self, step: int) -> None:
        panes = [self.composer, self.messages, self.sessions]
        index = next((n for n, pane in enumerate(panes) if pane is self.focused), 0)
        self.set_focus(panes[(index + step) % len(panes)])

    def action_sessions(self) -> None:
        self.set_focus(self.sessions)

    def action_escape(self) -> None:
        if self._exchange and self._reply:
            self._exchange.stop(self._reply)
        else:
            self.set_focus(self.composer)

    def action_interrupt(self) -> None:
        if self._exchange:
            self.action_escape()
        else:
            super().action_interrupt()

    def action_scroll_messages(self, pages: int) -> None:
        self.messages.action_pages(pages)

    def action_new(self) -> None:
        if not self._is_replying():
            self.switch_to(None)
            self.set_focus(self.composer)

    def action_open(self) -> None:
        if (session := self.sessions.current) and not self._is_replying():
            self.switch_to(session.id)
            self.set_focus(self.composer)

    def action_rename(self) -> None:
        if session := self.sessions.current if self.sessions.has_focus else self.session:
            self.begin(chat_edits.rename(self, session))

    def action_delete(self) -> None:
        if (session := self.sessions.current) and not self._is_replying():
            self.begin(chat_edits.delete(self, session))

    def action_model(self) -> None:
        if not self._is_replying():
            self.begin(chat_edits.choose_model(self))

    def _settled_message(self) -> Message | None:
        message = None if self._is_replying() else self.messages.message
        return message if message and message.id else None

    def action_fork(self) -> None:
        if message := self._settled_message():
            self.begin(chat_edits.fork(self, message))

    def action_revert(self) -> None:
        if message := self._settled_message():
            self.begin(chat_edits.revert(self, message))

    def action_edit(self) -> None:
        if (message := self._settled_message()) and message.role == "user":
            self.begin(chat_edits.edit(self, message))
        elif message:
            self.tell("Only a prompt of yours can be edited.")

    def action_restore(self) -> None:
        if self.session_id and not self._is_replying():
            self.begin(chat_edits.restore(self, self.session_id))


def _windows(
    engine: Engine, session_id: str | None, terms: Sequence[str], focus: int | None, job: Job
) -> Iterator[Window]:
    return windows(_history(engine, session_id), terms, focus, job.checkpoint)


def _history(engine: Engine, session_id: str | None) -> Iterator[Message]:
    start = 1
    while session_id and (page := engine.session_messages(session_id, start=start, limit=_PAGE)):
        yield from page
        start += len(page)
