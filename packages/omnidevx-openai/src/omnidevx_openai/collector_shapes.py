"""All that the collector decodes from a rollout. A `Raw` field stays undecoded."""

from __future__ import annotations

from msgspec import Raw, Struct

from omnidevx_core.collecting import block_parser
from omnidevx_core.records import typed_parser


class Usage(Struct, gc=False):
    input_tokens: int = 0
    cached_input_tokens: int | None = None
    cache_write_input_tokens: int | None = None
    output_tokens: int = 0

    def counts(self) -> tuple[int, ...]:
        cached, written = self.cached_input_tokens or 0, self.cache_write_input_tokens or 0
        return self.input_tokens, self.output_tokens, cached, written


class RunningTotal(Struct, gc=False):
    total_token_usage: Usage | None = None
    last_token_usage: Usage | None = None


class _Git(Struct, gc=False):
    branch: str | None = None


class Header(Struct, gc=False):
    timestamp: str | None = None
    session_id: str | None = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    cwd: str | None = None
    cli_version: str | None = None
    git: _Git | None = None
    source: str | Spawner | None = None
    history_mode: str | None = None
    history_base: _Present | None = None
    subagent_history_start_ordinal: int | None = None


class _Present(Struct, gc=False):
    """An object of which it matters only that it is there."""


class Spawner(Struct, gc=False):
    subagent: str | Spawner | None = None
    thread_spawn: Header | None = None


class FirstLine(Header, gc=False):
    type: str | None = None
    payload: Header | None = None


class Body(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    thread_id: str | None = None
    turn_id: str | None = None
    response_id: str | None = None
    call_id: str | None = None
    role: str | None = None
    cwd: str | None = None
    model: str | None = None
    name: str | None = None
    namespace: str | None = None
    server: str | None = None
    tool: str | None = None
    status: str | None = None
    exit_code: int | None = None
    usage: Usage | None = None
    info: RunningTotal | None = None
    item: Body | None = None
    message: Raw = Raw()
    content: Raw = Raw()
    output: Raw = Raw()


class Record(Body, gc=False):
    """The oldest layout has no envelope, so a record can be its own body."""

    timestamp: str | None = None
    ordinal: int | None = None
    payload: Body | None = None
    omnidevx: bool = False


class _Part(Struct, gc=False):
    text: Raw = Raw()


parse_header = typed_parser(FirstLine)
parse_records = block_parser(Record)
parse_token_records = block_parser(Record, b'"token_', b'"turn_context"')
parse_usage_records = block_parser(Record, b'"token_usage_record"', b'"turn_context"')
parse_parts = typed_parser(list[_Part])
