import os
import shutil
import sys
from datetime import timedelta

import pytest
from claude_builder import START
from keep_helpers import contents, delete_originals, kept, listed, prompts, succeed, vault_of

from omnidevx_claudecode.reader import ClaudeCodeReader
from omnidevx_core import Session, abilities, hookimpl

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs modes, links and FIFOs")


def counts(world, *argv):
    result = succeed(world, "keep", "--json", *argv).json()
    return result["new"], result["updated"], result["unchanged"]


def test_a_session_is_copied_byte_for_byte_with_its_side_files(world):
    session = world.claude.session().turn("Hi").large_tool("Bash", {}, "long " * 99)
    session.raw(b"\xff torn\r\n\0").subagent().turn("Look around")
    session.subagent(beside=True).turn("As old releases had it")

    succeed(world, "keep")

    copies = contents(vault_of(world) / "claude-code/latest/root/projects")
    assert copies == contents(world.claude.root / "projects")
    assert len(copies) == 4


@posix_only
def test_no_credential_is_copied_and_every_copy_is_private(world):
    session = world.claude.session().turn("Hi").large_tool("Bash", {}, "output")
    world.codex.thread().turn("Hi").name("Named")
    secrets = [".claude/.credentials.json", ".claude/sessions/1.ab.key", ".codex/auth.json"]
    for name in secrets:
        (world.home / name).write_text("SECRET")
    (session.side_folder / "tool-results/link.txt").symlink_to(world.home / secrets[0])

    succeed(world, "keep")

    assert b"SECRET" not in b"".join(contents(vault_of(world)).values())
    assert {path.stat().st_mode & 0o777 for path in vault_of(world).rglob("*")} == {0o600, 0o700}


def test_keeping_changes_nothing_of_the_agents(world):
    world.claude.session().turn("Hi")
    world.codex.thread().turn("Hi").name("Named")
    before = contents(world.claude.root), contents(world.codex.root)
    succeed(world, "keep")
    assert (contents(world.claude.root), contents(world.codex.root)) == before


def test_a_repeat_copies_only_what_changed(world):
    growing = world.claude.session().turn("One")
    world.codex.thread().turn("Two").subagent().reply("Delegated")
    assert counts(world) == (2, 0, 0)
    assert counts(world) == (0, 0, 2)
    growing.turn("More")

    result = succeed(world, "keep", "--json").json()

    size = growing.path.stat().st_size
    assert result == {"new": 0, "updated": 1, "unchanged": 1, "failed": 0, "bytesCopied": size}
    assert len(kept(world)[growing.id]["versions"]) == 1


def test_a_change_to_a_side_file_or_a_name_alone_is_kept(world):
    session, thread = world.claude.session().turn("One"), world.codex.thread().turn("Two")
    succeed(world, "keep")
    session.subagent().turn("quokka")
    thread.name("Renamed later")

    assert counts(world) == (0, 2, 0)

    delete_originals(world)
    assert listed(world)[thread.id]["title"] == "Renamed later"
    assert succeed(world, "sessions", "search", "quokka", "--json").json()[0]["id"] == session.id


def test_ids_and_filters_choose_what_is_kept(world):
    named = world.claude.session("/srv/a").turn("One")
    inside = world.claude.session("/srv/b").turn("Two")
    world.claude.session("/srv/c").turn("Three")
    archived = world.codex.thread().turn("Four").archive()

    succeed(world, "keep", named.id[:8])
    assert kept(world).keys() == {named.id}
    succeed(world, "keep", "--harness", "codex")
    assert kept(world).keys() == {named.id, archived.id}
    inside.now += timedelta(hours=3)
    inside.turn("Lately")
    succeed(world, "keep", "--since", "1h")
    assert kept(world).keys() == {named.id, archived.id, inside.id}


def test_a_filter_that_matches_nothing_keeps_nothing(world):
    world.claude.session().turn("Hi")
    assert succeed(world, "keep", "--since", "1m").out == "Found no sessions to keep.\n"


def test_naming_a_session_that_is_only_kept_counts_it_as_unchanged(world):
    session = world.claude.session().turn("Hi")
    succeed(world, "keep")
    delete_originals(world)
    assert counts(world, session.id) == (0, 0, 1)


