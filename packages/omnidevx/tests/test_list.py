import json
import os
import random
import re
import signal
import subprocess
import sys
from datetime import timedelta
from importlib.resources import files

import jsonschema
import pytest
from claude_builder import START
from rich.cells import cell_len

import omnidevx
from omnidevx.cli.commands import COMMANDS

CLAUDE_ID = "3f9a1c20-0000-4000-8000-000000000001"
CODEX_ID = "01a2d7bd-317c-7c72-a403-ed4ae827dfcc"
posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals or symlinks")


def hours(count):
    return START + timedelta(hours=count)


def titles(result):
    return [session["title"] for session in result.json()]


@pytest.fixture
def two(world):
    world.claude.session(world.folder("shop"), id=CLAUDE_ID).turn("Fix the cart").turn("And tax")
    world.codex.thread("/srv/api", id=CODEX_ID, at=hours(3)).turn("Add retries")
    return world


def test_the_table(two):
    assert two.run("sessions").out.replace("\\", "/").splitlines() == [
        "HARNESS      ID        CWD       LAST HUMAN  LAST ACTIVE  STATE      TITLE",
        "codex        01a2d7bd  /srv/api  29m ago     29m ago      resumable  Add retries",
        "claude-code  3f9a1c20  ~/shop    3h ago      3h ago       resumable  Fix the cart",
    ]


@pytest.mark.parametrize("columns", [20, 40, 60, 80, 100, 200])
def test_the_table_fits_the_terminal(two, columns):
    two.claude.session("/home/日本語/" + "deep/" * 30).turn("修正 😀 ❤️ e\u0301\n\x1b[31m" * 30)

    out = two.run("sessions", terminal=(columns, 24)).out

    assert len(out.splitlines()) == 4
    assert max(map(cell_len, out.splitlines())) <= columns
    assert "\x1b" not in out
    assert "修正" in out


def test_a_long_id_costs_only_its_own_row_some_columns(world):
    for ending in "12":
        world.claude.session(id=CLAUDE_ID[:-1] + ending).turn("Fix the cart, and then the checkout")

    world.codex.thread(world.folder("api"), at=hours(-9)).turn("Add retries to each of the calls")

    heading, long, _, usual = world.run("sessions", terminal=(80, 24)).out.splitlines()

    assert heading.split() == ["HARNESS", "ID", "CWD", "HUMAN", "ACTIVE", "STATE", "TITLE"]
    assert re.fullmatch(f"claude-code {CLAUDE_ID[:-1]}[12] .*Fix the cart.*", long)
    assert (usual.index("~"), usual.index("Add")) == (heading.index("CWD"), heading.index("TITLE"))
    assert max(map(len, (long, usual))) <= 80


def test_colour_is_for_terminals_that_want_it(two):
    del two.environ["NO_COLOR"]

    assert "\x1b[" in two.run("sessions", terminal=(80, 24)).out
    assert "\x1b[" not in two.run("sessions").out


def test_a_terminal_gets_a_screenful_and_a_pipe_gets_everything(world):
    for hour in range(12):
        world.claude.session(at=hours(hour)).turn("Hello")

    screen = world.run("sessions", terminal=(80, 10))

    assert len(screen.out.splitlines()) == 7
    assert screen.err == "Showing the newest 6. Use -n N for more, or -n 0 for all.\n"
    assert len(world.run("sessions").out.splitlines()) == 13
    assert len(world.run("sessions", "-n", "0", terminal=(80, 10)).out.splitlines()) == 13


def test_printed_ids_are_unique_among_sessions_that_are_not_shown(two):
    two.codex.thread(id=CODEX_ID[:11] + "ff" + CODEX_ID[13:]).turn("Twin").archive()

    shown = two.run("sessions", "-n", "1").out.splitlines()[1].split()[1]

    assert shown == CODEX_ID[:12]
    assert two.run("sessions", "show", shown, "--json").json()["id"] == CODEX_ID


