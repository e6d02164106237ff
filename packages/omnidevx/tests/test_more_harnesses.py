"""What Gemini CLI's, Copilot CLI's and pi's plugins promise alike, through the composer."""

import random
import shutil

import pytest
from copilot_builder import CopilotHome
from gemini_builder import GeminiHome
from keep_helpers import listed, prompts, succeed
from log_builder import hours
from pi_builder import PiHome

from omnidevx.searching.ranking import search, split_query
from omnidevx_core import Catalog

HOMES = {"gemini": GeminiHome, "copilot": CopilotHome, "pi": PiHome}
VARIABLES = {"gemini": "GEMINI_CLI_HOME", "copilot": "COPILOT_HOME", "pi": "PI_CODING_AGENT_DIR"}
PIECES = [*'aAbé ÉßΣς日本🎉"\\/<>`$:\n\t', "user", "role", "type", "skill", "text", "\\n", "u00"]


@pytest.fixture(params=HOMES)
def name(request):
    return request.param


@pytest.fixture
def harness(world, name):
    return HOMES[name](world.home)


def test_a_conversation_is_exported_once_and_without_what_was_injected(world, harness):
    talk = harness.session().injected("House rules").prompt("Why is CI red?")
    talk.tool("bash", {"command": "pytest"}, "1 failed", thinking="Run it", is_error=True)
    talk.reply("A typo.").shell("echo `pwd` \\", "here")

    messages = world.run("sessions", "export", talk.id, "--format", "json").json()["messages"]

    assert [(m["role"], m.get("name"), m["content"], m.get("isError")) for m in messages] == [
        ("user", None, "Why is CI red?", None),
        ("assistant", None, "", None),
        ("tool", "bash", "1 failed", True),
        ("assistant", None, "A typo.", None),
        ("system", "shell", "$ echo `pwd` \\", None),
        ("system", "shell", "here", None),
    ]
    assert messages[1]["toolCalls"][0]["arguments"] == {"command": "pytest"}
    assert messages[1]["reasoning"].endswith("Run it")
    assert len({message["id"] for message in messages}) == len(messages)


def test_a_listing_has_the_title_the_last_prompts_and_their_times(harness):
    talk = harness.session("/home/dev/my blog")
    for number in range(4):
        asked = talk.prompt(f"Question {number}").now
        talk.tool("bash", {}, "x" * 200_000).reply("Answer")
    (unnamed,) = harness.sessions(prompts=3)
    talk.title("First name").title("Blog: it's #2").turn("More").tool("bash", {}, "x" * 600_000)

    assert (unnamed.title, unnamed.title_source) == ("Question 0", "first-prompt")
    assert unnamed.recent_prompts == ("Question 1", "Question 2", "Question 3")
    assert (unnamed.created_at, unnamed.last_human_activity_at) == (hours(0), asked)
    assert (unnamed.cwd, unnamed.resume.dir) == ("/home/dev/my blog",) * 2
    assert [(s.title, s.last_activity_at) for s in harness.sessions()] == [
        ("Blog: it's #2", talk.now)
    ]


def test_a_session_in_which_nothing_was_said_is_found_but_not_listed(world, harness):
    stub = harness.session().injected("House rules")

    assert harness.sessions() == []
    assert world.run("sessions", "show", stub.id, "--json").json()["title"] == "shop"


def test_only_edits_that_succeeded_are_listed(world, harness):
    talk = harness.session().prompt("Edit").edit("/src/a.py").edit("/src/b.py", is_error=True)

    shown = world.run("sessions", "show", talk.id, "--files").out

    assert "a.py" in shown
    assert "b.py" not in shown


def test_torn_and_fused_lines_cost_only_themselves(harness):
    talk = harness.session().turn("One", "Uno")
    talk.raw(b'{"type":"user","id":"cut in the mid').raw(b"\n\0\0\0").turn("Two \ud83d", "Dos")
    talk.path.write_bytes(talk.path.read_bytes().rstrip(b"\n"))
    talk.turn("Three", "Tres").raw(b'{"type":"mess')

    assert [text for _, text in harness.said(talk)] == [
        "One",
        "Uno",
        "Two �",
        "Dos",
        "Three",
        "Tres",
    ]
    assert harness.sessions(prompts=3)[0].recent_prompts == ("One", "Two �", "Three")


