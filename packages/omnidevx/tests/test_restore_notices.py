"""What `restore` and `keep --forget` tell the person, beside their result."""

import shutil
from datetime import timedelta

import pytest
from cli_world import NOW
from gemini_builder import GeminiHome
from keep_helpers import delete_originals, kept, succeed, vault_of
from tui_driver import Picking, asynchronous

from omnidevx_core.locking import exclusive


def lost_gemini_session(world, days_old):
    gemini = GeminiHome(world.home)
    chat = gemini.session(world.folder("shop"), at=NOW - timedelta(days=days_old)).turn("Hi")
    succeed(world, "keep")
    shutil.rmtree(gemini.root / "tmp")
    return chat


@pytest.mark.parametrize("flags", [(), ("--json",)])
@pytest.mark.parametrize(
    ("days", "when"), [(45, "as soon as it next starts"), (25, "within a week")]
)
def test_restore_says_when_a_session_will_be_deleted_again(world, days, when, flags):
    chat, settings = lost_gemini_session(world, days), world.home / ".gemini" / "settings.json"

    assert succeed(world, "restore", chat.id, *flags).err == (
        f"gemini deletes a session after 30 idle days, and may delete this one again {when}. "
        f'Resume it first, or raise "general.sessionRetention.maxAge" in {settings}. '
        "The kept copy stays.\n"
    )


@pytest.mark.parametrize(("days", "retention"), [(5, "{}"), (45, '{"enabled": false}')])
def test_restore_has_no_warning_for_a_session_that_is_safe(world, days, retention):
    chat = lost_gemini_session(world, days)
    world.folder(".gemini").joinpath("settings.json").write_text(
        f'{{"general": {{"sessionRetention": {retention}}}}}'
    )

    assert succeed(world, "restore", chat.id).err == ""


def test_restoring_restarts_a_clock_that_goes_by_mtime(world):
    session = world.claude.session(at=NOW - timedelta(days=45)).turn("Hi")
    succeed(world, "keep")
    delete_originals(world)

    assert succeed(world, "restore", session.id).err == ""


@asynchronous
async def test_the_picker_says_so_too_before_it_goes_on(world):
    chat = lost_gemini_session(world, 45)
    async with Picking(world) as tui:
        await tui.press("enter")
        await tui.sees("2 Restore it")
        await tui.press("2")
        await tui.sees("may delete this one again", "1 Go on")
        await tui.press("1")
        assert (await tui.result()).argv == ("gemini", "--resume", chat.id)


@pytest.mark.parametrize("command", [("restore",), ("keep", "--forget")])
def test_a_command_that_waits_for_the_lock_says_so_and_then_goes_on(world, command):
    session = world.claude.session().turn("Hi")
    succeed(world, "keep")
    delete_originals(world)

    with exclusive(vault_of(world) / "keep.lock"):
        process = world.spawn(*command, session.id, text=True)
        assert process.stderr.readline() == "Waiting for a keep to finish.\n"
        assert (list(kept(world)), session.path.exists()) == ([session.id], False)
    process.communicate(timeout=60)

    restored = command == ("restore",)
    assert (process.returncode, session.path.exists(), bool(kept(world))) == (0, restored, restored)