def test_json_follows_the_schema_and_matches_the_library(two):
    schema = json.loads((files("omnidevx_core") / "schemas" / "session.json").read_text())
    catalog = omnidevx.default_catalog(two.home, {})

    printed = two.run("sessions", "--json").json()

    assert printed == [session.to_json() for session in omnidevx.Filter().select(catalog)]
    assert len(printed) == 2
    for session in printed:
        jsonschema.validate(session, schema)


@pytest.mark.parametrize(
    ("flags", "expected"),
    [
        (["--harness", "Claude"], ["Fix the cart"]),
        (["--harness", "codex,claude-code"], ["Add retries", "Fix the cart"]),
        (["--since", "90m"], ["Add retries"]),
        (["--since", "2 Days"], ["Add retries", "Fix the cart"]),
        (["--since", "2027-01-01T13:00Z"], ["Add retries"]),
        (["--since", "2027/1/3"], []),
        (["--since", "0001-01-01", "--until", "9999-12-31"], ["Add retries", "Fix the cart"]),
        (["--since", "9999-12-31"], []),
        (["--until", "90m"], ["Fix the cart"]),
        (["--since", "2027-01-01T13:00Z", "--until", "2027-01-09"], ["Add retries"]),
        (["--state", "running"], []),
        (["--state", "RESUMABLE", "-n", "1"], ["Add retries"]),
        (["--all"], ["Add retries", "Fix the cart", "Archived"]),
        (["--no-content"], ["api", "shop"]),
    ],
)
def test_filters(two, flags, expected):
    two.codex.thread(at=hours(-100)).turn("Archived").archive()

    assert titles(two.run("sessions", "--json", *flags)) == expected


@posix_only
@pytest.mark.parametrize("typed", [".", "~/shop", "../shop/", "~/link"])
def test_cwd_takes_a_directory_and_those_below_it(world, monkeypatch, typed):
    monkeypatch.chdir(world.folder("shop"))
    (world.home / "link").symlink_to(world.home / "shop")
    for hour, name in enumerate(["shop", "shop/gone", "link/sub", "shop-old", "."]):
        world.claude.session(world.home / name, at=hours(-hour)).turn(name)

    found = titles(world.run("sessions", "--json", f"--cwd={typed}"))

    assert found == ["shop", "shop/gone", "link/sub"]


@pytest.mark.parametrize("seed", range(5))
def test_a_short_list_is_the_start_of_the_full_one(world, seed):
    rng = random.Random(seed)
    for _ in range(30):
        start = rng.choice([world.claude.session, world.codex.thread])
        session = start(world.home / rng.choice("ab"), at=hours(rng.randrange(8))).turn("Hello")
        os.utime(session.path, (session.now.timestamp() + rng.choice([0, 0, 10**5]),) * 2)

    for flags in ([], ["--cwd", "~/a"], ["--harness", "codex"], ["--since", "1h"]):
        full = world.run("sessions", "--json", *flags).json()
        times = [session["lastActivityAt"] for session in full]
        assert times == sorted(times, reverse=True)
        assert world.run("sessions", "--json", "-n", "4", *flags).json() == full[:4]


def test_with_no_sessions_it_says_where_it_looked(world):
    world.environ["CODEX_HOME"] = str(world.home / "elsewhere")

    status, out, err = world.run("sessions")

    assert (status, out) == (0, "")
    assert str(world.home / ".claude" / "projects") in err
    assert str(world.home / "elsewhere" / "sessions") in err


@pytest.mark.parametrize(
    ("words", "status", "message"),
    [
        ("sessions show ffff", 1, "no session ID starts with 'ffff'"),
        ("sessions show 3f9", 2, "type at least 4 characters"),
        ("sessions show vim:3f9a", 2, "no harness named 'vim'; installed: "),
        ("sessions --harness vim", 2, "no harness named 'vim'"),
        ("sessions --since soon", 2, "is not a duration or a date"),
        ("sessions --since 99999999999d", 2, "is not a duration or a date"),
        ("sessions --since 01/02/2027", 2, "write the year first"),
        ("sessions --since 1h --until 2d", 2, "--since is later than --until"),
        ("sessions --state asleep", 2, "choose from running, resumable, unknown"),
        ("sessions -n -1", 2, "not a whole number"),
        ("sessions --bogus", 2, "see `omnidevx sessions list --help`"),
        ("search x", 2, "did you mean `omnidevx sessions search`?"),
        ("sesions", 2, "did you mean `omnidevx sessions`?"),
    ],
)
def test_bad_input_gets_one_clear_line(two, words, status, message):
    result = two.run(*words.split())

    assert (result.status, result.out, result.err.count("\n")) == (status, "", 1)
    assert message in result.err


