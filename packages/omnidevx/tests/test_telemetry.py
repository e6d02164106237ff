import json
import os
import re
import shutil
import stat
import sys
import time
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest
from claude_builder import START, USAGE
from telemetry_world import Telemetry, spend

from omnidevx.display import width
from omnidevx.telemetry.folder import EventFolder
from omnidevx_claudecode import plugin as claude_plugin
from omnidevx_core import hookimpl
from omnidevx_core.collecting import Place, Source

ONE = (10, 40, 3000, 200)
TWO = (20, 80, 6000, 400)
DAY = timedelta(days=1)


@pytest.fixture
def world(tmp_path):
    return Telemetry(tmp_path)


@pytest.fixture
def zone():
    """Set the local time zone, with a POSIX rule that needs no database."""
    if not hasattr(time, "tzset"):
        pytest.skip("the time zone cannot be changed here")
    with pytest.MonkeyPatch.context() as patch:
        yield lambda rule: (patch.setenv("TZ", rule), time.tzset())
    time.tzset()


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_an_event_says_who_where_and_how_much(world):
    session = world.claude.session(world.home / "shop").turn("Hi")

    events = world.collect("--person", " ada@example.com ")

    assert [event["type"] for event in events].count("ai.session.started") == 1
    assert events[-1] == {
        "id": events[-1]["id"],
        "type": "ai.message.completed",
        "timestamp": "2027-01-01T12:00:02.000Z",
        "subject": {"personId": "ada@example.com"},
        "source": {"provider": "anthropic", "product": "claude-code", "version": "2.1.358"},
        "context": {"sessionId": session.id, "workspace": f"~{os.sep}shop", "gitBranch": "main"},
        "attributes": {
            "model": "claude-opus-5-6",
            "inputTokens": 10,
            "outputTokens": 40,
            "cacheReadTokens": 3000,
            "cacheWriteTokens": 200,
        },
    }


def test_ids_do_not_change_between_releases(world):
    """Folders that people already have would count every reply twice."""
    world.claude.session().reply("Hi", message_id="msg_01XFDUDYJgAACzvnptvVoYEL")

    assert world.collected("message.completed")[0]["id"] == "811918d92b7b2772d44c02022509c4b4"


def test_nobody_is_named_until_a_person_is_given_and_then_the_name_stays(world):
    world.claude.session().turn("Hi")

    assert not any("subject" in event for event in world.collect())
    named = world.collect("--person", "ada")
    assert [event["subject"] for event in named] == [{"personId": "ada"}] * 3
    assert world.collect("--person", "bob") == world.collect() == named


def test_collecting_again_reads_only_what_has_changed(world):
    session = world.claude.session().turn("Hi")
    spend(world.codex.thread().turn("Hi"))
    world.collect()
    before = snapshot(world.store)

    assert world.run("collect").out.startswith("Read 0 of 2 transcripts. Added 0 events in ")
    assert snapshot(world.store) == before
    session.turn("More")
    assert world.run("collect").out.startswith(
        "Read 1 of 2 transcripts. Added 2 events, over 1 day"
    )


def test_a_reply_collected_while_it_streams_is_completed_later(world):
    session, same = world.claude.session().prompt("Hi"), {"message_id": "msg_" + "a" * 24}
    session.reply("Hm", usage=USAGE | {"output_tokens": 1}, **same)
    world.collect()
    session.reply("Done", **same)

    assert world.usage() == {session.id: ONE}
    assert [e["attributes"]["outputTokens"] for e in world.collected("message.completed")] == [40]


def test_events_outlive_transcripts_and_a_restored_copy_adds_nothing(world):
    gone, kept = world.claude.session().turn("Hi"), world.claude.session().turn("Hi")
    events, content = world.collect(), gone.path.read_bytes()
    gone.path.unlink()
    kept.turn("Not collected yet")

    assert world.usage() == {kept.id: TWO, gone.id: ONE}
    gone.path.write_bytes(content)
    assert world.usage() == {kept.id: TWO, gone.id: ONE}
    assert len(world.collect()) == len(events) + 2


