import os
import random
import shutil
import sqlite3
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor, wait
from contextlib import closing, suppress

import pytest
from store_fixtures import rows_left, sql, texts
from store_workers import append_many, change_until_killed, open_and_create, processes

from omnidevx_core.errors import UsageError
from omnidevx_store import Engine, NewerFormatError, StorageError, StorageFullError, user_message

posix_only = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX")


def run_all(target, argument_lists):
    barrier = processes.Barrier(len(argument_lists))
    workers = [processes.Process(target=target, args=(*a, barrier)) for a in argument_lists]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert [worker.exitcode for worker in workers] == [0] * len(workers)


def test_eight_processes_appending_lose_nothing_and_leave_no_gap(engine, location):
    session = engine.create_session()

    run_all(append_many, [(location, session.id, name, 100) for name in "abcdefgh"])

    messages = engine.session_messages(session.id)
    assert [message.seq for message in messages] == list(range(1, 801))
    for name in "abcdefgh":
        assert [t for t in texts(messages) if t[0] == name] == [f"{name} {n}" for n in range(100)]


def test_eight_processes_can_be_the_first_to_open_a_store(location):
    run_all(open_and_create, [(location,)] * 8)
    with Engine(location) as engine:
        assert engine.list_sessions()[1] == 8


def test_relatives_deleted_at_once_leave_no_message_behind(engine, location):
    for _ in range(10):
        parent = engine.create_session(messages=[user_message("shared")] * 3)
        family = [parent.id, *(engine.fork_session(parent.id, seq).id for seq in (1, 2, 3, 3, 3))]
        with ThreadPoolExecutor(6) as threads:
            list(threads.map(engine.delete_session, family))
    assert rows_left(location) == 0


def after(operations):
    """Return the history, snapshots and forks that these operations leave."""
    history, snapshots, forks = ["first"], [], []
    for kind, argument in operations:
        if kind == "append":
            history = [*history, argument]
        elif kind == "fork":
            forks.append(history[:argument])
        elif history[argument:]:
            history, snapshots = history[:argument], [*snapshots, history[argument:]]
    return history, snapshots, sorted(forks)


def operations_before_a_kill(location, session_id, seed):
    chance = random.Random(seed)
    reading, writing = processes.Pipe(duplex=False)
    worker = processes.Process(
        target=change_until_killed, args=(location, session_id, seed, writing)
    )
    worker.start()
    writing.close()
    operations = [reading.recv() for _ in range(chance.randint(1, 8))]
    time.sleep(chance.random() / 1000)
    worker.kill()
    with reading, suppress(EOFError, OSError):
        while True:
            operations.append(reading.recv())
    worker.join()
    return operations


def test_a_hundred_kills_lose_nothing_acknowledged_and_leave_nothing_half_done(location):
    interrupted = set()
    for seed in range(100):
        with Engine(location) as engine:
            session = engine.create_session(messages=[user_message("first")])
        # No other connection is open, so that SQLite has to recover from its log.
        operations = operations_before_a_kill(location, session.id, seed)
        interrupted.add(operations[-1][0])
        with Engine(location) as engine:
            # This waits for a commit that a server is still finishing.
            engine.set_session_title(session.id, "checked")
            forks = [s.id for s in engine.list_sessions(size=1000)[0] if s.id != session.id]
            found = (
                texts(engine.session_messages(session.id)),
                [texts(snapshot.messages) for snapshot in engine.session_snapshots(session.id)],
                sorted(texts(engine.session_messages(fork)) for fork in forks),
            )
            assert found in (after(operations[:-1]), after(operations))
            for session_id in [session.id, *forks]:
                engine.delete_session(session_id)
    assert interrupted == {"append", "fork", "revert"}
    assert rows_left(location) == 0


FILL_THE_DISK = """
import pathlib, sys
from omnidevx_store import Engine, StorageFullError, user_message

folder = pathlib.Path(sys.argv[1])
(folder / "spare").write_bytes(bytes(500_000))
with Engine(folder / "store.db") as engine:
    session, acknowledged = engine.create_session(), 0
    try:
        while True:
            acknowledged = engine.append_message(session.id, user_message("x" * 5000)).seq
    except StorageFullError as error:
        print(error)
    assert len(engine.session_messages(session.id)) == acknowledged > 0
    (folder / "spare").unlink()
    assert engine.append_message(session.id, user_message("again")).seq == acknowledged + 1
"""


def test_a_full_disk_is_named_and_the_store_works_again_once_there_is_room(tmp_path):
    mount = 'mount -t tmpfs -o size=1500k tmpfs "$0" && exec "$@"'
    on_small_disk = ["unshare", "--map-root-user", "--mount", "sh", "-c", mount, tmp_path]
    if not shutil.which("unshare") or subprocess.run([*on_small_disk, "true"]).returncode:
        pytest.skip("cannot mount a small disk in a private namespace")
    command = [*on_small_disk, sys.executable, "-c", FILL_THE_DISK, tmp_path]
    printed = subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout
    assert "store.db is full, so nothing was changed; free some space" in printed


def test_a_full_postgres_disk_is_named(postgres):
    location = postgres.new_store()
    with Engine(location) as engine:
        session = engine.create_session()
        sql(
            location,
            "CREATE FUNCTION no_room() RETURNS trigger LANGUAGE plpgsql"
            " AS 'BEGIN RAISE disk_full; END';"
            " CREATE TRIGGER no_room BEFORE INSERT ON omnidevx_messages EXECUTE FUNCTION no_room()",
        )
        with pytest.raises(StorageFullError, match="is full"):
            engine.append_message(session.id, user_message("hi"))
        assert engine.get_session(session.id) == session


