"""Both TUIs as real processes on a pseudo-terminal."""

import os
import re
import select
import signal
import sys
import time
from contextlib import suppress

import psutil
import pytest
from model_server import ModelServer
from tui_driver import PATIENCE_SECONDS

on_a_terminal = pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
LEAVES_FULL_SCREEN = "\x1b[?1049l"
STUCK_PLUGIN = """
import os, time, types, omnidevx_core

@omnidevx_core.hookimpl
def omnidevx_readers(home):
    def candidates(query, sieve):
        (home / "pid").write_text(str(os.getpid()))
        (home / "pid").rename(home / sieve.terms[0].text)
        time.sleep(600)

    return [types.SimpleNamespace(name="stuck", list=lambda query: [], candidates=candidates)]
"""


class Terminal:
    def __init__(self, world, *argv):
        self._ours, theirs = os.openpty()
        world.environ |= {"TERM": "xterm-256color", "COLUMNS": "100", "LINES": "30"}
        self.process = world.spawn(*argv, stdin=theirs, stdout=theirs, stderr=theirs)
        os.close(theirs)
        self._raw = b""

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self.process.kill()
        self.process.wait()
        os.close(self._ours)

    @property
    def raw(self):
        return self._raw.decode(errors="replace")

    def until(self, done):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not done():
            assert time.monotonic() < deadline, self.raw[-3000:]
            self._read()

    def _read(self):
        with suppress(OSError):  # A terminal reports its end as an error.
            while select.select([self._ours], [], [], 0.02)[0] and (
                data := os.read(self._ours, 65536)
            ):
                self._raw += data

    def sees(self, words):
        self.until(lambda: words in re.sub(r"\x1b\[[0-9;]*m", "", self.raw))

    def type(self, keys):
        os.write(self._ours, keys.encode())

    def status(self):
        self.until(lambda: self.process.poll() is not None)
        self._read()
        return self.process.returncode


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def files_in(folder):
    return {path: path.stat().st_mtime_ns for path in folder.rglob("*")}


@on_a_terminal
def test_bare_omnidevx_gives_the_terminal_back_then_becomes_the_agent_and_writes_nothing(world):
    wanted = world.claude.session(world.folder("shop")).turn("fix the cart")
    world.claude.session(world.folder("blog"), at=wanted.now).turn("write a post")
    agent = world.folder("bin") / "claude"
    agent.write_text('#!/bin/sh\necho "agent $$ in $PWD with $*"\nexit 7\n')
    agent.chmod(0o755)
    before = files_in(world.home)
    with Terminal(world) as terminal:
        terminal.sees("fix the cart")
        terminal.type("carx\x7ft\r")
        assert terminal.status() == 7
    said = f"agent {terminal.process.pid} in {wanted.cwd} with --resume {wanted.id}"
    assert said in terminal.raw.rpartition(LEAVES_FULL_SCREEN)[2]
    assert files_in(world.home) == before


@on_a_terminal
def test_the_picker_works_under_a_parent_that_ignores_its_children(world):
    world.claude.session().turn("fix the cart")
    usual = signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    try:
        terminal = Terminal(world)
    finally:
        signal.signal(signal.SIGCHLD, usual)
    with terminal:
        terminal.sees("fix the cart")
        terminal.type("\x11")
        terminal.status()
    assert "omnidevx:" not in terminal.raw.rpartition(LEAVES_FULL_SCREEN)[2]


@on_a_terminal
def test_warnings_wait_until_the_picker_has_closed(world):
    world.claude.session().turn("fix the cart")
    rollout = world.codex.thread().turn("broken").path
    rollout.rename(f"{rollout}.zst")
    with Terminal(world, "pick", "fix", "the cart") as terminal:
        terminal.sees('fix "the cart"')
        terminal.sees("1 skipped")
        terminal.type("\x03")
        assert terminal.status() == -signal.SIGINT
    during, _, after = terminal.raw.rpartition(LEAVES_FULL_SCREEN)
    assert ("omnidevx: skipped" in during, after.count("omnidevx: skipped")) == (False, 1)


@on_a_terminal
def test_a_chat_that_does_not_record_remembers_its_turns_and_leaves_no_file(world):
    before = files_in(world.home)
    with ModelServer() as model:
        world.environ |= model.environ
        with Terminal(world, "chat", "--no-record") as terminal:
            terminal.sees("not recorded")
            terminal.type("one\r")
            terminal.sees("15 tokens")
            terminal.type("two\r")
            terminal.sees("30 tokens")
            terminal.type("\x11")
            assert terminal.status() == 0
    assert [m["content"] for m in model.requests[1]["messages"]] == ["one", "echo: one", "two"]
    assert files_in(world.home) == before


@on_a_terminal
@pytest.mark.parametrize("ending", ["escape", "kill"])
def test_a_search_that_never_returns_ends_with_the_next_key_and_with_the_picker(world, ending):
    plugin = world.folder("plugins/stuck-1.dist-info") / "entry_points.txt"
    plugin.write_text("[omnidevx]\nstuck = stuck\n")
    (world.home / "plugins" / "stuck.py").write_text(STUCK_PLUGIN)
    world.environ["PYTHONPATH"] = str(world.home / "plugins")

    def searcher(term):
        terminal.until((world.home / term).exists)
        return psutil.Process(int((world.home / term).read_text()))

    with Terminal(world, "pick", "a") as terminal:
        first = searcher("a")
        terminal.type("b")
        second = searcher("ab")
        terminal.until(lambda: has_ended(first))
        everyone = psutil.Process(terminal.process.pid).children(recursive=True)
        assert second in everyone
        terminal.type("\x1b") if ending == "escape" else terminal.process.kill()
        terminal.until(lambda: all(map(has_ended, everyone)))


def test_without_a_terminal_the_picker_names_the_commands_to_use(world):
    status, out, err = world.run("pick")
    assert (status, out) == (2, "")
    assert "omnidevx sessions" in err


def test_an_unknown_harness_is_refused_before_the_screen_is_taken(world):
    status, _, err = world.run("pick", "--harness", "nope", terminal=(80, 24))
    assert (status, "no harness named 'nope'" in err) == (2, True)


@on_a_terminal
def test_a_crash_is_reported_without_the_values_of_variables(world):
    world.claude.session().turn("fix the cart")
    (world.folder("site") / "sitecustomize.py").write_text(
        "from omnidevx.tui.picker import Picker\n"
        "Picker.action_state = lambda self, private='hush'.upper(): 1 / 0\n"
    )
    world.environ["PYTHONPATH"] = str(world.home / "site")
    with Terminal(world) as terminal:
        terminal.sees("fix the cart")
        terminal.type("\x13")
        assert terminal.status() == 1
    assert ("ZeroDivisionError" in terminal.raw, "HUSH" in terminal.raw) == (True, False)