@pytest.mark.parametrize("to", ["claude-code", "codex"])
@pytest.mark.parametrize("source", ["claude-code", "codex", "old codex"])
def test_omnidevx_fork_adds_nothing_until_the_fork_is_used(world, source, to):
    shop = world.folder("shop")
    if source == "claude-code":
        parent = world.claude.session(shop).prompt("Hi").tool("Read", {}, "text").reply("Done")
    else:
        parent = world.codex.thread(shop, legacy=source != "codex").prompt("Hi")
        spend(parent.tool("shell", {"command": ["ls"]}, "a.txt")).reply("Done")
    usage, events = world.usage(), world.collect()

    fork = world.run("fork", parent.id, "--to", to, "--json").json()
    assert world.run("fork", fork["id"]).status == 0

    assert world.usage("session", "--store", world.folder("none")) == usage
    assert world.collect() == events
    shutil.rmtree(world.store)
    assert world.collect() == events


@pytest.mark.parametrize("by", ["day", "model", "harness", "project", "session"])
def test_every_grouping_is_the_same_from_transcripts_and_from_events(world, by):
    world.claude.session(world.home / "shop").turn("Hi").reply("More", model="claude-haiku-5")
    spend(world.codex.thread("/srv/blog", at=START + DAY).turn("Hi"), cached=60)
    live = world.usage(by)
    world.collect()

    assert len(live) > 1
    assert [sum(column) for column in zip(*live.values(), strict=True)] == [60, 90, 6060, 400]
    assert world.usage(by) == live
    shutil.rmtree(world.claude.root)
    shutil.rmtree(world.codex.root)
    assert world.usage(by) == live


def test_days_are_local_and_both_bounds_are_inclusive(world, zone):
    zone("IST-5:30")
    for minute in (29, 31):
        world.claude.session(at=datetime(2027, 1, 1, 18, minute, tzinfo=UTC)).turn("Hi")

    assert world.usage("day") == {"2027-01-01": ONE, "2027-01-02": ONE}
    assert world.usage("day", "--until", "2027-01-01") == {"2027-01-01": ONE}
    assert world.usage("day", "--since", "2027-01-02", "--until", "2027-01-02") == {
        "2027-01-02": ONE
    }
    assert len(world.collect("--until", "2027-01-01")) == 3
    assert [path.name for path in world.store.glob("*.jsonl")] == ["2027-01-01.jsonl"]


def test_what_a_narrow_collect_left_out_is_still_counted_and_collected_later(world, zone):
    zone("UTC0")
    session = world.claude.session().turn("Hi")
    session.now += DAY
    session.turn("Again")

    assert len(world.collect("--since", "2027-01-02")) == 2
    assert world.run("collect", "--since", "2027-01-02").out.startswith("Read 0 of 1")
    assert world.usage() == {session.id: TWO}
    assert len(world.collect()) == 5


def test_usage_and_a_dry_run_write_nothing(world):
    world.claude.session().turn("Hi")
    before = snapshot(world.home)

    world.usage()
    assert "Would add 3 events" in world.run("collect", "--dry-run").out
    assert snapshot(world.home) == before
    assert not world.store.parent.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows has no such modes")
def test_the_folder_is_private(world):
    world.claude.session().turn("Hi")
    world.collect()

    assert stat.S_IMODE(world.store.stat().st_mode) == 0o700
    assert {path.name: stat.S_IMODE(path.stat().st_mode) for path in world.store.iterdir()} == (
        dict.fromkeys(["2027-01-01.jsonl", "FORMAT", ".checkpoint", ".lock"], 0o600)
    )


@pytest.mark.parametrize(
    "change",
    [
        lambda data: b"",
        lambda data: data[:-30],
        lambda data: b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n\r\n"),
        lambda data: data.replace(b'":', b'": '),
        lambda data: data + data,
    ],
    ids=["emptied", "torn", "saved on Windows", "reformatted", "doubled"],
)
def test_a_day_file_that_was_changed_neither_loses_nor_doubles_anything(world, change):
    session = world.claude.session().turn("Hi")
    world.collect()
    path = world.store / "2027-01-01.jsonl"
    path.write_bytes(change(path.read_bytes()))
    session.turn("More")

    assert world.usage() == {session.id: TWO}
    world.run("collect")
    assert len(world.stored()) == 5


