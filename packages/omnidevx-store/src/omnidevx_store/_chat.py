"""One chat: record the input, then ask the model and run its tools until it answers."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncGenerator, Callable, Generator, Mapping
from contextlib import aclosing, closing, suppress
from functools import partial

from omnidevx_core import Message, OmnidevxError
from omnidevx_core.errors import UsageError
from omnidevx_store import _lease
from omnidevx_store._database import Database
from omnidevx_store._events import ChatEvent, Recorded, Reply, Started, ToolStarted
from omnidevx_store._providers import Choice, choose, connect
from omnidevx_store._providers.base import Draft, Provider, Request
from omnidevx_store._recorder import Recorder
from omnidevx_store._replay import replay, unanswered
from omnidevx_store._rows import well_formed
from omnidevx_store._threads import abandonable, iterate, iterate_async, to_completion
from omnidevx_store._tools import Toolbox
from omnidevx_store._values import ChatOptions, Usage, user_message
from omnidevx_store.errors import ChatError, ProviderError, StepLimitError

DEFAULT_MAX_STEPS = 20

Emit = Callable[[ChatEvent], None]


class Chat:
    """`run` is the only implementation. The other public methods adapt it to their callers."""

    _choice: Choice
    _toolbox: Toolbox

    def __init__(
        self,
        database: Database,
        environ: Mapping[str, str],
        record: bool,
        input: str,
        options: ChatOptions,
    ) -> None:
        _check(input, options)
        session_id = options.get("session_id")
        records = options.get("record", record) or session_id is not None
        self._recorder = Recorder(database, session_id) if records else None
        self._session_id = self._recorder.session_id if self._recorder else None
        self._environ = environ
        self._prompt = user_message(well_formed(input))
        self._options = options
        self._added: list[Message] = []
        self._usage = Usage()

    def wait(self) -> Reply:
        with closing(self.events()) as events:
            (reply,) = (event for event in events if isinstance(event, Reply))
        return reply

    def events(self) -> Generator[ChatEvent, None, None]:
        return iterate(self.run)

    def async_events(self) -> AsyncGenerator[ChatEvent, None]:
        return iterate_async(self.run)

    async def run(self, emit: Emit) -> Reply:
        renewals = asyncio.create_task(self._keep_lease())
        try:
            # One uninterrupted step, so that even a prompt cancelled at once is kept.
            provider, request = await to_completion(self._begin)
            async with aclosing(provider):
                emit(Started(self._session_id, self._added[0], *self._choice[:2]))
                reply = await self._converse(provider, request, emit)
        except ChatError as error:
            error.session_id = self._session_id
            raise
        finally:
            renewals.cancel()
            if self._recorder:
                await to_completion(self._recorder.release)
        emit(reply)
        return reply

    def _begin(self) -> tuple[Provider, Request]:
        """Do everything that can be refused, then record the prompt. Imports here take a second."""
        options, recorder = self._options, self._recorder
        self._choice = choose(options, recorder.session() if recorder else None, self._environ)
        provider = connect(self._choice.provider, self._environ)
        self._toolbox = Toolbox(options.get("tools") or ())
        history = [self._prompt]
        if recorder:
            recorder.begin(self._prompt, self._choice, options.get("project_dir"))
            history = recorder.history()
        self._added.append(history[-1])
        instructions, turns = replay(history)
        return provider, Request(
            model=self._choice.model,
            effort=self._choice.effort,
            system="\n\n".join(
                filter(None, [instructions, well_formed(options.get("system") or "")])
            ),
            history=turns,
            tools=self._toolbox.tools,
            max_tokens=options.get("max_tokens"),
        )

    async def _converse(self, provider: Provider, request: Request, emit: Emit) -> Reply:
        max_steps = self._options.get("max_steps", DEFAULT_MAX_STEPS)
        for _ in range(max_steps):
            draft = Draft(emit)
            answer, results = await self._step(provider, request, draft, emit)
            if not answer.tool_calls:
                return Reply(
                    answer.content,
                    answer.reasoning,
                    self._session_id,
                    tuple(self._added),
                    self._usage,
                    draft.finish or "stop",
                    *self._choice[:2],
                )
            request.steps.append((draft, results))
        raise StepLimitError(max_steps)

    async def _step(
        self, provider: Provider, request: Request, draft: Draft, emit: Emit
    ) -> tuple[Message, list[Message]]:
        """Get one reply and run its tools. They are recorded together, so no call is left open."""
        answer: Message | None = None
        results: list[Message] = []
        try:
            await provider.reply(request, draft)
            if self._choice.is_default_model and draft.model:
                self._choice = self._choice._replace(model=draft.model)
            answer = draft.message()
            for call in answer.tool_calls:
                emit(ToolStarted(call))
                results.append(await self._toolbox.run(call))
        except asyncio.CancelledError:
            answer = answer or draft.interrupted()
            if answer:
                results += map(unanswered, answer.tool_calls[len(results) :])
                with suppress(OmnidevxError):
                    await self._record([answer, *results], draft.usage)
            else:
                await self._count_lost(draft.usage)
            raise
        except ProviderError:
            await self._count_lost(draft.usage)
            raise
        for message in await self._record([answer, *results], draft.usage):
            emit(Recorded(message))
        return answer, results

    async def _record(self, messages: list[Message], usage: Usage) -> list[Message]:
        if recorder := self._recorder:
            step = messages
            messages = await to_completion(lambda: recorder.record(step, usage, self._choice))
        self._added += messages
        self._usage += usage
        return messages

    async def _count_lost(self, usage: Usage) -> None:
        """What a server reported before its reply was lost has been spent all the same."""
        if self._recorder and usage != Usage():
            with suppress(OmnidevxError):
                await to_completion(partial(self._recorder.count, usage))

    async def _keep_lease(self) -> None:
        while self._recorder:
            await asyncio.sleep(_lease.RENEWAL_SECONDS)
            await abandonable(self._recorder.renew)


def _check(input: str, options: ChatOptions) -> None:
    if unknown := options.keys() - ChatOptions.__annotations__.keys():
        raise TypeError(f"chat() got an unexpected keyword argument {min(unknown)!r}")
    if not isinstance(input, str):
        raise TypeError(f"the input must be a string, not {type(input).__name__}")
    if not input.strip():
        raise UsageError("the prompt is empty; say something to the model")
    max_tokens = options.get("max_tokens")
    if options.get("max_steps", 1) < 1 or (max_tokens is not None and max_tokens < 1):
        raise UsageError("max_steps and max_tokens must each be at least 1")
