"""What the providers share: the request, the reply as it arrives, and the meaning of failures."""

from __future__ import annotations

import json
import os
import re
import ssl
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING, Any, ClassVar

import attrs

from omnidevx_core import Message, ToolCall
from omnidevx_core.text import excerpt
from omnidevx_store._events import ChatEvent, Finish, ReasoningDelta, TextDelta
from omnidevx_store._rows import MESSAGE_LIMIT, json_text, well_formed
from omnidevx_store._values import Usage
from omnidevx_store.errors import ContextTooLongError, ProviderError

if TYPE_CHECKING:
    from omnidevx_store._tools import Tool

_TOO_LONG = re.compile(
    r"context[ _](length|window|size|limit)|prompt is too long|request_too_large"
    r"|maximum (model|prompt) length|input token count.*exceeds",
    re.IGNORECASE,
)
_UNPAID = re.compile(r"insufficient_quota|credit.balance|billing_|spend_limit_exceeded")
_DETAIL_LENGTH = 400
_SHORTEST_SECRET = 8


@attrs.frozen
class Endpoint:
    url: str = attrs.field(repr=False)
    host: str
    url_variable: str
    key: str = attrs.field(repr=False)
    key_variable: str


@attrs.define
class PartialCall:
    id: str = ""
    name: str = ""
    arguments: list[str] = attrs.Factory(list)


class Draft:
    """One reply, as its pieces arrive."""

    def __init__(self, emit: Callable[[ChatEvent], None]) -> None:
        self.usage = Usage()
        self.finish: Finish | None = None
        """None until the server has said that the reply is complete."""
        self.model: str | None = None
        """The model that a server says it used, where that may not be the one asked for."""
        self.native: list[dict[str, Any]] = []
        """The reply in the provider's own form, whose signed reasoning the next step sends back."""
        self._emit = emit
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._calls: dict[Hashable, PartialCall] = {}
        self._size = 0
        self._has_refusal = False

    def add_text(self, text: str | None) -> None:
        if text:
            self._emit(TextDelta(self._add(self._text, text)))

    def add_refusal(self, text: str | None) -> None:
        """OpenAI sends a refusal in place of text, and then ends the reply like any other."""
        self._has_refusal |= bool(text)
        self.add_text(text)

    def end(self, finish: Finish | None) -> None:
        self.finish = "refusal" if finish == "stop" and self._has_refusal else finish

    def add_reasoning(self, text: str | None) -> None:
        if text:
            self._emit(ReasoningDelta(self._add(self._reasoning, text)))

    def add_call(
        self,
        place: Hashable,
        call_id: str | None = None,
        name: str | None = None,
        arguments: str | None = None,
    ) -> None:
        """Begin or extend the call at *place* in the reply."""
        call = self._calls.setdefault(place, PartialCall(f"call_{os.urandom(8).hex()}"))
        call.id = well_formed(call_id or call.id)
        call.name = well_formed(name or call.name)
        self._add(call.arguments, arguments or "")

    def message(self) -> Message:
        """Return the reply. If it was cut short its calls may be incomplete, and are dropped."""
        calls = self._calls.values() if self.finish == "stop" else ()
        return Message(
            role="assistant",
            content="".join(self._text),
            reasoning="".join(self._reasoning) or None,
            tool_calls=tuple(ToolCall(c.id, c.name, _parsed("".join(c.arguments))) for c in calls),
        )

    def interrupted(self) -> Message | None:
        """Return the text so far, marked as unfinished, if there is any."""
        if not self._text:
            return None
        return attrs.evolve(self.message(), tool_calls=(), is_error=True)

    def _add(self, pieces: list[str], text: str) -> str:
        self._size += len(text)
        if self._size > MESSAGE_LIMIT // 2:
            raise ProviderError("the model's reply does not end; set max_tokens and ask again")
        pieces.append(well_formed(text))
        return pieces[-1]


@attrs.frozen(kw_only=True)
class Request:
    model: str
    effort: str | None
    system: str
    history: Sequence[Message]
    tools: Sequence[Tool]
    max_tokens: int | None
    steps: list[tuple[Draft, list[Message]]] = attrs.Factory(list)
    """This chat's replies so far, each with its tools' results."""


