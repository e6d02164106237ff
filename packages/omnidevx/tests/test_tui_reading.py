"""The transcript view, as the picker shows it."""

import weakref

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tui_driver import Picking, asynchronous

from omnidevx.tui.blocks import Look
from omnidevx.tui.pager import Pager
from omnidevx.tui.window import LONGEST_TEXT, Window, windows
from omnidevx_core import Message

HOSTILE = (
    "[bold red]a[/] [@click=app.quit]b[/] [/oops] $x <i>c</i> :smile: \x1b]0;owned\x07\x1b[2J"
    " [d](https://example.invalid/e) <https://example.invalid/%1B> &#x202e; \ud83d"
)


def conversation(world, turns=40):
    session = world.claude.session(world.folder("shop"))
    for number in range(1, turns + 1):
        session.turn(f"question {number}.", f"answer {number}." + " needle" * (number % 15 == 0))
    return session


def every_line(pager):
    pager.to_match(0)
    pager.scroll(-1_000_000)
    lines = {}
    while True:
        lines.update(
            (place, "".join(part.text for part in line.segments)) for place, line in pager.page()
        )
        if not pager.scroll(pager.height):
            return list(lines.values())


@asynchronous
async def test_reading_keys_move_through_the_whole_conversation(world):
    conversation(world)
    async with Picking(world) as tui:
        await tui.press("ctrl+o")
        await tui.sees("▌ answer 40.", "#80 of 80")
        for keys, seq in [("k k", 78), ("j", 79), ("g", 1), ("G", 80), ("home", 1), ("up", 1)]:
            await tui.press(*keys.split())
            await tui.at(seq)
        await tui.press("down", "down")
        await tui.sees(without=["question 1. ▌"])
        await tui.press("up")
        await tui.sees("▌ question 1. ▌")
        await tui.press("pagedown", "space")
        await tui.sees("question 10.", without=["question 5."])
        await tui.press("pageup", "b")
        await tui.sees("question 1.", "answer 1.")
        await tui.press("end")
        await tui.at(80)


@pytest.mark.parametrize("key", ["escape", "q", "ctrl+o"])
@asynchronous
async def test_leaving_the_reader_gives_the_keys_back_to_the_search_box(world, key):
    conversation(world, 1)
    async with Picking(world) as tui:
        await tui.press("ctrl+o", "question_mark")
        await tui.sees("While reading")
        await tui.press("f1")
        await tui.sees(without=["While reading"])
        await tui.press(key, "k")
        await tui.until(lambda: tui.app.box.value == "k")


@asynchronous
async def test_match_keys_go_round_the_matches(world):
    conversation(world)
    async with Picking(world, "NEEDLE") as tui:
        await tui.sees("match 1 of 2 · #30 of 80")
        await tui.press("ctrl+g")
        await tui.sees("match 2 of 2 · #60 of 80", "answer 30. needle")
        await tui.press("ctrl+o", "n")
        await tui.at(30)
        await tui.press("N")
        await tui.at(60)


@asynchronous
async def test_shift_arrows_scroll_the_preview_from_the_search_box(world):
    conversation(world)
    async with Picking(world) as tui:
        await tui.press("shift+up", "shift+up")
        await tui.sees("answer 39.", without=["answer 40."])
        await tui.press("shift+down", "shift+down")
        await tui.sees("answer 40.")


@asynchronous
async def test_t_cycles_tool_activity_and_capital_t_shows_reasoning(world):
    output = "\n".join(f"line-{number}" for number in range(10))
    session = world.claude.session().prompt("go").tool("Bash", {"command": "make"}, output)
    session.reply("Built.", thinking="a private thought")
    async with Picking(world) as tui:
        await tui.press("ctrl+o")
        await tui.sees("command: make", "line-2 … 7 more lines", without=["private thought"])
        await tui.press("t")
        await tui.sees("line-9")
        await tui.press("t")
        await tui.sees("Built.", without=["make", "line-0"])
        await tui.press("T")
        await tui.sees("a private thought")


@asynchronous
async def test_a_match_deep_in_tool_output_is_shown_and_highlighted(world):
    output = "filler\n" * 5000 + "x" * 5000 + " the Needle here\n" + "filler\n" * 5000
    world.claude.session().prompt("go").tool("Bash", {"command": "make"}, output).reply("Done.")
    async with Picking(world, "needle") as tui:
        await tui.press("ctrl+o")
        for _ in ("short", "full", "off"):
            await tui.press("n")
            await tui.sees("Needle here")
            segments = [segment for strip in tui.strips() for segment in strip]
            assert [segment.text for segment in segments if segment.style.reverse] == ["Needle"]
            await tui.press("t")


@asynchronous
async def test_secrets_are_masked_on_screen_and_y_copies_the_message_as_it_is(world):
    said = "Use ghp_" + "A1" * 18
    world.claude.session().turn("which token?", said)
    async with Picking(world) as tui:
        await tui.press("ctrl+o", "y")
        await tui.sees("Use ghp_…", "Copied message #2")
        assert tui.app.clipboard == said


