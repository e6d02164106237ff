"""The messages in one record, whatever its place in the conversation.

Codex records everything twice: once as the model saw it, and once as an event for the person.
"""

from __future__ import annotations

from omnidevx_core import Message
from omnidevx_core.conversation import COMPACTION, SHELL, SHELL_PROMPT
from omnidevx_core.records import Record, keyed_parser, mapping, string
from omnidevx_core.times import parse_time
from omnidevx_openai import tools
from omnidevx_openai.prompts import body_of, event_prompt, model_prompt, texts_of

# After the envelope's keys come those of the oldest layout, which has no envelope.
parse_record = keyed_parser(
    [
        *("timestamp", "ordinal", "type", "payload"),
        *("id", "role", "content", "summary", "name", "arguments", "action", "call_id", "output"),
    ]
)


def shown_speech(record: Record) -> Message | None:
    """Read a prompt, a reply or reasoning from the event that showed it."""
    if record.get("type") != "event_msg":
        return None
    event, time = body_of(record), parse_time(record.get("timestamp"))
    item = mapping(event.get("item"))
    kind, item_id = item.get("type") or event.get("type"), string(item.get("id")) or ""
    if (prompt := event_prompt(record)) is not None:
        parts = [*_items(item.get("content")), *_items(event.get("images"))]
        images = sum("text" not in mapping(part) for part in parts)
        images += len(_items(event.get("local_images")))
        return Message(id=item_id, role="user", content=prompt, images=images, created_at=time)
    text = thought = None
    if kind == "agent_message":
        text = string(event.get("message"))
    elif kind == "AgentMessage":
        text = "\n".join(texts_of(item.get("content")))
    elif kind == "Plan":
        text = string(item.get("text"))
    elif kind == "agent_reasoning":
        thought = string(event.get("text"))
    elif kind == "Reasoning":
        thought = "\n\n".join(filter(string, _items(item.get("summary_text"))))
    if not (text or thought):
        return None
    return Message(
        id=item_id, role="assistant", content=text or "", reasoning=thought, created_at=time
    )


def model_speech(record: Record) -> Message | None:
    """Read a prompt, a reply or reasoning as the model saw it."""
    item, time = body_of(record), parse_time(record.get("timestamp"))
    if prompt := model_prompt(record):
        return Message(role="user", content=prompt, created_at=time)
    if item.get("role") == "assistant" and (texts := texts_of(item.get("content"))):
        return Message(role="assistant", content="\n".join(texts), created_at=time)
    if item.get("type") == "reasoning" and (texts := texts_of(item.get("summary"))):
        return Message(role="assistant", reasoning="\n\n".join(texts), created_at=time)
    return None


def model_tools(record: Record) -> list[Message]:
    """Read a call that the model made, or the result that it was given."""
    item, time = body_of(record), parse_time(record.get("timestamp"))
    if item.get("type") in tools.OUTPUTS:
        text, failed, images = tools.model_output(item)
        call_id = string(item.get("call_id"))
        result = Message(
            role="tool",
            content=text,
            tool_call_id=call_id,
            is_error=failed,
            images=images,
            created_at=time,
        )
        return [result]
    if item.get("type") not in tools.CALLS:
        return []
    call = tools.model_call(item)
    pieces = [Message(role="assistant", tool_calls=(call,), created_at=time)]
    if item.get("type") == "web_search_call":
        # The server runs a search, and its results are not recorded.
        pieces.append(Message(role="tool", tool_call_id=call.id, created_at=time))
    return pieces


def reported_tools(record: Record) -> list[Message]:
    """Read a call and its result from the event that reported it, or a person's own command."""
    event, time = body_of(record), parse_time(record.get("timestamp"))
    item = mapping(event.get("item"))
    if event.get("type") == "exec_command_end":
        item = {**event, "type": "CommandExecution", "id": event.get("call_id")}
    if not (reported := tools.reported_call(item)):
        return []
    call, output, failed = reported
    if item.get("source") == "user_shell":
        text = f"{SHELL_PROMPT}{tools.script_of(item.get('command'))}\n{output}".rstrip()
        return [Message(role="system", name=SHELL, content=text, created_at=time)]
    return [
        Message(role="assistant", tool_calls=(call,), created_at=time),
        Message(
            role="tool", content=output, tool_call_id=call.id, is_error=failed, created_at=time
        ),
    ]


def notice(record: Record) -> Message | None:
    event, name, text = body_of(record), None, None
    if record.get("type") == "compacted":
        name, text = COMPACTION, string(event.get("message"))
    elif event.get("type") == "turn_aborted":
        text = "Turn interrupted"
    elif event.get("type") == "task_complete":
        text = string(mapping(event.get("error")).get("message"))
    if not text:
        return None
    time = parse_time(record.get("timestamp"))
    return Message(role="system", name=name, content=text, created_at=time)


def _items(value: object) -> list[str]:
    return value if type(value) is list else []
