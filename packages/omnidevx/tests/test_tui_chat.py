"""The chat TUI, on a real store and a scripted model."""

import threading

import pytest
from model_server import Fail, ModelServer, Say
from served import TOKEN, serving
from textual.events import Paste
from tui_driver import Driver, asynchronous

from omnidevx.tui.chat import Chat
from omnidevx_store import Engine, assistant_message, user_message

WIDE = (140, 30)


@pytest.fixture
def model():
    with ModelServer() as server:
        yield server


@pytest.fixture
def engine(tmp_path, model):
    with Engine(tmp_path / "store.db", environ=model.environ) as opened:
        yield opened


@pytest.fixture
def session(engine):
    messages = [
        user_message("q1"),
        assistant_message("a1"),
        user_message("q2"),
        assistant_message("a2"),
    ]
    return engine.create_session("Plans", messages=messages)


def said(engine, session_id):
    return [message.content for message in engine.session_messages(session_id)]


class Chatting(Driver):
    def __init__(self, engine, session=None, size=(80, 24), **options):
        super().__init__(Chat(engine, session and session.id, options), size)

    async def __aenter__(self):
        await super().__aenter__()
        await self.settled()
        return self

    async def send(self, prompt):
        await self.type(prompt)
        await self.press("enter")

    async def answered(self, *phrases):
        await self.sees(*phrases, "Enter send")
        await self.settled()


@asynchronous
async def test_opening_the_chat_and_sending_nothing_starts_no_session(engine):
    async with Chatting(engine) as tui:
        await tui.press("space", "enter", "f2", "tab", "f", "r", "e", "u", "tab", "d", "enter")
        await tui.press("ctrl+q")
        await tui.result()
    assert engine.list_sessions() == ([], 0)


@asynchronous
async def test_the_heading_adds_up_the_tokens_of_every_reply(engine, session):
    async with Chatting(engine, session) as tui:
        await tui.sees("Plans", without=["token"])
        await tui.send("one")
        await tui.answered("echo: one", "15 tokens")
        await tui.send("two")
        await tui.answered("echo: two", "30 tokens")
        await tui.press("ctrl+n")
        await tui.sees("New session", without=["token"])


@asynchronous
async def test_a_reply_streams_in_as_markdown_and_is_recorded(engine, model):
    rest = threading.Event()
    model.script(Say("**First** then:\n\n- [b]one[/b]", reasoning="hmm", hold=rest))
    async with Chatting(engine, model="gpt-x") as tui:
        await tui.send("hello")
        await tui.sees("hello", "hmm First", "Esc stop the reply", without=["**", "then"])
        rest.set()
        await tui.answered("First then: • [b]one[/b]", "gpt-x · 15 tokens")
    (session,), _ = engine.list_sessions()
    assert said(engine, session.id) == ["hello", "**First** then:\n\n- [b]one[/b]"]


@asynchronous
async def test_new_lines_can_be_typed_and_pasted_without_sending(engine, session):
    async with Chatting(engine, session) as tui:
        await tui.type(["a", "x", "backspace", "ctrl+j", "b", "shift+enter"])
        tui.app.post_message(Paste("c\nd"))
        await tui.until(lambda: tui.app.composer.text == "a\nb\nc\nd")
        await tui.press("enter")
        await tui.answered("echo: a b c d")
    assert said(engine, session.id)[4] == "a\nb\nc\nd"


@pytest.mark.parametrize("key", ["escape", "ctrl+c"])
@asynchronous
async def test_a_stopped_reply_is_kept_as_far_as_it_got_and_the_chat_goes_on(engine, model, key):
    model.script(Say("partial never", hold=threading.Event()))
    async with Chatting(engine) as tui:
        await tui.send("hello")
        await tui.sees("partial")
        await tui.send("again")
        await tui.sees("A reply is arriving")
        await tui.press(key)
        await tui.answered("partial")
        await tui.press("enter")
        await tui.answered("echo: again")
    history = said(engine, tui.app.session_id)
    assert [text.split()[0] for text in history] == ["hello", "partial", "again", "echo:"]


@asynchronous
async def test_quitting_during_a_reply_keeps_the_prompt_and_frees_the_session(
    engine, model, session
):
    model.script(Say("partial never", hold=threading.Event()))
    async with Chatting(engine, session) as tui:
        await tui.send("q3")
        await tui.sees("partial")
        await tui.press("ctrl+q")
    assert engine.append_message(session.id, user_message("free")).seq == 7


