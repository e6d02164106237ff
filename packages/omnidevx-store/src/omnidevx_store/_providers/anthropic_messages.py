"""Anthropic's Messages API."""

from __future__ import annotations

import re
from collections.abc import Iterator
from typing import Any

import anthropic
import attrs

from omnidevx_core import Message
from omnidevx_store._events import Finish
from omnidevx_store._providers.base import (
    Draft,
    Endpoint,
    Provider,
    Request,
    arguments_object,
    tls_context,
)
from omnidevx_store._values import without_none

Block = dict[str, Any]

DEFAULT_MAX_TOKENS = 32_000
"""The API requires a limit, and every model since Claude 4 allows this one."""

_FINISHES: dict[str, Finish | None] = {
    "max_tokens": "length",
    "model_context_window_exceeded": "length",
    "refusal": "refusal",
    "pause_turn": None,
    "schema_enforcement_failed": None,
}
_USAGE_FIELDS = {
    "input_tokens": "input_tokens",
    "output_tokens": "output_tokens",
    "cache_read_tokens": "cache_read_input_tokens",
    "cache_write_tokens": "cache_creation_input_tokens",
}
# Models before 4.6 take a budget of thinking tokens, and later ones take an effort.
_TAKES_BUDGET = re.compile(r"claude-(3|[a-z]+-4-([015]\b|20))")
_BUDGETS = {"low": 2048, "medium": 8192, "high": 16_384, "xhigh": 24_576, "max": 28_672}
_SMALLEST_BUDGET = 1024


class AnthropicMessages(Provider):
    sdk_error = anthropic.AnthropicError
    connection_error = anthropic.APIConnectionError
    disputed = "between_tools"

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        is_token = endpoint.key_variable == "ANTHROPIC_AUTH_TOKEN"
        self._client = anthropic.AsyncAnthropic(
            api_key=None if is_token else endpoint.key,
            auth_token=endpoint.key if is_token else None,
            base_url=endpoint.url,
            # A redirect to another host would take the key with it, in `X-Api-Key`.
            http_client=anthropic.DefaultAsyncHttpxClient(
                verify=tls_context(), follow_redirects=False
            ),
        )
        self._messages = self._client.messages

    async def aclose(self) -> None:
        await self._client.close()

    async def _stream(self, request: Request, draft: Draft) -> None:
        max_tokens = request.max_tokens or DEFAULT_MAX_TOKENS
        thinking = _thinking(request, max_tokens, off=self._demanded or "disabled")
        stream = await self._messages.create(
            model=request.model,
            max_tokens=max_tokens,
            messages=[],
            stream=True,
            extra_body={**_body(request), **thinking},
        )
        blocks: dict[int, Block] = {}
        async with stream:
            async for event in stream:
                _read(event, draft, blocks)
        draft.native = list(_finished(blocks, draft.message()))


def _read(event: Any, draft: Draft, blocks: dict[int, Block]) -> None:
    match event.type:
        case "message_start":
            _count(event.message.usage, draft)
        case "content_block_start":
            block = blocks[event.index] = event.content_block.to_dict(warnings=False)
            draft.add_text(block.get("text"))
            if block["type"] == "tool_use":
                draft.add_call(event.index, block["id"], block["name"])
        case "content_block_delta" if event.delta.type == "input_json_delta":
            draft.add_call(event.index, arguments=event.delta.partial_json)
        case "content_block_delta":
            field, block = event.delta.type.removesuffix("_delta"), blocks[event.index]
            if field in ("text", "thinking", "signature"):
                piece = getattr(event.delta, field)
                block.setdefault("pieces", {}).setdefault(field, []).append(piece)
                draft.add_text(piece if field == "text" else None)
                draft.add_reasoning(piece if field == "thinking" else None)
        case "message_delta":
            _count(event.usage, draft)
            if reason := event.delta.stop_reason:
                draft.end(_FINISHES.get(reason, "stop"))


def _count(usage: object, draft: Draft) -> None:
    """Each count is a running total, and a later event may leave some out."""
    counts = {ours: getattr(usage, theirs, None) for ours, theirs in _USAGE_FIELDS.items()}
    draft.usage = attrs.evolve(draft.usage, **{name: int(n) for name, n in counts.items() if n})


def _finished(blocks: dict[int, Block], reply: Message) -> Iterator[Block]:
    calls = {call.id: call for call in reply.tool_calls}
    for block in blocks.values():
        for field, pieces in block.pop("pieces", {}).items():
            block[field] = (block.get(field) or "") + "".join(pieces)
        if block.get("id") in calls:
            block["input"] = arguments_object(calls[block["id"]])
        if block["type"] != "text" or block["text"].strip():
            yield block


def _body(request: Request) -> dict[str, Any]:
    turns = [(message.role, list(_blocks(message))) for message in request.history]
    for draft, results in request.steps:
        turns.append(("assistant", draft.native))
        turns += [("tool", list(_blocks(result))) for result in results]
    messages: list[dict[str, Any]] = []
    for speaker, blocks in turns:
        role = "assistant" if speaker == "assistant" else "user"
        if not messages or messages[-1]["role"] != role:
            messages.append({"role": role, "content": []})
        messages[-1]["content"] += blocks
    if len(messages) > 1:
        # A conversation that has gone on will probably go on again, and cached input costs a tenth.
        messages[-1]["content"][-1]["cache_control"] = {"type": "ephemeral"}
    return without_none({"messages": messages, "system": request.system or None, **_tools(request)})


def _blocks(message: Message) -> Iterator[Block]:
    has_text = bool(message.content.strip())
    if message.role == "tool":
        yield {
            "type": "tool_result",
            "tool_use_id": message.tool_call_id,
            "content": message.content if has_text else "(no output)",
            "is_error": message.is_error,
        }
    elif has_text:
        yield {"type": "text", "text": message.content}
    for call in message.tool_calls if message.role == "assistant" else ():
        yield {
            "type": "tool_use",
            "id": call.id,
            "name": call.name,
            "input": arguments_object(call),
        }


def _tools(request: Request) -> dict[str, Any]:
    if request.tools:
        return {
            "tools": [
                {"name": tool.name, "description": tool.description, "input_schema": tool.schema}
                for tool in request.tools
            ]
        }
    # Some hosts of this API refuse a history with calls unless the request defines tools.
    names = sorted({call.name for message in request.history for call in message.tool_calls})
    past = [{"name": name, "input_schema": {"type": "object"}} for name in names]
    return {"tools": past, "tool_choice": {"type": "none"}} if past else {}


def _thinking(request: Request, max_tokens: int, off: str) -> dict[str, Any]:
    if request.effort is None:
        return {}
    if request.effort == "none":
        return {"thinking": {"type": off}}
    effort = "low" if request.effort == "minimal" else request.effort
    if _TAKES_BUDGET.search(request.model):
        budget = min(_BUDGETS[effort], max_tokens - 1)
        enabled = {"thinking": {"type": "enabled", "budget_tokens": budget}}
        return enabled if budget >= _SMALLEST_BUDGET else {}
    return {
        "thinking": {"type": "adaptive", "display": "summarized"},
        "output_config": {"effort": effort},
    }
