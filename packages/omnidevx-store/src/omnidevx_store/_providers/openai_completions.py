"""Chat Completions, which every OpenAI-compatible server speaks."""

from __future__ import annotations

from typing import Any

from omnidevx_core import Message
from omnidevx_core.text import excerpt
from omnidevx_store._events import Finish
from omnidevx_store._providers.base import (
    Draft,
    Endpoint,
    Request,
    arguments_text,
    usage_including_cache,
)
from omnidevx_store._providers.openai_client import OpenAIProvider
from omnidevx_store._values import without_none

_FINISHES: dict[str, Finish | None] = {
    "length": "length",
    "model_length": "length",
    "content_filter": "refusal",
    # How other servers say that they broke off.
    **dict.fromkeys(["error", "abort", "aborted", "insufficient_system_resource"]),
}
_MODEL_LENGTH = 300


class OpenAICompletions(OpenAIProvider):
    disputed = "max_completion_tokens"

    def __init__(self, endpoint: Endpoint) -> None:
        super().__init__(endpoint)
        # The first use of this attribute imports a good deal, which must not block the loop.
        self._completions = self._client.chat.completions

    async def _stream(self, request: Request, draft: Draft) -> None:
        body = _body(request, limit_name=self._demanded or "max_tokens")
        # `extra_body` skips the SDK's walk over every message, which is slow for a long history.
        stream = await self._completions.create(
            model=request.model, messages=[], stream=True, extra_body=body
        )
        places: dict[int | None, object] = {}
        signatures: dict[object, dict[str, Any]] = {}
        async with stream:
            async for chunk in stream:
                draft.model = draft.model or excerpt(chunk.model or "", _MODEL_LENGTH)
                if usage := chunk.usage:
                    draft.usage = usage_including_cache(
                        usage.prompt_tokens, usage.completion_tokens, usage.prompt_tokens_details
                    )
                for choice in chunk.choices or ():
                    if choice.delta:
                        _read_delta(choice.delta, draft, places, signatures)
                    if choice.finish_reason:
                        draft.end(_FINISHES.get(choice.finish_reason, "stop"))
        draft.native = list(signatures.values())


def _read_delta(
    delta: Any,
    draft: Draft,
    places: dict[int | None, object],
    signatures: dict[object, dict[str, Any]],
) -> None:
    # Reasoning is not in OpenAI's API, and servers give it one of two names.
    extra = delta.model_extra or {}
    draft.add_reasoning(extra.get("reasoning_content") or extra.get("reasoning"))
    draft.add_text(delta.content)
    draft.add_refusal(delta.refusal)
    for call in delta.tool_calls or ():
        name, arguments = (
            (call.function.name, call.function.arguments) if call.function else ("", "")
        )
        # Some servers give every call the same index, and only a new ID tells them apart.
        if call.id and name:
            places[call.index] = call.index, call.id
        place = places.setdefault(call.index, call.index)
        draft.add_call(place, call.id, name, arguments)
        # Gemini signs its calls here, and refuses the next step unless they come back signed.
        signed = without_none({"extra_content": getattr(call, "extra_content", None)})
        signatures.setdefault(place, {}).update(signed)


def _body(request: Request, limit_name: str) -> dict[str, Any]:
    messages = [{"role": "system", "content": request.system}] if request.system else []
    messages += map(_message, request.history)
    for draft, results in request.steps:
        reply = draft.message()
        sent = _message(reply)
        for call, signature in zip(sent["tool_calls"], draft.native, strict=True):
            call.update(signature)
        # Servers that give their reasoning need it back until the turn ends.
        messages.append(without_none({**sent, "reasoning_content": reply.reasoning}))
        messages += map(_message, results)
    tools = [
        {
            "type": "function",
            "function": {"name": t.name, "description": t.description, "parameters": t.schema},
        }
        for t in request.tools
    ]
    return without_none(
        {
            "messages": messages,
            "stream_options": {"include_usage": True},
            "tools": tools or None,
            "reasoning_effort": request.effort,
            limit_name: request.max_tokens,
        }
    )


def _message(message: Message) -> dict[str, Any]:
    sent: dict[str, Any] = {"role": message.role, "content": message.content}
    if message.role == "tool":
        sent["tool_call_id"] = message.tool_call_id
    elif message.role == "assistant" and message.tool_calls:
        sent["tool_calls"] = [
            {
                "id": call.id,
                "type": "function",
                "function": {"name": call.name, "arguments": arguments_text(call)},
            }
            for call in message.tool_calls
        ]
    return sent
