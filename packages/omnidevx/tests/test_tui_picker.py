"""Finding a session in the picker."""

import threading
from datetime import timedelta
from types import SimpleNamespace

import demo_home
import pytest
from cli_world import NOW
from tui_driver import Driver, Picking, asynchronous

from omnidevx import Filter
from omnidevx.tui.picker import Picker
from omnidevx.tui.sources import Sources
from omnidevx_core import Message, ResumeSpec, Runtime, Session, hookimpl

CART, WEBHOOKS, DARK = (session[3] for session in demo_home.SESSIONS[:3])
CHECKOUT, INVOICE = demo_home.SESSIONS[3][4], demo_home.SESSIONS[7][3]
EVERY_TITLE = [session[3] or session[4] for session in demo_home.SESSIONS]


@pytest.fixture
def demo(world):
    demo_home.build(world.home, NOW)
    return world


def with_reader(world, list, **methods):
    reader = SimpleNamespace(name="toy", list=list, **methods)
    world.plugins = {
        "toy": type("Plugin", (), {"omnidevx_readers": hookimpl(lambda self: [reader])})()
    }


def toy(title, minutes=0, **fields):
    at = NOW - timedelta(minutes=minutes)
    return Session(harness="toy", id=f"id-{title}", title=title, last_activity_at=at, **fields)


@pytest.mark.parametrize("size", [(80, 24), (200, 50)])
@asynchronous
async def test_it_opens_on_the_newest_session_with_the_cursor_in_the_search_box(demo, size):
    async with Picking(demo, size=size) as tui:
        assert tui.titles == EVERY_TITLE
        assert tui.app.focused is tui.app.box
        await tui.sees(f"▌ claude-code {CART} ~/src/shop 3m", "and the test passes.", "F1 keys")


@pytest.mark.parametrize(
    ("query", "titles"),
    [
        ("WEBHOOK", [WEBHOOKS]),
        ("src/blog", [DARK]),
        ("shop eur", [INVOICE]),
        ("wbehooks", [WEBHOOKS]),
        ("invioc shop", [INVOICE]),
        ("deadlock", [CHECKOUT]),
        ("日本語", ["日本語の翻訳を見直す"]),
        ('"opposite orders"', [CHECKOUT]),
        ('"orders opposite"', []),
        ("rounding", [INVOICE, CART]),
    ],
)
@asynchronous
async def test_typing_finds_titles_directories_typos_and_whatever_was_said(demo, query, titles):
    async with Picking(demo) as tui:
        await tui.type(query)
        await tui.lists(*titles)
        await tui.press("ctrl+u")
        await tui.lists(*EVERY_TITLE)


@asynchronous
async def test_keys_that_arrive_together_take_effect_in_order(demo):
    async with Picking(demo) as tui:
        await tui.type([*"wex", "backspace", *"bh", "ctrl+o", "g"])
        await tui.sees("Esc back", "Webhook deliveries are lost")
        assert tui.app.box.value == "webh"


@asynchronous
async def test_the_frame_that_shows_a_key_shows_its_rows_too(demo, monkeypatch):
    async with Picking(demo, size=(200, 50)) as tui:
        frames = []

        def record(screen, update):
            frames.extend([update.render_segments(tui.app.console)] if update else [])

        monkeypatch.setattr(tui.app, "_display", record)
        await tui.type("語")
        await tui.until(lambda: any("語" in frame for frame in frames))
        assert "の翻訳を見直す" in next(frame for frame in frames if "語" in frame)


@asynchronous
async def test_a_word_taken_for_a_typo_is_looked_up_again_when_more_sessions_arrive(world):
    sessions = [toy("webhook retry")]
    with_reader(world, lambda query: sessions)
    async with Picking(world, "wbehook retry") as tui:
        await tui.lists("webhook retry")
        sessions.append(toy("wbehook retry", 1))
        await tui.press("ctrl+r")
        await tui.lists("wbehook retry")


@asynchronous
async def test_a_pasted_id_finds_its_session(demo):
    session = list(demo.catalog().sessions())[3]
    async with Picking(demo, f"codex:{session.id.upper()}") as tui:
        await tui.lists(CHECKOUT)