def test_a_bad_file_is_named_once_and_the_rest_are_listed(two):
    bad = two.codex.thread().turn("Bad").compress().path
    bad.write_bytes(b"junk")

    result = two.run("sessions", "--json")

    assert (result.status, len(result.json())) == (0, 2)
    assert result.err.startswith(f"omnidevx: skipped {bad}: damaged zstd")
    assert result.err.count("\n") == 1


def test_show(two):
    lines = two.run("sessions", "show", " 3F9A ").out.splitlines()

    assert [line for line in lines if "ago)" not in line][:-1] == [
        "Fix the cart",
        f"  Session      claude-code:{CLAUDE_ID}",
        "  State        resumable",
        f"  Directory    {two.home / 'shop'}",
        "  Branch       main",
        "  Model        claude-opus-5-6",
        "",
        "Recent prompts",
        "  > Fix the cart",
        "  > And tax",
        "",
        "Resume",
    ]
    assert CLAUDE_ID in lines[-1]


@pytest.mark.parametrize("flags", [[], ["--json"]])
def test_show_without_content_says_nothing_that_was_said(two, flags):
    out = two.run("sessions", "show", "3f9a", "--no-content", *flags).out

    assert CLAUDE_ID in out
    assert "cart" not in out
    assert "tax" not in out


def test_version_names_the_readers(world):
    first, second = world.run("version").out.splitlines()

    assert first.startswith("omnidevx 0.")
    assert {"claude-code", "codex"} <= set(second.removeprefix("readers: ").split(", "))


@pytest.mark.parametrize("command", COMMANDS)
def test_every_command_has_help(world, command):
    result = world.run(*command.split(), "--help")

    assert (result.status, result.err) == (0, "")
    assert result.out.startswith(f"usage: omnidevx {command}")
    assert command in world.run("--help").out


def test_a_listing_imports_nothing_heavy(two):
    command = [sys.executable, "-X", "importtime", "-m", "omnidevx", "sessions"]

    done = subprocess.run(command, env=two.process_environ(), capture_output=True, text=True)

    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    heavy = {"msgspec", "rich", "textual", "sqlite3", "importlib.metadata", "subprocess", "asyncio"}
    assert "omnidevx_core" in imported
    assert imported & heavy == set()


@posix_only
@pytest.mark.parametrize("interrupt", [False, True], ids=["closed pipe", "ctrl-c"])
def test_being_cut_off_is_silent(world, interrupt):
    session = world.claude.session().turn("Hello", "word " * 200_000)

    with world.spawn("sessions", "export", session.id) as process:
        process.stdout.read(10)
        if interrupt:
            process.send_signal(signal.SIGINT)
            process.stdout.read()
        process.stdout.close()
        assert (process.stderr.read(), process.wait()) == (b"", -2 if interrupt else 141)


@posix_only
def test_a_deleted_working_directory_is_named_only_where_it_matters(two, monkeypatch):
    monkeypatch.chdir(gone := two.folder("gone"))
    gone.rmdir()

    assert "current directory is gone" in two.run("sessions", "--cwd", ".").err
    assert two.run("sessions").status == two.run("store", "new").status == 0


@pytest.mark.parametrize("terminal", [None, (80, 24)], ids=["pipe", "terminal"])
def test_json_is_one_array_however_it_is_written(two, monkeypatch, terminal):
    monkeypatch.setattr("omnidevx.cli.output._JSON_BATCH", 1)

    assert titles(two.run("sessions", "--json", terminal=terminal)) == [
        "Add retries",
        "Fix the cart",
    ]
    assert two.run("sessions", "--json", "--cwd", "/nowhere", terminal=terminal).json() == []