def test_sessions_that_cannot_be_kept_are_pointed_out(world):
    class Plain:
        name = "plain"

        def list(self, query):
            return [Session(harness="plain", id="abcd", last_activity_at=START, title="Hi")]

        @hookimpl
        def omnidevx_readers(self):
            return [self]

    world.plugins = {"plain": Plain()}
    assert "Not kept: plain sessions" in succeed(world, "keep").err
    assert world.run("keep", "abcd").status == 1


def test_quiet_prints_nothing_for_cron(world):
    world.claude.session().turn("Hi")
    assert world.run("keep", "--quiet") == (0, "", "")


def test_gone_sessions_are_listed_as_before_and_marked(world):
    sessions = []
    for hour in range(3):
        at = START + timedelta(hours=hour)
        sessions.append(world.claude.session(at=at).turn(f"Claude {hour}"))
        sessions.append(
            world.codex.thread(at=at + timedelta(minutes=9)).turn("Hi").name(f"N{hour}")
        )
    before = listed(world)
    succeed(world, "keep")
    assert listed(world) == before
    gone = [sessions[1], sessions[2]]
    for session in gone:
        session.path.unlink()

    after = listed(world)

    assert list(after) == list(before)
    assert {key for key, session in after.items() if session.get("kept")} == {s.id for s in gone}
    assert [s["title"] for s in after.values()] == [s["title"] for s in before.values()]
    assert list(listed(world, "-n", 5)) == list(before)[:5]
    assert succeed(world, "sessions").out.count(" kept ") == 2


def test_a_gone_session_can_be_searched_shown_and_exported(world):
    session = world.claude.session().prompt("Hi").large_tool("Bash", {}, "x" * 50 + " wombat")
    base = world.codex.thread().turn("Inherited wombat")
    fork = base.fork().turn("Own")
    succeed(world, "keep")
    delete_originals(world)

    hits = succeed(world, "sessions", "search", "wombat", "--json").json()

    assert {(hit["id"], hit["kept"]) for hit in hits} == {
        (s.id, True) for s in (session, base, fork)
    }
    assert succeed(world, "sessions", "show", session.id[:6], "--json").json()["kept"]
    assert prompts(world, fork.id) == ["Inherited wombat", "Own"]


def test_nothing_points_an_agent_at_the_copy(world):
    world.environ["CLAUDE_CONFIG_DIR"] = str(world.claude.root)
    session = world.claude.session(world.folder("shop")).turn("Hi")
    succeed(world, "keep")
    delete_originals(world)

    result = world.run("sessions", "resume", session.id, "--force")

    assert (result.status, world.launches) == (1, [])
    assert f"`omnidevx restore claude-code:{session.id}`" in result.err
    assert listed(world)[session.id]["resume"]["argv"][:2] == ["omnidevx", "restore"]


PROTOCOLS = [kind for kind in vars(abilities).values() if getattr(kind, "_is_runtime_protocol", 0)]


def members_of(*kinds):
    return {name for kind in kinds for name in dir(kind) if not name.startswith("_")}


def with_kept_toy(world, members):
    """Install a reader that has a shelf, `Keepable`'s members and *members*, and return it."""
    stubs = {name: lambda *_: () for name in members_of(abilities.Keepable)}
    reader = type("Toy", (), {**stubs, **members, "name": "toy", "roots": {}})()
    (vault_of(world) / "toy").mkdir(parents=True)
    plugin = type("Plugin", (), {"omnidevx_readers": hookimpl(lambda self: [reader])})
    world.plugins = {"toy": plugin()}
    return reader


@pytest.mark.parametrize("kind", PROTOCOLS, ids=lambda kind: kind.__name__)
def test_a_strangers_reader_gains_and_loses_no_ability_by_having_a_shelf(world, kind):
    values = {"aliases": (), "locations": ()}
    original = with_kept_toy(world, {m: values.get(m, lambda *_: ()) for m in members_of(kind)})

    (merged,) = world.catalog().readers

    def able(reader):
        # Any reader with a shelf remembers its IDs.
        return {k for k in PROTOCOLS if isinstance(reader, k)} | {abilities.Remembering}

    assert merged is not original
    assert isinstance(merged, kind)
    assert able(merged) == able(original)


