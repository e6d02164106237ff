"""OpenAI's Responses API, used without any state on OpenAI's side."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any

from omnidevx_core import Message
from omnidevx_store._providers.base import (
    Draft,
    Endpoint,
    Request,
    arguments_text,
    usage_including_cache,
)
from omnidevx_store._providers.openai_client import OpenAIProvider
from omnidevx_store._values import without_none


class OpenAIResponses(OpenAIProvider):
    disputed = "phase"

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        self._responses = self._client.responses

    async def _stream(self, request: Request, draft: Draft) -> None:
        body = _body(request, phases=not self._demanded)
        stream = await self._responses.create(model=request.model, stream=True, extra_body=body)
        async with stream:
            async for event in stream:
                self._read(event, request, draft)

    def _read(self, event: Any, request: Request, draft: Draft) -> None:
        match event.type:
            case "response.output_text.delta":
                draft.add_text(event.delta)
            case "response.refusal.delta":
                draft.add_refusal(event.delta)
            case "response.reasoning_summary_text.delta" | "response.reasoning_text.delta":
                draft.add_reasoning(event.delta)
            case "response.reasoning_summary_part.added" if event.summary_index:
                draft.add_reasoning("\n\n")
            case "response.output_item.added" if event.item.type == "message":
                if any(item["type"] == "message" for item in draft.native):
                    draft.add_text("\n\n")
            case "response.output_item.done":
                item = event.item
                draft.native.append(item.to_dict(warnings=False))
                if item.type == "function_call":
                    draft.add_call(len(draft.native), item.call_id, item.name, item.arguments)
            case "response.completed" | "response.incomplete":
                _count(event.response.usage, draft)
                reason = getattr(event.response.incomplete_details, "reason", None)
                if reason or event.type == "response.incomplete":
                    draft.end("refusal" if reason == "content_filter" else "length")
                else:
                    draft.end("stop")
            case "response.failed":
                _count(event.response.usage, draft)
                raise self._refusal(request, event.response.error.to_dict(warnings=False))
            case "error":
                raise self._refusal(request, event.to_dict(warnings=False))


def _count(usage: Any, draft: Draft) -> None:
    if usage:
        details = usage.input_tokens_details
        draft.usage = usage_including_cache(usage.input_tokens, usage.output_tokens, details)


def _body(request: Request, *, phases: bool) -> dict[str, Any]:
    items = [item for message in request.history for item in _items(message, phases=phases)]
    for draft, results in request.steps:
        items += draft.native
        items += (item for result in results for item in _items(result))
    tools = [
        {
            "type": "function",
            "name": tool.name,
            "description": tool.description,
            "parameters": tool.schema,
            "strict": False,
        }
        for tool in request.tools
    ]
    return without_none(
        {
            "input": items,
            "instructions": request.system or None,
            "tools": tools or None,
            "reasoning": request.effort and {"effort": request.effort, "summary": "auto"},
            "max_output_tokens": request.max_tokens,
            "store": False,
            # With nothing stored there, this is how reasoning carries over to the next step.
            "include": ["reasoning.encrypted_content"] if tools else None,
        }
    )


def _phase(message: Message) -> str | None:
    """A reply with calls is followed by another, and one without ends its turn unless cut off."""
    if message.role != "assistant" or message.is_error:
        return None
    return "commentary" if message.tool_calls else "final_answer"


def _items(message: Message, *, phases: bool = False) -> Iterator[dict[str, Any]]:
    if message.role == "tool":
        call_id = message.tool_call_id
        yield {"type": "function_call_output", "call_id": call_id, "output": message.content}
    elif message.content:
        said = {"type": "message", "role": message.role, "content": message.content}
        yield without_none({**said, "phase": _phase(message) if phases else None})
    for call in message.tool_calls if message.role == "assistant" else ():
        yield {
            "type": "function_call",
            "call_id": call.id,
            "name": call.name,
            "arguments": arguments_text(call),
        }
