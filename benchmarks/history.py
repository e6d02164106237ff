"""Write synthetic conversations as a home folder of Claude Code and Codex transcripts.

    python benchmarks/history.py FOLDER [SESSIONS] [SEED] [SCALE] [CLAUDE_SHARE]

At a scale of 1, 5,000 sessions take about 3 GB.
"""

import base64
import json
import os
import sys
import uuid
from pathlib import Path

from conversations import Conversation, Turn, conversations

PACKAGES = Path(__file__).resolve().parents[1] / "packages"
sys.path += [str(folder) for folder in PACKAGES.glob("*/tests")]

import claude_builder  # noqa: E402
import codex_builder  # noqa: E402

_SIGNATURE = base64.b64encode(bytes(range(256)) * 2).decode()
_CODEX_USAGE = {
    "input_tokens": 9000,
    "cached_input_tokens": 8000,
    "output_tokens": 120,
    "reasoning_output_tokens": 40,
    "total_tokens": 9120,
}


class _Buffered:
    """The tests' builders append one record at a time, which is too slow for a million."""

    def raw(self, data):
        self.__dict__.setdefault("pending", []).append(data)
        return self

    def save(self):
        super().raw(b"".join(self.__dict__.pop("pending")))


class _Transcript(_Buffered, claude_builder.Transcript):
    pass


class _Rollout(_Buffered, codex_builder.Rollout):
    requests = 0

    def answered(self):
        self.requests += 1
        total = {name: count * self.requests for name, count in _CODEX_USAGE.items()}
        if not self.legacy:
            record = {"thread_id": self.id, "response_id": f"resp_{uuid.uuid4().hex}"}
            self.record("token_usage_record", record | {"model": self.model, "usage": _CODEX_USAGE})
        info = {"total_token_usage": total, "last_token_usage": _CODEX_USAGE}
        return self.event("token_count", info=info)


def write_claude(home: claude_builder.ClaudeHome, talk: Conversation) -> None:
    session_id = str(uuid.uuid4())
    path = home.root / "projects" / claude_builder.folder_name(talk.cwd) / f"{session_id}.jsonl"
    session = _Transcript(path, session_id, talk.cwd, talk.started)
    session.bookkeeping("file-history-snapshot", snapshot={})
    for number, turn in enumerate(talk.turns):
        session.prompt(turn.prompt)
        if number == 0:
            session.injected(talk.instructions[:6000])
        if number == 0 and talk.current_format:
            session.injected(talk.instructions)
            session.bookkeeping("api-request-shape", shape={"system": [talk.instructions] * 4})
        _claude_turn(session, turn, talk)
        if talk.name and talk.renamed and number == len(talk.turns) // 2:
            session.title(talk.name)
        elif talk.name:
            session.ai_title(talk.name)
    session.save()
    for turn in talk.delegated:
        path = session.side_folder / "subagents" / f"agent-{uuid.uuid4().hex[:17]}.jsonl"
        agent = _Transcript(path, session_id, talk.cwd, talk.started, isSidechain=True)
        _claude_turn(agent.user(turn.prompt), turn, talk)
        agent.save()
    entry = {"display": talk.turns[0].prompt[:200], "project": talk.cwd, "sessionId": session_id}
    with (home.root / "history.jsonl").open("ab") as history:
        history.write(
            claude_builder.line(entry | {"timestamp": int(talk.started.timestamp() * 1e3)})
        )


def _claude_turn(session: _Transcript, turn: Turn, talk: Conversation) -> None:
    thought = {"type": "thinking", "thinking": turn.reasoning, "signature": _SIGNATURE}
    for step in turn.steps:
        call_id = f"toolu_{uuid.uuid4().hex[:24]}"
        name, arguments = "Bash", {"command": step.command}
        if step.edited_file:
            name, arguments = "Write", {"file_path": step.edited_file, "content": step.output}
        call = {"type": "tool_use", "id": call_id, "name": name, "input": arguments}
        session.assistant(thought, call, requestId=f"req_{call_id[6:]}")
        session.result(call_id, step.output, toolUseResult={"stdout": step.output, "stderr": ""})
        if talk.current_format:
            block = {"tool_use_id": call_id, "type": "tool_result", "content": step.output}
            session.bookkeeping("api-request-blob", message={"role": "user", "content": [block]})
    session.reply(turn.reply, requestId=f"req_{uuid.uuid4().hex[:24]}")
    session.record("system", subtype="turn_duration", durationMs=4000)
    session.bookkeeping("last-prompt", lastPrompt=turn.prompt[:200], leafUuid=session.leaf)