def test_a_line_that_is_no_event_is_kept(world):
    world.claude.session().turn("Hi")
    world.store.mkdir(parents=True)
    (world.store / "2027-01-01.jsonl").write_text("my note")

    world.run("collect")

    assert (world.store / "2027-01-01.jsonl").read_text().startswith("my note\n{")


def test_a_run_that_is_interrupted_leaves_whole_files_and_is_made_good(world, monkeypatch):
    session = world.claude.session().turn("Hi")
    events = world.collect()
    session.turn("More")

    def interrupt(*_):
        raise KeyboardInterrupt

    with monkeypatch.context() as patch:
        patch.setattr(os, "replace", interrupt)
        assert world.run("collect").status == 130

    assert world.stored() == events
    assert len(world.collect()) == 5


def test_runs_at_once_take_turns(world):
    for day in range(20):
        world.claude.session(at=START + day * DAY).turn("Hi")

    with EventFolder(world.store).locked(on_wait=pytest.fail):
        runs = [world.spawn("collect") for _ in range(3)]
        assert all(run.stderr.readline().startswith(b"Waiting for another") for run in runs)
    added = [re.search(rb"Added (\d+)", run.communicate()[0])[1] for run in runs]

    assert sorted(added) == [b"0", b"0", b"60"]
    assert len(world.stored()) == 60


def test_progress_shows_on_a_terminal(world, monkeypatch):
    monkeypatch.setattr("omnidevx.cli.output._PROGRESS_AFTER_SECONDS", 0)
    world.claude.session().turn("Hi")

    assert "reading transcripts 0 of 1" in world.run("collect", terminal=(80, 24)).err


@pytest.mark.parametrize("fault", ["sources", "read", "counts"])
def test_a_failing_collector_costs_only_itself_and_its_error_is_not_quoted(world, fault):
    class Broken:
        name = provider = "broken"

        def sources(self):
            if fault == "sources":
                raise RuntimeError("my secret plan")
            return [Source("one", "1")]

        def read(self, source, recorder):
            if fault == "read":
                raise RuntimeError("my secret plan")
            recorder.place = Place("one")
            recorder.reply("key", START, "model", "my secret plan", 1)

        @hookimpl
        def omnidevx_collectors(self):
            return [self]

    world.plugins = {"broken": Broken(), "claude": claude_plugin}
    session = world.claude.session().turn("Hi")

    # The second `collect` shows that what failed is tried again.
    for command in (["usage", "--by", "session"], ["collect"], ["collect"]):
        result = world.run(*command)
        assert result.status == 0
        assert re.fullmatch(r"omnidevx: skipped [\w ]+: (Runtime|Type)Error\n", result.err)
    assert [event["context"]["sessionId"] for event in world.stored()] == [session.id] * 3


def test_the_table_has_bars_and_totals(world):
    world.claude.session().turn("Hi")
    spend(world.codex.thread(), 1000, 83)

    assert world.run("usage", "--by", "Harness", terminal=(80, 24)).out == (
        "HARNESS      INPUT  OUTPUT  CACHE READ  CACHE WRITE  TOTAL\n"
        "claude-code     10      40       3,000          200  3,250  ████████████████████\n"
        "codex        1,000      83           0            0  1,083  ██████▋\n"
        "Total        1,010     123       3,000          200  4,333\n"
    )


@pytest.mark.parametrize("columns", [50, 60, 80, 200])
def test_the_table_fits_the_terminal(world, columns):
    spend(world.codex.thread("/srv/" + "日本語" * 30), 987_654_321_000, 999_600, cached=1234)

    lines = world.run("usage", "--by", "project", terminal=(columns, 24)).out.splitlines()

    assert len(lines) == 3
    assert max(map(width, lines)) <= columns