def test_a_member_that_fails_costs_a_reader_with_a_shelf_only_that_ability(world):
    with_kept_toy(world, {"index_file": property(lambda self: 1 / 0)})

    assert "skipped the toy reader's index_file" in succeed(world, "sessions").err


def test_a_terminal_gets_a_screenful_of_what_is_kept_and_the_rest_is_not_read(world, monkeypatch):
    for hour in range(40):
        world.claude.session(at=START + timedelta(hours=hour)).turn(f"Task {hour}")
    succeed(world, "keep")
    everything = succeed(world, "keep", "--list").out.splitlines()
    newest = [line.split() for line in everything[:7]]
    describe, read = ClaudeCodeReader.describe, []

    def counting(self, session_id, *arguments, **options):
        read.append(session_id)
        return describe(self, session_id, *arguments, **options)

    monkeypatch.setattr(ClaudeCodeReader, "describe", counting)
    shown = world.run("keep", "--list", terminal=(200, 10))

    assert (len(everything), [line.split() for line in shown.out.splitlines()]) == (41, newest)
    assert shown.err == "Showing the newest 6. Use -n N for more, or -n 0 for all.\n"
    assert 6 < len(read) < 20


def test_listing_writes_nothing_in_the_vault(world):
    world.claude.session().turn("Hi")
    succeed(world, "keep")
    delete_originals(world)
    before = contents(world.home)
    succeed(world, "sessions")
    succeed(world, "sessions", "search", "Hi")
    assert contents(world.home) == before


def test_a_moved_session_is_kept_once_in_its_new_place(world):
    thread = world.codex.thread().turn("One")
    succeed(world, "keep")
    thread.turn("Two").archive()
    succeed(world, "keep")
    delete_originals(world)

    assert listed(world, "--all")[thread.id]["archived"]
    assert len(kept(world)[thread.id]["versions"]) == 1
    assert len(contents(vault_of(world) / "codex/latest")) == 1


def test_a_compressed_thread_is_shown_in_its_latest_form(world):
    thread = world.codex.thread().turn("One")
    succeed(world, "keep")
    thread.turn("Two").compress()
    succeed(world, "keep")
    delete_originals(world)
    assert prompts(world, thread.id) == ["One", "Two"]


def test_a_file_deleted_from_a_living_session_stays_kept(world):
    session = world.claude.session().turn("Hi")
    subagent = session.subagent().turn("numbat")
    succeed(world, "keep")
    subagent.path.unlink()
    session.turn("More")
    succeed(world, "keep")
    delete_originals(world)
    assert succeed(world, "sessions", "search", "numbat", "--json").json()[0]["id"] == session.id


def test_a_copy_that_was_deleted_is_made_again(world):
    session = world.claude.session().turn("Hi")
    succeed(world, "keep")
    shutil.rmtree(vault_of(world) / "claude-code/latest")
    assert counts(world) == (0, 1, 0)
    delete_originals(world)
    assert prompts(world, session.id) == ["Hi"]


@posix_only
def test_an_unreadable_session_is_reported_and_costs_only_itself(world):
    good, bad = world.claude.session().turn("Hi"), world.claude.session().turn("Hi")
    bad.subagent().turn("A side file is not enough")
    bad.path.unlink()
    os.mkfifo(bad.path)

    result = world.run("keep")

    assert result.status == 1
    assert f"skipped {bad.path}: not a regular file" in result.err
    assert kept(world).keys() == {good.id}


def test_forgetting_deletes_every_version_and_subagent(world):
    thread, other = (
        world.codex.thread().turn("Private").name("Private"),
        world.codex.thread().turn("Hi"),
    )
    thread.subagent().reply("Private")
    succeed(world, "keep")
    thread.path.write_bytes(thread.path.read_bytes().replace(b"Done", b"Gone"))
    succeed(world, "keep")
    delete_originals(world)

    succeed(world, "keep", "--forget", thread.id)

    assert listed(world).keys() == {other.id}
    assert b"Private" not in b"".join(contents(vault_of(world)).values())


