"""What is particular to the real Gemini CLI."""

import json
import re


def test_an_early_document_is_resumed_and_still_listed_once(world, gemini):
    session, log = gemini.headless("Remember the aardvark"), gemini.log()
    header, *records = map(json.loads, log.read_text().splitlines())
    document = header | {"messages": [record for record in records if "id" in record]}
    gemini.delete_history()
    name = f".gemini/tmp/{header['projectHash']}/chats/{log.stem}.json"
    world.write(name, json.dumps(document, indent=2))

    assert [found["id"] for found in gemini.sessions()] == [session["id"]]
    gemini.headless("Go on", "--resume", session["id"])

    assert [found["cwd"] for found in gemini.sessions()] == [str(world.project)]
    assert gemini.outline(session) == ["Remember the aardvark", "Go on"]
    assert gemini.output_tokens() == [2 * 30]


def test_an_expired_session_is_deleted_whatever_its_mtime_and_resumes_once_restored(world, gemini):
    session, log = gemini.headless("Remember the aardvark"), gemini.log()
    log.write_text(re.sub(r'"\d{4}(-\d\d-\d\dT)', r'"2024\1', log.read_text()))
    log.rename(log.with_name(re.sub(r"^session-\d{4}", "session-2024", log.name)))
    world.omnidevx("keep")

    gemini.ask(gemini.start(), "Unrelated")
    assert world.session(session["id"])["kept"]

    # Restoring does not restart its clock.
    assert "Resume it first" in world.omnidevx("restore", session["id"]).stderr
    gemini.ask(gemini.start(), "Unrelated again")
    assert world.session(session["id"])["kept"]

    world.kill(world.processes())
    world.omnidevx("restore", session["id"])
    gemini.ready(world.terminal("omnidevx", "sessions", "resume", session["id"]))
    world.kill(world.processes())
    gemini.ask(gemini.start(), "Unrelated once more")
    assert "kept" not in world.session(session["id"])

    world.kill(world.processes())
    terminal = gemini.ready(world.terminal("omnidevx", "sessions", "resume", session["id"]))
    assert gemini.outline(gemini.ask(terminal, "Go on")) == ["Remember the aardvark", "Go on"]