@asynchronous
async def test_a_providers_failure_is_shown_and_the_prompt_is_in_the_history(
    engine, model, session
):
    model.script(Fail(401, "[/bad] key"))
    async with Chatting(engine, session) as tui:
        await tui.send("q3")
        await tui.sees("That did not work", "401")
        await tui.press("escape")
        await tui.answered("q3")
        assert (tui.app.composer.text, said(engine, session.id)[4:]) == ("", ["q3"])


@asynchronous
async def test_a_prompt_that_was_never_recorded_goes_back_in_the_box():
    with Engine(":memory:", environ={}) as engine:
        async with Chatting(engine) as tui:
            await tui.send("precious words")
            await tui.sees("set OPENAI_API_KEY")
            await tui.press("enter")
            await tui.sees("Nothing has been said yet")
            assert tui.app.composer.text == "precious words"


@asynchronous
async def test_an_engine_that_does_not_record_starts_no_session(engine, session):
    engine.record = False
    async with Chatting(engine, session) as tui:
        await tui.press("ctrl+n")
        await tui.send("secret")
        await tui.sees("--no-record starts no session")
    assert engine.list_sessions()[1] == 1


@pytest.mark.parametrize("size", [(80, 24), WIDE])
@asynchronous
async def test_the_session_list_opens_another_session_with_its_own_model(engine, model, size):
    older = engine.create_session("Older", model="gpt-old", messages=[user_message("long ago")])
    newer = engine.create_session("Newer")
    async with Chatting(engine, newer, size, model="gpt-new") as tui:
        await tui.press("ctrl+l")
        await tui.sees("▌ Newer", "Older", "1 message")
        await tui.press("down", "up", "pagedown", "pageup", "j", "k", "j", "enter")
        await tui.answered("long ago")
        await tui.send("hi")
        await tui.answered("echo:")
    assert (len(said(engine, older.id)), model.requests[0]["model"]) == (3, "gpt-old")


@asynchronous
async def test_the_session_list_reaches_past_its_first_page(engine):
    for number in range(230):
        engine.create_session(f"s{number}.")
    async with Chatting(engine, size=(140, 100)) as tui:
        await tui.press("shift+tab", "pagedown", "pagedown", "pagedown")
        await tui.until(lambda: len(tui.app.sessions.items) == 230)


@asynchronous
async def test_ctrl_n_starts_another_session(engine, session):
    async with Chatting(engine, session) as tui:
        await tui.press("ctrl+n")
        await tui.send("fresh")
        await tui.answered("echo: fresh")
    assert (engine.list_sessions()[1], len(said(engine, session.id))) == (2, 4)


@pytest.mark.parametrize("keys", [["f2"], ["ctrl+l", "r"]])
@asynchronous
async def test_a_session_can_be_renamed_but_not_to_nothing(engine, session, keys):
    async with Chatting(engine, session) as tui:
        await tui.press(*keys)
        await tui.sees("A new title")
        await tui.press("backspace", "enter")
        await tui.sees("a title cannot be empty")
        await tui.press("escape", "f2")
        await tui.sees("A new title")
        await tui.send("[red]Ideas")
        await tui.sees("[red]Ideas", without=["A new title", "Plans"])
    assert engine.get_session(session.id).title == "[red]Ideas"


@asynchronous
async def test_deleting_asks_first_and_enter_alone_keeps_the_session(engine, session):
    async with Chatting(engine, session) as tui:
        await tui.press("ctrl+l", "delete")
        await tui.sees("4 messages and its snapshots go for good")
        await tui.press("enter")
        await tui.settled()
        assert engine.list_sessions()[1] == 1
        await tui.press("d")
        await tui.sees("2 Delete it")
        await tui.press("2")
        await tui.sees("No sessions yet", without=["a2"])
    assert engine.list_sessions()[1] == 0