def write_codex(home: codex_builder.CodexHome, talk: Conversation) -> None:
    def rollout(turns: list[Turn], **header) -> _Rollout:
        thread_id = codex_builder.uuid7(talk.started)
        options = {"legacy": not talk.current_format, "instructions": talk.instructions}
        thread = _Rollout(home, thread_id, talk.cwd, talk.started, **options, **header)
        thread.injected(talk.instructions[: None if talk.current_format else 4000], "developer")
        thread.injected(f"# AGENTS.md instructions for {talk.cwd}\n\n{talk.instructions[:2000]}")
        for turn in turns:
            _codex_turn(thread, turn)
        thread.save()
        return thread

    thread = rollout(talk.turns)
    if talk.name:
        thread.name(talk.name)
    if talk.delegated:
        source = {"subagent": {"thread_spawn": {"parent_thread_id": thread.id}}}
        rollout(talk.delegated, source=source)


def _codex_turn(thread: _Rollout, turn: Turn) -> None:
    thread.prompt(turn.prompt)
    for step in turn.steps:
        thread.reasoning(turn.reasoning)
        thread.response("reasoning", summary=[], encrypted_content=_SIGNATURE * 2)
        if thread.legacy:
            thread.tool("exec_command", {"cmd": step.command}, step.output)
        else:
            thread.command(step.command, step.output, formatted_output=step.output)
        thread.answered()
    thread.answered().reply(turn.reply)


def build(
    home: Path, sessions: int = 5000, seed: int = 1, scale: float = 1.0, claude_share: float = 0.6
) -> Path:
    """Fill *home*, unless an earlier call with the same arguments already has."""
    recipe, stamp = json.dumps([sessions, seed, scale, claude_share]), home / "recipe.json"
    if stamp.exists() and stamp.read_text() == recipe:
        return home
    if home.exists() and any(home.iterdir()):
        sys.exit(f"{home} holds something else; name a new folder")
    claude = claude_builder.ClaudeHome(home / ".claude")
    codex = codex_builder.CodexHome(home / ".codex")
    # With the default of 30 days, most of this history would have been deleted.
    (claude.root / "settings.json").write_text('{"cleanupPeriodDays": 365}')
    for talk in conversations(sessions, seed, scale, claude_share):
        if talk.harness == "codex":
            write_codex(codex, talk)
        else:
            write_claude(claude, talk)
    stamp.write_text(recipe)
    return home


def write_large_session(home: Path, size: int, longest_line: int = 0) -> Path:
    """Add the newest session, of about *size* bytes, and return its path."""
    talks = conversations(10**6, seed=99, claude_share=1)
    first = next(talks)
    path = home / ".claude" / "projects" / "-home-dev-src-large" / f"{uuid.uuid4()}.jsonl"
    session = _Transcript(path, path.stem, "/home/dev/src/large", first.started)
    while not path.exists() or path.stat().st_size < size - longest_line:
        talk = next(talks)
        for turn in talk.turns:
            _claude_turn(session.prompt(turn.prompt), turn, talk)
        session.now = first.started
        session.save()
    session.now = codex_builder.datetime.now(codex_builder.UTC)
    if longest_line:
        session.tool("Bash", {"command": "cat dump"}, "0123456789abcdef" * (longest_line // 16))
    session.reply("That is all of it.").save()
    return path


def write_large_thread(home: Path, size: int) -> Path:
    """Add a Codex thread of about *size* bytes, and return its path."""
    talks = conversations(10**6, seed=99, claude_share=1)
    started = next(talks).started
    codex = codex_builder.CodexHome(home / ".codex")
    thread = _Rollout(codex, codex_builder.uuid7(started), "/home/dev/src/large", started)
    while not thread.path.exists() or thread.path.stat().st_size < size:
        for turn in next(talks).turns:
            _codex_turn(thread, turn)
        thread.now = started
        thread.save()
    return thread.path


def size_of(home: Path) -> int:
    walked = (os.walk(home / name) for name in (".claude", ".codex"))
    return sum(os.path.getsize(Path(top, n)) for tree in walked for top, _, ns in tree for n in ns)


if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    numbers = [
        kind(word) for kind, word in zip((int, int, float, float), sys.argv[2:], strict=False)
    ]
    print(f"{size_of(build(Path(sys.argv[1]), *numbers)) / 1e9:.2f} GB")