class Provider(ABC):
    """A client of one API. Its SDK retries 408, 409, 429 and 5xx twice, before any text arrives."""

    sdk_error: ClassVar[type[Exception]]
    connection_error: ClassVar[type[Exception]]
    disputed: ClassVar[str | None] = None
    """A word that some models demand or refuse. After a 400 that names it, try the other way."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._endpoint = endpoint
        self._demanded: str | None = None

    async def reply(self, request: Request, draft: Draft) -> None:
        """Stream one whole reply into *draft*, or raise `ProviderError`."""
        import httpx2

        host = self._endpoint.host
        try:
            await self._stream_as_demanded(request, draft)
        except (self.connection_error, httpx2.HTTPError) as error:
            raise ProviderError(
                f"the connection to {host} failed ({self._detail(error.__cause__ or error)});"
                f" check the network and {self._endpoint.url_variable}, then ask again"
            ) from error
        except self.sdk_error as error:
            body = getattr(error, "body", None) or str(error)
            raise self._refusal(request, body, getattr(error, "status_code", None)) from error
        except (ValueError, TypeError, AttributeError, LookupError) as error:
            # The SDKs pass on whatever a server sends, without checking its shape.
            raise ProviderError(
                f"{host} sent a reply that cannot be read ({self._detail(error)});"
                f" check {self._endpoint.url_variable}"
            ) from error
        if draft.finish is None:
            # Neither SDK objects to a stream that closes cleanly halfway through.
            raise ProviderError(f"the reply from {host} stopped before its end; ask again")

    @abstractmethod
    async def aclose(self) -> None: ...

    @abstractmethod
    async def _stream(self, request: Request, draft: Draft) -> None: ...

    async def _stream_as_demanded(self, request: Request, draft: Draft) -> None:
        try:
            await self._stream(request, draft)
        except self.sdk_error as error:
            word, status = self.disputed, getattr(error, "status_code", None)
            if self._demanded or status != 400 or not word or word not in str(error):
                raise
            self._demanded = word
            await self._stream(request, draft)

    def _refusal(self, request: Request, body: object, status: int | None = None) -> ProviderError:
        detail = self._detail(_message_in(body))
        whole = str(body)[:10_000]
        if status == 413 or (status != 429 and _TOO_LONG.search(whole)):
            return ContextTooLongError(detail, status)
        if status == 402 or _UNPAID.search(whole):
            advice = "check the account's credit and spending limits"
        elif status in range(300, 400):
            advice = f"set {self._endpoint.url_variable} to the address that it redirects to"
        elif status in (401, 403):
            advice = f"check {self._endpoint.key_variable}"
        elif status == 404:
            advice = f"check the model's name ({request.model}) and {self._endpoint.url_variable}"
        elif status in (400, 422):
            advice = "try another model or effort"
        else:
            advice = "ask again later"
        # An error in the middle of a stream comes with the stream's own status.
        status = status if status and status >= 300 else None
        heading = f"answered {status}" if status else "failed"
        return ProviderError(f"{self._endpoint.host} {heading}: {detail}; {advice}", status)

    def _detail(self, reason: object) -> str:
        text, key = str(reason) or type(reason).__name__, self._endpoint.key
        if len(key) >= _SHORTEST_SECRET:
            text = text.replace(key, "…")
        return excerpt(text, _DETAIL_LENGTH).rstrip(".")


@cache
def tls_context() -> ssl.SSLContext:
    """Every client shares this, because loading the certificates takes tens of milliseconds."""
    import httpx2

    return httpx2.create_ssl_context()


def usage_including_cache(total_input: int | None, output: int | None, details: object) -> Usage:
    """Read OpenAI's counts, whose input includes the cached tokens that *details* lists."""
    read = int(getattr(details, "cached_tokens", 0) or 0)
    written = int(getattr(details, "cache_write_tokens", 0) or 0)
    return Usage(max(int(total_input or 0) - read - written, 0), int(output or 0), read, written)


def arguments_text(call: ToolCall) -> str:
    """Spell a call's arguments as a JSON object, even if the model did not."""
    return json.dumps(arguments_object(call), ensure_ascii=False)


def arguments_object(call: ToolCall) -> Mapping[str, Any]:
    return {"input": call.arguments} if isinstance(call.arguments, str) else call.arguments


def _parsed(arguments: str) -> Mapping[str, Any] | str:
    try:
        value = json.loads(arguments.strip() or "{}")
        # The round trip turns down what the store would, and mends lone surrogates.
        value = json.loads(json_text(value))
    except (ValueError, RecursionError):
        return arguments
    return value if isinstance(value, dict) else arguments


def _message_in(body: object) -> object:
    if isinstance(body, list) and body:  # As Gemini sends it.
        body = body[0]
    while isinstance(body, Mapping) and (inner := body.get("error") or body.get("message")):
        body = inner
    return body