def upgrade(location):
    is_postgres = location.startswith("postgresql")
    return "UPDATE omnidevx_format SET number = 99" if is_postgres else "PRAGMA user_version = 99"


def test_a_newer_format_is_refused(location):
    Engine(location).close()
    sql(location, upgrade(location))
    with pytest.raises(NewerFormatError, match=r"format 99.*upgrade"):
        Engine(location)


@pytest.mark.parametrize("operation", [Engine.list_sessions, Engine.create_session])
def test_an_open_engine_stops_once_a_later_release_has_migrated_its_store(location, operation):
    with Engine(location) as engine:
        engine.list_sessions()
        sql(location, upgrade(location))
        with pytest.raises(NewerFormatError, match="format 99"):
            operation(engine)
    assert rows_left(location) == 0


def test_a_write_waits_for_a_migration_that_is_under_way_and_is_then_refused(location):
    with Engine(location) as engine, Engine(location) as later, ThreadPoolExecutor() as threads:
        migration = later._database._connect()
        later._database._begin_migration(migration)
        migration.execute(upgrade(location))
        write = threads.submit(engine.create_session)
        wait([write], timeout=0.2)
        migration.execute("COMMIT")
        migration.close()
        assert isinstance(write.exception(), NewerFormatError)


def test_a_file_that_is_not_a_store_is_refused_and_left_alone(tmp_path):
    (tmp_path / "notes.txt").write_text("Not a database, but long enough to be checked. " * 9)
    sql(str(tmp_path / "other.db"), "CREATE TABLE notes (text)")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    for path in [*before, tmp_path]:
        with pytest.raises(StorageError, match=r"its own file|name a file"):
            Engine(path)
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


def test_sqlite_is_in_wal_mode_and_syncs_every_commit(tmp_path):
    query = "SELECT * FROM pragma_journal_mode, pragma_synchronous, pragma_fullfsync"
    with Engine(tmp_path / "store.db") as engine:
        assert engine._database.read(lambda store: store.execute(query).fetchone()) == ("wal", 2, 1)


@posix_only
def test_the_default_store_is_private(tmp_path):
    with Engine(home=tmp_path, environ={"OMNIDEVX_HOME": "~/data"}) as engine:
        engine.create_session()
        modes = {path.name: stat.S_IMODE(path.stat().st_mode) for path in tmp_path.rglob("*")}
    assert modes == {"data": 0o700, "store.db": 0o600, "store.db-wal": 0o600, "store.db-shm": 0o600}


def test_deleted_text_is_gone_from_the_files(tmp_path):
    def on_disk():
        # Another process reads, since closing the files here would drop SQLite's locks.
        script = (
            "import sys; print(any(b'swordfish' in open(p, 'rb').read() for p in sys.argv[1:]))"
        )
        paths = [path for path in tmp_path.iterdir() if not path.name.endswith("-shm")]
        return subprocess.check_output([sys.executable, "-c", script, *paths]).strip() == b"True"

    with Engine(tmp_path / "store.db") as engine:
        session = engine.create_session(
            "swordfish", messages=[user_message("swordfish " * 999)] * 3
        )
        engine.revert_session(session.id, 1)
        assert on_disk()
        engine.delete_session(session.id)
        assert not on_disk()


def test_a_reader_does_not_hold_up_a_writer(tmp_path):
    with Engine(tmp_path / "s.db") as engine, closing(sqlite3.connect(tmp_path / "s.db")) as other:
        other.execute("BEGIN")
        other.execute("SELECT * FROM omnidevx_sessions").fetchall()
        engine.delete_session(engine.create_session().id)
        assert engine.list_sessions() == ([], 0)


def test_a_store_in_memory_is_shared_by_threads_and_makes_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Engine(":memory:") as engine, ThreadPoolExecutor(4) as threads:
        list(threads.map(engine.create_session, "abcdefgh"))
        assert engine.list_sessions()[1] == 8
    assert list(tmp_path.iterdir()) == []


def test_a_closed_engine_says_so(engine):
    engine.close()
    with pytest.raises(StorageError, match="closed"):
        engine.list_sessions()


@posix_only
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_an_engine_works_on_both_sides_of_a_process_fork(engine):
    session = engine.create_session()
    child, appended = os.fork(), 0
    try:
        for appended in range(1, 51):
            engine.append_message(session.id, user_message(str(appended)))
    finally:
        if child == 0:
            os._exit(0)
    os.waitpid(child, 0)
    assert [message.seq for message in engine.session_messages(session.id)] == list(range(1, 101))


def test_nothing_is_left_on_a_connection_that_a_pooler_may_swap(postgres):
    query = "SELECT name FROM pg_prepared_statements"
    with Engine(postgres.new_store()) as engine:
        for _ in range(10):
            engine.create_session()
        assert engine._database.read(lambda store: store.execute(query).fetchall()) == []


def test_an_engine_outlives_a_restart_of_postgres(postgres):
    with Engine(postgres.new_store()) as engine:
        session = engine.create_session()
        postgres.control("restart")
        assert engine.get_session(session.id) == session


@pytest.mark.parametrize(
    "password", ["hunter2", "x@hunter2", "x/hunter2", "hunter2%zz", "hunter2 x"]
)
def test_a_wrong_password_is_in_no_error(postgres, password):
    with pytest.raises((StorageError, UsageError)) as caught:
        Engine(postgres.url.replace(postgres.password, password))
    assert "hunter2" not in str(caught.value)


@pytest.mark.parametrize(
    "location", ["mysql://me:hunter2@127.0.0.1/db", "user=me password=hunter2"]
)
def test_another_kind_of_address_is_not_taken_for_a_file(location, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(UsageError, match="starts postgresql://"):
        Engine(location)
    assert list(tmp_path.iterdir()) == []