def test_a_base_outlives_forgetting_until_its_last_fork_is_forgotten(world):
    base = world.codex.thread().turn("Shared")
    rewound = base.rewind(base.mark()).turn("Again")
    fork = rewound.fork().turn("Own")
    succeed(world, "keep")
    delete_originals(world)

    assert "stay until" in succeed(world, "keep", "--forget", base.id).err
    assert listed(world).keys() == kept(world).keys() == {fork.id}
    assert prompts(world, fork.id) == ["Shared", "Again", "Own"]

    succeed(world, "keep", "--forget", fork.id)
    assert b"Shared" not in b"".join(contents(vault_of(world)).values())


def test_forgetting_never_touches_the_original(world):
    session = world.claude.session().turn("Hi")
    succeed(world, "keep")
    succeed(world, "keep", "--forget", session.id)
    assert (kept(world), prompts(world, session.id)) == ({}, ["Hi"])


@pytest.mark.parametrize(
    "argv",
    [["--forget"], ["--forget", "--since", "1d"], ["abcd", "-n", "1"], ["--list", "--forget"]],
)
def test_unclear_requests_are_refused(world, argv):
    world.claude.session().turn("Hi")
    succeed(world, "keep")
    assert world.run("keep", *argv).status == 2
    assert len(kept(world)) == 1


def test_the_list_says_which_originals_are_gone(world):
    gone = world.claude.session(id="aaaaaaaa-0000-4000-8000-000000000000").turn("Gone")
    there = world.claude.session(id="bbbbbbbb-0000-4000-8000-000000000000", at=gone.now).turn(
        "There"
    )
    for session in (gone, there):
        session.raw(b"\n" * (2000 - session.path.stat().st_size))
    succeed(world, "keep")
    gone.path.unlink()

    assert succeed(world, "keep", "--list").out.splitlines() == [
        "HARNESS      ID        ACTIVE  SIZE    VERSIONS  ORIGINAL  TITLE",
        "claude-code  bbbbbbbb  3h ago  2.0 kB  1         present   There",
        "claude-code  aaaaaaaa  3h ago  2.0 kB  1         gone      Gone",
    ]


def test_a_newer_format_is_refused_and_left_alone(world):
    gone, there = world.claude.session().turn("Hi"), world.claude.session().turn("Hi")
    succeed(world, "keep")
    gone.path.unlink()
    (vault_of(world) / "format.txt").write_text("2\n")
    before = contents(vault_of(world))

    for argv in (["keep"], ["keep", "--list"], ["keep", "--forget", gone.id], ["restore", gone.id]):
        result = world.run(*argv)
        assert (result.status, "upgrade omnidevx" in result.err) == (1, True)
    assert listed(world).keys() == {there.id}
    assert contents(vault_of(world)) == before


def test_a_damaged_manifest_is_reported_and_can_be_rebuilt(world):
    base = world.codex.thread().turn("One")
    fork = base.fork().turn("Two").name("Named")
    succeed(world, "keep")
    delete_originals(world)
    manifest = vault_of(world) / "codex/manifest.json"
    manifest.write_text("{")

    result = world.run("keep")
    assert (result.status, "move it away" in result.err) == (1, True)

    manifest.unlink()
    succeed(world, "keep")
    succeed(world, "restore", fork.id)
    assert (prompts(world, fork.id), listed(world)[fork.id]["title"]) == (["One", "Two"], "Named")


def test_a_damaged_list_of_ids_is_reported_and_rewritten(world):
    session = world.claude.session().turn("Hi")
    succeed(world, "keep")
    delete_originals(world)
    (vault_of(world) / "claude-code/ids.json").write_text("[1")

    assert "`omnidevx keep` rewrites it" in world.run("sessions").err
    succeed(world, "keep")
    assert listed(world).keys() == {session.id}


def test_a_kept_transcript_with_no_conversation_is_listed_in_its_place(world):
    first, last = (world.claude.session(at=START + timedelta(hours=h)).turn("Hi") for h in (0, 4))
    empty = world.claude.session().raw(b"")
    os.utime(empty.path, ((START + timedelta(hours=2)).timestamp(),) * 2)
    os.utime(first.path, ((START + timedelta(hours=9)).timestamp(),) * 2)
    succeed(world, "keep")

    listed = succeed(world, "keep", "--list", "--json").json()

    assert [session["id"] for session in listed] == [last.id, empty.id, first.id]
