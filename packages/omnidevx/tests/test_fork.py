"""`omnidevx fork`, and what it promises whichever harnesses are involved."""

import json
import stat
import sys
from collections import Counter
from datetime import UTC, datetime
from types import SimpleNamespace

import attrs
import pytest
from fork_sources import TARGETS, Elsewhere, carry, fork_of, prompt, reply, result, speech, tool

from omnidevx.forking import ForkRefusedError, ReadBackError, default_writers, fork
from omnidevx_core import Catalog, Message, ToolCall, hookimpl
from omnidevx_core.plugins import installed_entry_points
from omnidevx_core.times import format_time

every_target = pytest.mark.parametrize("to", TARGETS)


@pytest.fixture
def source(world):
    session = world.claude.session(world.folder("shop")).prompt("Fix the cart")
    session.tool("Bash", {"command": "ls"}, "cart.py").reply("Fixed.", thinking="Easy")
    return session.turn("Now the tax", "Taxed.")


def files(world):
    return {path: path.read_bytes() for path in world.home.rglob("*") if path.is_file()}


def test_fork_prints_how_to_resume_and_what_it_left_out(world, source):
    status, out, err = world.run("fork", source.id[:8], "--to", "Codex")

    (copy,) = world.run("sessions", "--harness", "codex", "--json").json()
    assert (status, out) == (0, world.run("sessions", "resume", copy["id"], "--print").out)
    assert err.splitlines() == [
        f"Forked claude-code:{source.id} at message 6 into codex:{copy['id']}",
        "  left out the reasoning of 1 message, which only its own model can use",
    ]


def test_a_fork_whose_directory_is_gone_prints_a_command_that_chooses_one(world):
    source = world.claude.session("/gone/for/good").turn("Hello")

    status, out, err = world.run("fork", source.id)

    assert (status, out.split()[-2:]) == (0, ["--dir", "."])
    assert "/gone/for/good is gone" in err
    assert world.run(*out.split()[1:]).status == 0


@every_target
def test_a_fork_has_a_new_id_its_source_for_a_parent_and_the_present_time(world, source, to):
    began = datetime.now(UTC)

    copy = world.run("fork", source.id, "--to", to, "--at", 4, "--json").json()

    origin = "fork" if to == "claude-code" else "from claude-code"
    assert (copy["harness"], copy["parentId"], copy["forkedAt"]) == (to, source.id, 4)
    assert (copy["title"], copy["cwd"]) == (f"Fix the cart ({origin})", source.cwd)
    assert {s["id"] for s in world.run("sessions", "--json").json()} == {copy["id"], source.id}
    assert copy["lastActivityAt"] >= format_time(began)


@every_target
def test_the_source_is_unchanged_and_new_files_are_private(world, source, to):
    before = files(world)

    fork_of(world, source.id, to=to)

    after = files(world)
    assert {path: after[path] for path in before} == before
    modes = {stat.S_IMODE(path.stat().st_mode) for path in after.keys() - before.keys()}
    assert modes == {0o666 if sys.platform == "win32" else 0o600}


@every_target
def test_a_cut_at_a_call_takes_its_result_and_says_so(world, source, to):
    made, messages = fork_of(world, source.id, at=2, to=to)

    assert [(m.role, m.content) for m in messages][1:] == [("assistant", ""), ("tool", "cart.py")]
    assert made.notes == ("cut after message 3 rather than 2, to keep calls with their results",)


@every_target
def test_a_fork_adds_nothing_to_telemetry(world, source, to):
    thread = world.codex.thread().prompt("Hello").command("ls", "cart.py").reply("Hi")
    usage = {"input_tokens": 100, "output_tokens": 5, "total_tokens": 105}
    thread.record("token_usage_record", {"thread_id": thread.id, "usage": usage})
    thread.event("token_count", info={"total_token_usage": usage, "last_token_usage": usage})

    def telemetry(folder):
        assert world.run("collect", "--since", "2000-01-01", "--store", folder).status == 0
        lines = [line for f in folder.rglob("*.jsonl") for line in f.read_bytes().splitlines()]
        return Counter(json.loads(line)["type"] for line in lines), world.run("usage", "--json").out

    before = telemetry(world.home / "before")
    fork_of(world, source.id, to=to)
    fork_of(world, thread.id, to=to)

    assert before[0]
    assert telemetry(world.home / "after") == before


@pytest.mark.parametrize(
    ("options", "status", "complaint"),
    [
        (["--at", "7"], 1, "it has no message 7; its last is 6"),
        (["--at", "0"], 2, "messages count from 1"),
        (["--at", "two"], 2, "not a whole number"),
        (["--to", "cursor"], 2, "choose one with --to: "),
    ],
)
def test_a_bad_request_is_explained_and_writes_nothing(world, source, options, status, complaint):
    before = files(world)

    outcome = world.run("fork", source.id, *options)

    assert (outcome.status, outcome.out, files(world)) == (status, "", before)
    assert complaint in outcome.err


def test_a_harness_with_no_writer_names_the_targets(world):
    class Plugin:
        @hookimpl
        def omnidevx_readers(self):
            return [Elsewhere([prompt("Hello")])]

    world.plugins = {**installed_entry_points(), "elsewhere": Plugin()}

    status, _, err = world.run("fork", "ses_0001")

    assert status == 1
    assert sorted(err.partition("--to: ")[2].strip().split(", ")) == TARGETS