def test_a_relative_variable_is_honoured_and_made_absolute(world, name, monkeypatch):
    elsewhere = world.folder("elsewhere")
    talk = HOMES[name](elsewhere).session().turn("Hi")
    folder = {"gemini": "", "copilot": ".copilot", "pi": ".pi/agent"}[name]
    monkeypatch.chdir(world.home)
    world.environ[VARIABLES[name]] = f"elsewhere/{folder}"

    (session,) = world.run("sessions", "--json").json()

    assert session["id"] == talk.id
    assert session["resume"]["env"] == {VARIABLES[name]: str(elsewhere / folder)}


def test_a_kept_session_outlives_its_harness_and_is_restored_whole(world, harness, name):
    talk = harness.session(world.folder("shop")).turn("Keep the zebra").title("Zoo")
    if name != "pi":
        talk.subagent().turn("Count the okapis")
    root = world.home / f".{name}"
    before = {path: path.read_bytes() for path in root.rglob("*") if path.is_file()}
    (original,) = world.run("sessions", "--json").json()
    assert world.run("keep").status == 0
    shutil.rmtree(root)

    (kept,) = world.run("sessions", "search", "zebra", "--json").json()
    assert (kept["kept"], kept["title"], kept["cwd"]) == (True, "Zoo", original["cwd"])
    assert world.run("restore", talk.id).status == 0
    assert {path: path.read_bytes() for path in root.rglob("*") if path.is_file()} == before
    assert world.run("sessions", "--json").json()[0]["resume"] == original["resume"]


def test_a_copilot_folder_that_lost_its_events_does_not_hide_the_kept_copy(world):
    events = CopilotHome(world.home).session(world.folder("shop")).turn("Keep the zebra")
    original = events.path.read_bytes()
    succeed(world, "keep")
    events.path.unlink()
    succeed(world, "keep")

    assert listed(world)[events.id]["kept"]
    assert prompts(world, events.id) == ["Keep the zebra"]
    assert succeed(world, "restore", events.id, "--json").json()["written"] == [str(events.path)]
    assert events.path.read_bytes() == original
    assert "kept" not in listed(world)[events.id]


def test_usage_counts_each_reply_once_with_cached_tokens_apart(world, harness):
    harness.session().prompt("Hi").tool("bash", {}, "ok").reply("Done.")

    (row,) = world.run("usage", "--by", "harness", "--json").json()

    assert (row["inputTokens"], row["outputTokens"], row["cacheReadTokens"]) == (200, 60, 40)


@pytest.mark.parametrize("seed", range(3))
def test_fast_search_finds_what_reading_every_message_finds(harness, name, seed):
    rng, texts = random.Random(seed), ["$ ", "/skill:"]

    def text():
        texts.append("¦" + "".join(rng.choices(PIECES, k=rng.randint(1, 8))) + "¦")
        return texts[-1]

    for hour in range(8):
        talk = harness.session(at=hours(hour), ascii_only=rng.random() < 0.5).injected(text())
        talk.prompt(text()).tool("bash", {"a": text()}, text(), thinking=text()).reply(text())
        if rng.random() < 0.5:
            talk.shell(text(), text()).compact(text()).title(text())
        if name == "pi":
            talk.prompt(f'<skill name="ab" location="/s">\n{text()}\n</skill>\n\n{text()}')
        elif rng.random() < 0.5:
            talk.subagent().prompt(text()).tool("bash", {}, text()).reply(text())
        if name == "gemini" and not talk.ascii_only and rng.random() < 0.5:
            harness.as_document(talk)

    class Naive(harness.reader_type):
        def best_scope(self, session_id, term):
            return min(term.scopes)

    fast, naive = Catalog([harness.reader()]), Catalog([Naive.configured(harness.home, {})])
    hits = 0
    for _ in range(80):
        cuts = [
            s[(at := rng.randrange(len(s))) : at + rng.randint(1, 5)] for s in rng.sample(texts, 2)
        ]
        terms = [rng.choice([str.upper, str.lower, str])(cut) for cut in cuts[: rng.randint(1, 2)]]
        if split_query(terms) == terms:
            expected = [(hit.session.id, hit.scope) for hit in search(naive, terms)]
            assert [(hit.session.id, hit.scope) for hit in search(fast, terms)] == expected, terms
            hits += len(expected)
    assert hits > 50