@asynchronous
async def test_f_forks_at_the_message_and_the_chat_goes_on_in_the_fork(engine, session):
    async with Chatting(engine, session) as tui:
        await tui.press("tab", "k", "k", "f")
        await tui.sees("Plans (fork)", "a1", without=["q2"])
        await tui.send("other")
        await tui.answered("echo: other")
    fork = engine.get_session(tui.app.session_id)
    assert (fork.parent_id, said(engine, fork.id)) == (
        session.id,
        ["q1", "a1", "other", "echo: other"],
    )
    assert said(engine, session.id) == ["q1", "a1", "q2", "a2"]


@asynchronous
async def test_r_reverts_to_the_message_and_u_brings_the_rest_back(engine, session):
    async with Chatting(engine, session) as tui:
        await tui.press("tab", "k", "k", "r")
        await tui.sees("Set 2 messages aside", without=["q2"])
        assert said(engine, session.id) == ["q1", "a1"]
        await tui.press("u")
        await tui.sees("2 messages: q2")
        await tui.press("enter")
        await tui.sees("a2")
    assert said(engine, session.id) == ["q1", "a1", "q2", "a2"]


@asynchronous
async def test_e_puts_a_prompt_back_in_the_box_to_be_asked_differently(engine, session):
    async with Chatting(engine, session) as tui:
        await tui.press("tab", "e")
        await tui.sees("Only a prompt of yours")
        await tui.press("k", "e")
        await tui.sees("set aside", without=["a2"])
        await tui.send("b")
        await tui.answered("echo: q2b")
    assert said(engine, session.id) == ["q1", "a1", "q2b", "echo: q2b"]


@asynchronous
async def test_ctrl_t_changes_provider_midway(engine, model, session):
    async with Chatting(engine, session) as tui:
        await tui.press("ctrl+t")
        await tui.sees("3 anthropic")
        await tui.press("3")
        await tui.sees("Its name")
        await tui.send("claude-x")
        await tui.sees("1 default")
        await tui.press("enter")
        await tui.answered("anthropic · claude-x")
        await tui.send("hi")
        await tui.answered("echo: hi")
    assert [(r["path"], r["model"]) for r in model.requests] == [("/v1/messages", "claude-x")]


@asynchronous
async def test_page_keys_scroll_the_messages_from_the_prompt(engine):
    session = engine.create_session(messages=[user_message(f"m{n}.") for n in range(450)])
    async with Chatting(engine, session) as tui:
        await tui.press("pageup")
        await tui.sees("m441.", without=["m449."])
        await tui.press("pagedown")
        await tui.sees("m449.")


@asynchronous
async def test_what_another_program_does_to_the_session_appears(engine, session):
    async with Chatting(engine, session) as tui:
        engine.append_message(session.id, user_message("from elsewhere"))
        await tui.sees("from elsewhere")
        engine.delete_session(session.id)
        await tui.sees("That session has been deleted", without=["from elsewhere"])


@asynchronous
async def test_f1_lists_the_keys_of_every_pane(engine):
    async with Chatting(engine, size=(100, 60)) as tui:
        await tui.press("f1")
        await tui.sees("Enter Send", "f Fork at the message", "d Delete Delete it")


@asynchronous
async def test_one_conversation_goes_through_the_sdk_the_cli_http_and_the_tui(world, model):
    world.environ |= {**model.environ, "OMNIDEVX_TOKEN": TOKEN}
    with Engine(home=world.home, environ=world.environ) as engine, serving(world) as client:
        session = engine.get_session(engine.chat("by SDK").session_id)
        assert world.run("chat", "by CLI", "--session", session.id).out == "echo: by CLI\n"
        async with Chatting(engine, session, WIDE) as tui:
            await tui.sees("echo: by SDK", "echo: by CLI")
            client.post("/api/chat", json={"input": "by HTTP", "sessionId": session.id})
            await tui.sees("echo: by HTTP")
            await tui.send("by TUI")
            await tui.answered("echo: by TUI")
        by_http = client.get(f"/api/sessions/{session.id}/messages").json()["messages"]
        by_cli = world.run("sessions", "export", session.id, "--format", "json").json()["messages"]
        assert by_http == by_cli == [m.to_json() for m in engine.session_messages(session.id)]
    prompts = ["by SDK", "by CLI", "by HTTP", "by TUI"]
    whole = [text for prompt in prompts for text in (prompt, f"echo: {prompt}")]
    assert [message["content"] for message in by_http] == whole
    assert [message["content"] for message in model.requests[-1]["messages"]] == whole[:-1]