@asynchronous
async def test_a_hit_says_who_said_it_and_the_preview_is_at_the_match(demo):
    async with Picking(demo, "econnreset") as tui:
        await tui.sees("tool #3: Error: ECONNRESET while pushing", "match 1 of 1 · #3 of 4")


@asynchronous
async def test_arrows_and_page_keys_move_the_cursor_and_the_preview_follows(demo):
    async with Picking(demo, size=(80, 14)) as tui:
        await tui.press("down", "down", "up")
        await tui.sees("dead-letter queue")
        assert tui.chosen == WEBHOOKS
        await tui.press("pagedown")
        assert tui.chosen == EVERY_TITLE[1 + tui.app.rows.page_size]
        await tui.press("pagedown", "pagedown")
        await tui.sees("▌ claude-code Flaky deploy job")
        await tui.press("pageup", "pageup", "pageup")
        assert tui.chosen == CART


@asynchronous
async def test_a_click_chooses_a_row_and_a_double_click_reads_it(demo):
    async with Picking(demo) as tui:
        await tui.pilot.click(tui.app.rows, offset=(20, 2))
        await tui.until(lambda: tui.chosen == DARK)
        assert tui.app.focused is tui.app.box
        await tui.pilot.double_click(tui.app.rows, offset=(20, 1))
        await tui.sees("Esc back", "dead-letter queue")


@asynchronous
async def test_tab_goes_through_the_harnesses(demo):
    async with Picking(demo, "shop") as tui:
        await tui.sees("all 3 claude-code 1 codex 2")
        await tui.press("tab")
        await tui.lists(CART)
        await tui.press("tab")
        await tui.lists(CHECKOUT, INVOICE)
        await tui.press("shift+tab", "shift+tab")
        await tui.lists(CART, CHECKOUT, INVOICE)


@asynchronous
async def test_harnesses_with_no_match_give_way_to_those_with_one(world):
    def reader(name, title):
        session = Session(harness=name, id=f"id-{name}", title=title, last_activity_at=NOW)
        return SimpleNamespace(name=name, list=lambda query: [session])

    readers = [reader(f"agent-number-{number}", "Other") for number in range(6)]
    readers.append(reader("zed", "Needle"))
    plugin = type("Plugin", (), {"omnidevx_readers": hookimpl(lambda self: readers)})
    world.plugins = {"many": plugin()}

    async with Picking(world, "needle") as tui:
        await tui.sees("all 1", "zed 1")


@asynchronous
async def test_ctrl_d_goes_through_this_directory_and_the_chosen_sessions(demo, monkeypatch):
    monkeypatch.chdir(demo.home / "src" / "blog")
    async with Picking(demo) as tui:
        await tui.press("ctrl+d")
        await tui.lists(DARK)
        await tui.press("ctrl+d")
        await tui.lists(CART, CHECKOUT, INVOICE)
        await tui.sees("shop]")
        await tui.press("ctrl+d")
        await tui.lists(*EVERY_TITLE)


@asynchronous
async def test_ctrl_s_goes_through_the_states_that_the_rows_show(world):
    sessions = [
        toy("working", 1, state="running", runtime=Runtime(1, "busy")),
        toy("asking", 2, state="running", runtime=Runtime(2, "waiting")),
        toy("closed", 3, state="resumable"),
        toy("saved", 4, kept=True),
    ]
    with_reader(world, lambda query: sessions)
    async with Picking(world) as tui:
        await tui.sees("working ● busy", "asking ◆ waiting", "saved kept")
        for titles in (["working", "asking"], ["asking"], ["closed"], ["saved"]):
            await tui.press("ctrl+s")
            await tui.lists(*titles)


@asynchronous
async def test_states_and_new_sessions_appear_unasked_and_the_cursor_stays_put(world):
    sessions = [toy("old", 5, state="running", runtime=Runtime(1, "busy"))]
    with_reader(world, lambda query: sessions)
    async with Picking(world) as tui:
        sessions[:] = [toy("new"), toy("old", 5, state="running", runtime=Runtime(1, "waiting"))]
        await tui.lists("new", "old")
        await tui.sees("▌ toy old ◆ waiting")


@asynchronous
async def test_ctrl_r_lists_everything_again(world):
    sessions = [toy(f"s{number}", number) for number in range(40)]
    with_reader(world, lambda query: sessions)
    async with Picking(world) as tui:
        sessions[-1] = toy("long ago", 99)
        await tui.press("ctrl+r")
        await tui.lists(*(session.title for session in sessions))