def test_a_kept_session_is_restored_before_a_native_fork(world, source):
    catalog, writers = world.catalog(), default_writers(world.home, {})
    kept = attrs.evolve(catalog.resolve(source.id), kept=True)

    with pytest.raises(ForkRefusedError, match=f"omnidevx restore claude-code:{source.id}"):
        fork(catalog, writers, kept)
    assert fork(catalog, writers, kept, to="codex").session.parent_id == source.id


def test_a_conversation_with_nothing_said_is_refused(world):
    with pytest.raises(ForkRefusedError, match="no prompt or reply"):
        carry(world, [Message(role="system", content="Interrupted"), prompt(" ")], "codex")


@every_target
def test_a_session_that_reads_back_wrong_is_removed(world, to):
    (real,) = [writer for writer in default_writers(world.home, {}) if writer.name == to]
    forgetful = SimpleNamespace(
        name=to,
        capacity=real.capacity,
        keeps_reasoning=False,
        write=lambda draft: real.write(attrs.evolve(draft, messages=draft.messages[:1])),
    )
    source = Elsewhere([prompt("Hello"), reply("Hi")])

    with pytest.raises(ReadBackError, match="1 of 2"):
        fork(Catalog([source, *world.catalog().readers]), [forgetful], source.session, to=to)

    assert world.catalog().ids() == []


@every_target
def test_calls_keep_their_names_arguments_and_results(world, to):
    calls = ToolCall("a|1", "Read", {"path": "é.py"}), ToolCall("", "apply_patch", "*** Begin")

    made, messages = carry(
        world, [prompt("Go"), reply("On it", *calls), result("", "done"), result("a|1", "x")], to
    )

    assert [(call.name, call.arguments) for call in messages[1].tool_calls] == [
        ("Read", {"path": "é.py"}),
        ("apply_patch", {"input": "*** Begin"}),
    ]
    assert [(m.name, m.content) for m in messages[2:]] == [("Read", "x"), ("apply_patch", "done")]
    assert made.notes == ()


@every_target
def test_every_repair_is_reported(world, to):
    conversation = [
        prompt("", images=2),
        reply(" "),
        reply("", ToolCall("a", "fs.read", {})),
        result("b", "stray"),
    ]

    made, messages = carry(world, conversation, to)

    assert speech(messages) == ["[image]"]
    assert made.notes == (
        "left out 2 images",
        "left out 1 blank message",
        "marked 1 tool call as having no result",
        "carried 1 tool result as text, for lack of the call",
        "respelled the name of 1 tool call, which an API would refuse",
    )


@pytest.mark.parametrize(
    ("to", "text"),
    [
        ("claude-code", "<system-reminder>What is this tag?</system-reminder>"),
        ("codex", "# AGENTS.md instructions are too long"),
    ],
)
def test_a_prompt_that_looks_like_the_agents_markup_stays_a_prompt(world, to, text):
    made, messages = carry(world, [prompt(text), reply("Hm")], to)

    assert speech(messages) == [f"```\n{text}\n```", "Hm"]
    assert "code fence" in made.notes[0]


@every_target
def test_a_fork_is_verbatim_and_its_title_is_masked_and_short(world, to):
    key = "sk-ant-" + "A1b2" * 10

    made, messages = carry(world, [prompt(key), *tool(key)], to, title=f"{key} {'long ' * 40}")

    assert [messages[0].content, messages[2].content] == [key, key]
    assert made.session.title.startswith("sk-ant-… long")
    assert made.session.title.endswith("… (from elsewhere)")


@every_target
def test_a_session_with_no_directory_goes_on_in_the_present_one(world, monkeypatch, to):
    monkeypatch.chdir(world.folder("here"))

    made, _ = carry(world, [prompt("Hello")], to, cwd=None)

    assert made.session.cwd == str(world.folder("here"))


@every_target
def test_arguments_that_nest_too_deep_are_carried_as_text(world, to):
    spelled = f'{{"tree": {"[" * 300}{"]" * 300}}}'

    made, messages = carry(world, [prompt("Go"), *tool("ok", **json.loads(spelled))], to)

    assert [call.arguments for m in messages for call in m.tool_calls] == [{"input": spelled}]
    assert made.notes == (
        "carried the arguments of 1 tool call as text, because they nest too deep",
    )


def test_a_hand_off_too_large_to_hold_is_refused_with_a_way_out(world, monkeypatch):
    monkeypatch.setattr("omnidevx.forking.LARGEST_UNCUT", 1 << 20)
    session = world.claude.session(world.folder("shop")).turn("Hi").turn("x" * (2 << 20))

    refused = world.run("fork", session.id, "--to", "omnidevx")

    assert (refused.status, refused.out) == (1, "")
    assert "passes 1 MiB of text at message 3; cut it sooner with --at" in refused.err
    assert world.run("sessions", "--json", "--harness", "omnidevx").json() == []
    for flags in (["--to", "omnidevx", "--at", "2"], ["--to", "codex"], []):
        assert world.run("fork", session.id, *flags).status == 0