@asynchronous
async def test_what_was_said_is_never_markup_a_link_or_an_escape(world):
    session = world.claude.session("/home/[red]dev[/]").title("[/title] [b]").prompt(HOSTILE)
    session.tool("[/Bash]", {"command": HOSTILE}, HOSTILE).reply(HOSTILE)
    async with Picking(world, "[/oops]", size=(250, 40)) as tui:
        await tui.sees("[/title] [b]", "[red]dev[/]")
        await tui.press("ctrl+o")
        literal = "[bold red]a[/] [@click=app.quit]b[/] [/oops] $x <i>c</i> :smile:"
        await tui.until(lambda: tui.text.count(literal) == 4)
        assert tui.text.count("[d](https://example.invalid/e)") == 4
        assert tui.text.replace("\n", "").isprintable()
        styles = [segment.style for strip in tui.strips() for segment in strip]
        assert not [style for style in styles if style.link or "@click" in style.meta]
        await tui.press("enter")
        await tui.sees("its directory /home/[red]dev[/] is gone")


@asynchronous
async def test_a_session_larger_than_the_window_can_be_read_from_end_to_end(world):
    session = world.claude.session().prompt("first needle")
    for number in range(30):
        session.tool("Bash", {"command": f"step-{number}."}, "0123456789\n" * 30_000)
    session.reply("last needle")
    async with Picking(world) as tui:
        await tui.press("ctrl+o")
        for seq in range(61, 0, -1):
            await tui.until(lambda: "transcript" not in tui.app.jobs)
            await tui.press("k")
            await tui.at(seq)
        await tui.press("G")
        await tui.sees("▌ last needle")
        await tui.press("q")
        await tui.type("needle")
        await tui.sees("match 1 of 2 · #1 of 62")
        await tui.settled()
        await tui.press("ctrl+g")
        await tui.sees("match 2 of 2 · #62 of 62")


@asynchronous
async def test_a_growing_session_follows_its_end_but_not_from_under_a_reader(world):
    session = conversation(world)
    async with Picking(world) as tui:
        session.turn("one more?", "Surely.")
        await tui.sees("Surely.")
        await tui.press("ctrl+o", "g", "j")
        session.turn("and another?")
        await tui.sees("#2 of 84", "▌ answer 1.")


@pytest.mark.parametrize("focus", [None, 1, 500])
def test_a_window_holds_a_bounded_part_of_a_long_conversation(focus):
    alive, most = [], 0

    def messages():
        nonlocal most
        for seq in range(1, 1001):
            message = Message(role="user", seq=seq, content="x" * 100_000)
            alive[:] = [*(ref for ref in alive if ref()), weakref.ref(message)]
            most = max(most, len(alive))
            yield message

    *_, window = windows(messages(), [], focus, lambda: None)
    assert most < 50
    assert (focus or 1000) in [message.seq for message in window.messages]
    assert window.total == 1000


def test_an_enormous_message_keeps_its_start_and_its_match_and_says_what_is_missing():
    text = "start " + "x" * 3_000_000 + " needle " + "y" * 3_000_000
    (window,) = windows([Message(role="user", seq=1, content=text)], ["needle"], None, lambda: None)
    content = window.messages[0].content
    assert len(content) < LONGEST_TEXT + 200
    assert content.startswith("start ")
    assert " needle " in content
    assert content.count("characters left out") == 2


def test_a_reply_is_drawn_as_markdown():
    reply = "# Plan\n\n- **one**\n- `two`\n\n```python\nx = 1\n```\n\na | b\n--|--\n1 | 2"
    pager = Pager(Window([Message(role="assistant", seq=1, content=reply)]), Look(), 40, 5)
    drawn = [" ".join(line.split()) for line in every_line(pager) if line.strip("─ ")]
    assert drawn == ["Assistant #1", "Plan", "• one", "• two", "x = 1", "a b", "1 2"]


PARAGRAPHS = st.lists(
    st.tuples(st.sampled_from(["", "- ", "```\n"]), st.integers(1, 600)), max_size=4
)


@settings(max_examples=25, deadline=None, derandomize=True, database=None)
@given(
    PARAGRAPHS, st.sampled_from(["user", "assistant"]), st.sampled_from(" \n"), st.integers(20, 99)
)
def test_paging_shows_every_word_once_and_in_order(paragraphs, role, gap, width):
    words = [[f"w{n}x{i}" for i in range(count)] for n, (_, count) in enumerate(paragraphs)]
    text = "\n\n".join(
        lead + gap.join(these) + "\n```" * (lead == "```\n")
        for (lead, _), these in zip(paragraphs, words, strict=True)
    )
    pager = Pager(Window([Message(role=role, seq=1, content=text)]), Look(), width, 17)
    shown = [word for word in " ".join(every_line(pager)).split() if word[0] == "w"]
    assert shown == [word for these in words for word in these]