@asynchronous
async def test_flags_bound_the_list_and_the_search(demo):
    async with Picking(demo, harnesses=("codex",), cwd=demo.home / "src" / "shop") as tui:
        assert tui.titles == [CHECKOUT, INVOICE]
        await tui.type("pytest")
        await tui.lists(INVOICE)


@asynchronous
async def test_no_content_shows_nothing_that_was_said(demo):
    async with Picking(demo, "deadlock", content=False) as tui:
        await tui.lists("shop")
        await tui.press("ctrl+o")
        await tui.sees("--no-content hides", "agent #4")
        await tui.settled()
        below_the_box = tui.text.partition("\n")[2].lower()
        assert not [w for w in ("deadlock", "checkout", "orders") if w in below_the_box]


@asynchronous
async def test_ctrl_p_hides_and_shows_the_preview(demo):
    async with Picking(demo) as tui:
        await tui.press("ctrl+p")
        await tui.sees(CART, without=["the test passes"])
        await tui.press("ctrl+p")
        await tui.sees("the test passes")


@asynchronous
async def test_f1_lists_the_keys_and_escape_closes_only_that(demo):
    async with Picking(demo) as tui:
        await tui.press("f1")
        await tui.sees("Keys", "Ctrl+Y Copy the command", "Tab Shift+Tab Filter by harness")
        await tui.press("escape")
        await tui.sees(without=["Ctrl+Y"])
        assert tui.app.return_code is None


@pytest.mark.parametrize(("key", "status"), [("escape", 0), ("ctrl+q", 0), ("ctrl+c", 130)])
@asynchronous
async def test_quitting_resumes_nothing(demo, key, status):
    async with Picking(demo) as tui:
        await tui.press(key)
        assert (await tui.result(), tui.app.return_code) == (None, status)


@asynchronous
async def test_an_empty_home_says_what_to_do_and_takes_every_key(world):
    async with Picking(world) as tui:
        await tui.press("enter", "down", "pagedown", "ctrl+o", "ctrl+y", "ctrl+f", "tab")
        await tui.press("ctrl+s", "ctrl+g", "ctrl+d", "shift+up")
        await tui.sees("No sessions found. `omnidevx doctor`")


@asynchronous
async def test_too_many_terms_are_refused_in_words(demo):
    async with Picking(demo, " ".join(f"w{number}" for number in range(70))) as tui:
        await tui.sees("a search takes at most 64 terms")


@asynchronous
async def test_the_first_rows_can_be_used_while_the_listing_is_stuck(world):
    release = threading.Event()

    def sessions(query):
        yield from (toy(f"s{number}", number) for number in range(50))
        release.wait()
        yield toy("last", 99)

    with_reader(world, sessions)
    async with Driver(Picker(Sources(world.context(), Filter()))) as tui:
        await tui.sees("▌ toy s0", "listing…")
        await tui.press("down")
        await tui.sees("▌ toy s1")
        release.set()
        await tui.sees("all 51", "▌ toy s1", without=["listing…"])


@asynchronous
async def test_the_next_key_cancels_a_search(world):
    began, ended = threading.Event(), threading.Event()

    def candidates(query, sieve):
        try:
            while sieve.terms[0].text == "x":
                began.set()
                query.progress("toy", 1, 2)
        finally:
            if sieve.terms[0].text == "x":
                ended.set()
        return []

    with_reader(world, lambda query: [toy("one")], candidates=candidates)
    async with Picking(world) as tui:
        await tui.type("x")
        await tui.until(began.is_set)
        await tui.sees("searching")
        await tui.type("y")
        await tui.until(ended.is_set)
        await tui.sees("No session matches.")


@asynchronous
async def test_a_session_that_cannot_be_read_says_so_and_can_still_be_resumed(world):
    def messages(session):
        yield Message(role="user", seq=1, content="hello")
        raise ValueError("a torn page")

    session = toy("one", resume=ResumeSpec(("toy",), str(world.home)))
    with_reader(world, lambda query: [session], messages=messages)
    async with Picking(world) as tui:
        await tui.sees("Cannot read this session:", "a torn page")
        await tui.press("enter")
        assert (await tui.result()).argv == ("toy",)
