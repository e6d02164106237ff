"""What is particular to the real Copilot CLI."""

import pytest


@pytest.mark.parametrize("prompt", ['It\'s: part #1 — "é" 日本語', "Two\n  lines\ta \\ tab"])
def test_a_name_made_of_the_first_prompt_is_recognised(copilot, prompt):
    session = copilot.headless(prompt)

    assert (session["title"], session["titleSource"]) == (" ".join(prompt.split()), "first-prompt")


def test_a_killed_session_is_interrupted_until_it_is_resumed(world, copilot):
    session = copilot.ask(copilot.start(), "Hello")
    assert world.sessions("--interrupted") == []

    world.kill(world.processes())
    copilot.headless("Unrelated")
    assert [found["id"] for found in world.sessions("--interrupted")] == [session["id"]]

    copilot.headless("Go on", f"--resume={session['id']}")
    assert world.sessions("--interrupted") == []
