"""What Gemini CLI, Copilot CLI and pi record is listed, read, counted, kept and handed on."""

import json

import pytest

from mock_chat import SUBTASK


@pytest.fixture(params=["copilot", "gemini", "pi"])
def agent(request):
    return request.getfixturevalue(request.param)


def test_a_session_is_listed_and_resumes_with_its_history(world, agent):
    (world.project / "aardvark.txt").touch()
    session = agent.headless("Please list the files")
    prompt, _, result, reply = agent.said(session)

    assert (session["cwd"], session["state"]) == (str(world.project), "resumable")
    assert (prompt[1], reply[1]) == ("Please list the files", "The tool finished.")
    assert "aardvark.txt" in result[1]
    assert agent.output_tokens() == [2 * 30]

    terminal = world.terminal("omnidevx", "sessions", "resume", session["id"], cwd=world.home)
    terminal.wait_for("The tool finished.")
    assert agent.ask(agent.ready(terminal), "Go on")["id"] == session["id"]
    assert agent.mock.requests_with("Please list the files", "aardvark.txt", "Go on")


def test_an_open_session_is_running_until_its_process_dies(world, agent):
    session = agent.ask(agent.start(), "Hello")

    assert session["state"] == "running"
    assert "running" in world.omnidevx("sessions", "resume", session["id"], check=False).stderr
    world.kill(world.processes())
    assert world.session(session["id"])["state"] == "resumable"


def test_a_kept_session_resumes_after_its_folder_is_deleted(world, agent):
    session = agent.headless("Remember the aardvark")
    world.omnidevx("keep")
    agent.delete_history()

    world.omnidevx("restore", session["id"])

    resume = world.session(session["id"])["resume"]["argv"][1:]
    assert agent.headless("Go on", *resume)["id"] == session["id"]
    assert agent.mock.requests_with("Remember the aardvark", "Go on")


@pytest.mark.parametrize(("target", "resume"), [("claude", "--resume"), ("codex", "resume")])
def test_a_session_goes_on_in_another_agent(world, agent, request, target, resume):
    other = request.getfixturevalue(target)
    (world.project / "okapi.txt").touch()
    source = agent.headless("Please list the files")

    handed = world.omnidevx("fork", source["id"], "--to", target, "--json")
    other.headless(resume, json.loads(handed.stdout)["id"], "Go on")

    assert other.mock.requests_with("Please list the files", "okapi.txt", "Go on")


def test_compaction_keeps_every_turn_undoing_drops_one_and_a_fork_inherits_the_rest(agent):
    terminal, prompts = agent.start(), ["First", "Second", "Third", "Fourth"]
    parent = agent.ask(terminal, *prompts)
    agent.compact(terminal, parent)
    agent.ask(terminal, "Regretted")
    agent.undo(terminal, "Regretted")

    outline = agent.outline(agent.ask(terminal, "Instead"))

    at = outline.index("compaction") if agent.keeps_recent_turns else len(prompts)
    assert outline == [*prompts[:at], "compaction", *prompts[at:], "Instead"]
    if agent.fork_command:
        fork = agent.ask(agent.fork(terminal), "Further")
        assert (agent.outline(parent), agent.outline(fork)) == (outline, [*outline, "Further"])
        assert (fork["parentId"], agent.output_tokens()[0]) == (parent["id"], 30)


@pytest.mark.parametrize("agent", ["copilot", "gemini"], indirect=True)
def test_a_subagents_work_is_found_and_counted_under_its_parent(world, agent):
    session = agent.headless("Please delegate this")

    found = world.omnidevx("sessions", "search", SUBTASK, *agent.subagent_words, "--json")

    assert [hit["id"] for hit in json.loads(found.stdout)] == [session["id"]]
    assert agent.outline(session) == ["Please delegate this"]
    assert agent.output_tokens() == [3 * 30]
