import tracemalloc

import pytest
from claude_builder import line

from omnidevx_core import Query


@pytest.fixture(autouse=True, params=[2, 1000], ids=["as if huge", "small"])
def _either_way_of_indexing(request, monkeypatch):
    monkeypatch.setattr("omnidevx_claudecode.tree._RUN_LENGTH", request.param)


def messages(claude):
    reader = claude.reader()
    (session,) = reader.list(Query())
    return list(reader.messages(session))


def said(claude):
    return [(message.role, message.content) for message in messages(claude)]


def test_the_blocks_of_one_reply_are_one_message(claude):
    session = claude.session().prompt("Go").injected("Skills")
    session.reply("Writing.", thinking="Hmm", message_id="m1")
    session.call("t1", "Write", {"file_path": "/a.py"}, message_id="m1")
    session.result("t1", "Denied\n\n<system-reminder>Mind</system-reminder>", is_error=True)

    common = {"sessionId": session.id}
    found = [message.to_json() for message in messages(claude)]
    assert [{k: v for k, v in m.items() if k not in ("id", "createdAt")} for m in found] == [
        {**common, "seq": 1, "role": "user", "content": "Go"},
        {**common, "seq": 2, "role": "assistant", "content": "Writing.", "reasoning": "Hmm"}
        | {
            "toolCalls": [
                {
                    "id": "t1",
                    "name": "Write",
                    "arguments": {"file_path": "/a.py"},
                    "edits": ["/a.py"],
                }
            ]
        },
        {**common, "seq": 3, "role": "tool", "content": "Denied", "name": "Write"}
        | {"toolCallId": "t1", "isError": True},
    ]


def test_parallel_calls_keep_every_result(claude):
    session = claude.session().prompt("Go").call("t1", "Read", {}, message_id="m")
    first = session.leaf
    second = session.call("t2", "Grep", {}, message_id="m").leaf
    session.rewind_to(first).result("t1", "one").call("t3", "Glob", {}, message_id="m")
    session.result("t3", "three").rewind_to(second).result("t2", "two").reply("Done")

    _, calls, *results, _ = messages(claude)

    assert [call.id for call in calls.tool_calls] == ["t1", "t2", "t3"]
    assert [(m.name, m.content) for m in results] == [
        ("Read", "one"),
        ("Glob", "three"),
        ("Grep", "two"),
    ]


def test_rewound_turns_are_left_out(claude):
    session = claude.session().turn("False start").rewind_to(None).turn("One", "1")
    kept = session.leaf
    session.prompt("Regretted").tool("Bash", {}, "out").reply("no").rewind_to(kept).turn("Two", "2")

    assert [text for _, text in said(claude)] == ["One", "1", "Two", "2"]


def test_a_trailing_leaf_picks_another_branch_but_never_cuts_its_own(claude):
    session = claude.session().turn("One", "1")
    fork = session.leaf
    left = session.turn("Left", "L").leaf
    session.rewind_to(fork).turn("Right", "R").bookkeeping("last-prompt", leafUuid=fork)
    assert said(claude)[-1] == ("assistant", "R")
    session.bookkeeping("last-prompt", leafUuid=left)
    assert [text for _, text in said(claude)] == ["One", "1", "Left", "L"]


def test_a_shell_command_hung_on_an_early_record_rewinds_nothing(claude):
    session = claude.session().user("Caveat", isMeta=True)
    early = session.leaf
    session.turn("The task", "Done").rewind_to(early).user("<bash-input>ls</bash-input>")

    assert said(claude) == [("user", "The task"), ("assistant", "Done"), ("system", "$ ls")]


def test_turns_before_a_compaction_stay_and_appear_once(claude):
    session = claude.session().turn("Early", "E")
    early = session.path.read_bytes()
    session.compact("Summary").raw(early).turn("Late", "L")

    assert [text for _, text in said(claude)] == ["Early", "E", "Summary", "Late", "L"]
    assert messages(claude)[2].name == "compaction"


def test_a_torn_record_does_not_cut_off_what_came_before_it(claude):
    session = claude.session().turn("Before", "B")
    session.raw(line(session.make("system", subtype="turn_duration"))[:40]).turn("After", "A")

    assert [text for _, text in said(claude)] == ["Before", "B", "After", "A"]


def test_a_transcript_without_links_is_read_in_order(claude):
    session = claude.session()
    for role in ("user", "assistant", "user"):
        session.raw(line({"type": role, "message": {"role": role, "content": role}}))

    assert [role for role, _ in said(claude)] == ["user", "assistant", "user"]


def test_an_oversized_result_is_read_from_its_file(claude):
    claude.session().prompt("Go").large_tool("Bash", {}, "line\n" * 1000)

    assert said(claude)[-1] == ("tool", "line\n" * 1000)


def test_a_long_transcripts_oversized_results_are_not_all_held_at_once(claude, monkeypatch):
    session, size = claude.session(), 200_000
    for _ in range(40):
        session.prompt("Go").large_tool("Bash", {}, "x" * size)
    monkeypatch.setattr("omnidevx_core.blockwise.SHARE_SIZE", session.path.stat().st_size - 1)
    reader = claude.reader()
    stream = reader.messages(*reader.list(Query()))

    tracemalloc.start()
    try:
        sizes = [len(message.content) for message in stream if message.role == "tool"]
        _, peak = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()

    assert sizes == [size] * 40
    assert peak < 15 * size


def test_a_result_cannot_name_a_file_outside_its_session(claude, tmp_path):
    (tmp_path / "secret.txt").write_text("private")
    preview = f"<persisted-output>\nFull output saved to: {tmp_path / 'secret.txt'}\n"
    claude.session().prompt("Go").tool("Bash", {}, preview)

    assert said(claude)[-1] == ("tool", preview)


def test_images_are_counted_and_their_data_left_behind(claude):
    image = {"type": "image", "source": {"type": "base64", "data": "AAAA"}}
    claude.session().prompt([{"type": "text", "text": "Look"}, image]).prompt([image])

    assert [(m.content, m.images) for m in messages(claude)] == [("Look", 1), ("", 1)]


def test_a_result_written_before_its_call_follows_it(claude):
    session = claude.session().prompt("Go").result("lost", "stray").reply("Reading")
    session.result("t", "quick").call("t", "Read", {}).reply("Done")

    assert [(m.name, m.content) for m in messages(claude)[1:]] == [
        (None, "stray"),
        (None, "Reading"),
        ("Read", "quick"),
        (None, "Done"),
    ]