def test_an_empty_history_says_so(world):
    assert world.usage() == {}
    assert world.run("usage").err.startswith("No token usage was found")


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        (["usage", "--since", "soon"], "try 90m"),
        (["usage", "--since", "2027-02-01", "--until", "2027-01-01"], "swap them"),
        (["usage", "--store", "~/missing"], "there is no folder"),
        (["collect", "--person", " "], "one line"),
        (["collect", "--store", ""], "name a folder"),
        (["collect", "--store", __file__], "not a folder"),
    ],
)
def test_wrong_usage_is_explained(world, words, advice):
    result = world.run(*words)

    assert (result.status, result.out) == (2, "")
    assert advice in result.err


@pytest.mark.parametrize("command", ["collect", "usage"])
def test_a_folder_in_another_format_is_left_alone(world, command):
    world.claude.session().turn("Hi")
    world.store.mkdir(parents=True)
    (world.store / "FORMAT").write_text("2\n")

    result = world.run(command)

    assert (result.status, os.listdir(world.store)) == (1, ["FORMAT"])
    assert "upgrade omnidevx" in result.err


def test_the_documented_query_adds_up_several_machines(tmp_path, monkeypatch):
    import duckdb

    laptop, desktop, other = (Telemetry(tmp_path / name) for name in ("laptop", "desktop", "other"))
    laptop.claude.session().turn("On both of Ada's machines")
    shutil.copytree(laptop.claude.root, desktop.claude.root, dirs_exist_ok=True)
    desktop.claude.session().turn("Only here")
    spend(other.codex.thread().turn("Hi"))
    laptop.run("collect", "--store", tmp_path / "team" / "laptop")
    desktop.run("collect", "--person", "ada", "--store", tmp_path / "team" / "desktop")
    other.run("collect", "--person", "bob", "--store", tmp_path / "team" / "other")
    page = (Path(__file__).parents[3] / "docs" / "telemetry.md").read_text("utf-8")
    monkeypatch.chdir(tmp_path)

    rows = duckdb.sql(re.search(r"```sql\n(.*?)```", page, re.DOTALL)[1]).fetchall()

    assert rows == [("ada", "claude-opus-5-6", *TWO), ("bob", "gpt-6.3", 100, 10, 0, 0)]


def test_the_documented_event_is_valid(world):
    page = (Path(__file__).parents[3] / "docs" / "telemetry.md").read_text("utf-8")
    event = json.loads(re.search(r"```json\n(.*?)```", page, re.DOTALL)[1])
    world.store.mkdir(parents=True)
    (world.store / "2027-01-02.jsonl").write_text(json.dumps(event))

    assert world.stored() == [event]
    assert world.usage("project") == {"~/shop": (100, 50, 15000, 2000)}


def test_usage_of_one_harness_leaves_out_the_others_collected_or_not(world):
    gone = world.claude.session(world.home / "shop").turn("Hi")
    world.collect()
    gone.path.unlink()
    world.claude.session(world.home / "shop").turn("Hi")
    spend(world.codex.thread().prompt("Hi"))

    assert world.usage("harness", "--harness", "Claude") == {"claude-code": TWO}
    assert world.usage("harness", "--harness", "codex") == {"codex": (100, 10, 0, 0)}
    assert world.run("usage", "--harness", "vim").status == 2


def test_usage_can_be_narrowed_to_a_collector_that_has_no_reader(world):
    class Acme:
        name = provider = "acme"

        def sources(self):
            return [Source("one", "1")]

        def read(self, source, recorder):
            recorder.place = Place("one")
            recorder.reply("key", START, "model", 5, 1)

        @hookimpl
        def omnidevx_collectors(self):
            return [self]

    world.plugins = {"acme": Acme(), "claude": claude_plugin}
    world.claude.session().turn("Hi")

    assert world.usage("harness", "--harness", "Acme") == {"acme": (5, 1, 0, 0)}


def test_a_session_that_changes_model_and_back_adds_up_under_each(world):
    thread = world.codex.thread().prompt("Hi")
    for model, output in [("gpt-a", 1), ("gpt-a", 2), ("gpt-b", 4), ("gpt-a", 8)]:
        spend(thread, output=output, model=model)

    assert world.usage("model") == {"gpt-a": (300, 11, 0, 0), "gpt-b": (100, 4, 0, 0)}
