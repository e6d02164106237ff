"""Time the conversation store: beside its peers, and every SDK and HTTP operation at three sizes.

Needs omnidevx with its `serve`, `chat` and `postgres` extras, openai-agents and llm.
"""

import argparse
import statistics
import subprocess
import sys
import tempfile
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from contextlib import contextmanager
from functools import partial
from itertools import count
from multiprocessing import get_context
from pathlib import Path

import httpx2
from measure import CACHE, evict, machine, print_table, program
from store_peers import compare_with_peers, interleaved, messages, milliseconds

from omnidevx_store import Engine, _sessions

# The scripted model and the throwaway PostgreSQL are the tests' own.
sys.path.append(str(Path(__file__).parents[1] / "packages" / "omnidevx-store" / "tests"))
from model_server import ModelServer, Say
from postgres_server import running_postgres

SIZES = ((10, 10), (10_000, 1_000), (100_000, 10_000))
"""Sessions in the store, and messages in the session that is worked on."""
ROUNDS = 5
STREAMS, WORDS = 64, 200

Timer = Callable[[str, Callable[[], object]], object]


def fill(engine: Engine, sessions: int) -> None:
    """Add sessions by the engine's own statements, with one sync for every thousand."""
    labels = dict.fromkeys(["title", "provider", "model", "effort", "project_dir"])

    def add(how_many: int, connection: object) -> None:
        for _ in range(how_many):
            _sessions.create(connection, _sessions.new_id(), **labels)

    while (missing := sessions - engine.list_sessions()[1]) > 0:
        engine._database.write(partial(add, min(missing, 1000)))


def sdk_round(engine: Engine, length: int, timed: Timer) -> None:
    history, (note,) = messages(length), messages(1)
    middle_page = engine.list_sessions()[1] // 100 + 1
    own = timed("create, with the messages", lambda: engine.create_session(messages=history)).id
    timed("get", lambda: engine.get_session(own))
    timed("resolve a prefix", lambda: engine.resolve_session(own[:13]))
    timed("list, first page", engine.list_sessions)
    timed("list, middle page", lambda: engine.list_sessions(middle_page))
    timed("set title", lambda: engine.set_session_title(own, "renamed"))
    timed("append", lambda: engine.append_message(own, note))
    timed("read all", lambda: engine.session_messages(own))
    timed("read 50", lambda: engine.session_messages(own, start=length // 2, limit=50))
    fork = timed("fork at the middle", lambda: engine.fork_session(own, length // 2))
    saved = timed("revert to the middle", lambda: engine.revert_session(own, length // 2))
    timed("list snapshots", lambda: engine.session_snapshots(own, with_messages=False))
    timed("read 50 of a snapshot", lambda: engine.snapshot_messages(own, saved.id, limit=50))
    timed("restore", lambda: engine.restore_snapshot(own, saved.id))
    timed("chat, with the scripted model", lambda: engine.chat("Hi", session_id=own))
    engine.delete_session(fork.id)
    timed("delete", lambda: engine.delete_session(own))


def http_round(client: httpx2.Client, length: int, timed: Timer) -> None:
    def call(name: str, method: str, path: str, body: object = None) -> httpx2.Response:
        return timed(name, partial(client.request, method, path, json=body)).raise_for_status()

    history = [{"role": m.role, "content": m.content} for m in messages(length)]
    sessions = "/api/sessions"
    own_id = call("create, with the messages", "POST", sessions, {"messages": history}).json()["id"]
    own = f"{sessions}/{own_id}"
    call("get", "GET", own)
    total = call("list, first page", "GET", sessions).json()["total"]
    call("list, middle page", "GET", f"{sessions}?page={total // 100 + 1}")
    call("set title", "PATCH", own, {"title": "renamed"})
    call("append", "POST", f"{own}/messages", history[0])
    call("read up to 1,000", "GET", f"{own}/messages")
    call("read 50", "GET", f"{own}/messages?start={length // 2}&limit=50")
    middle = {"messageId": length // 2}
    fork = call("fork at the middle", "POST", f"{own}/fork", middle).json()["id"]
    saved = call("revert to the middle", "POST", f"{own}/revert", middle).json()["snapshot"]["id"]
    call("list snapshots", "GET", f"{own}/snapshots")
    call("read 50 of a snapshot", "GET", f"{own}/snapshots/{saved}/messages?limit=50")
    call("restore", "POST", f"{own}/snapshots/{saved}/restore")
    for name, stream in (("chat, as JSON", False), ("chat, as events", True)):
        call(name, "POST", "/api/chat", {"input": "Hi", "sessionId": own_id, "stream": stream})
    client.delete(f"{sessions}/{fork}")
    call("delete", "DELETE", own)


def medians(one_round: Callable[[Timer], None], before: Callable[[], object]) -> dict[str, float]:
    samples = defaultdict(list)

    def timed(name: str, work: Callable[[], object]) -> object:
        before()
        results = []
        samples[name].append(milliseconds(lambda: results.append(work())))
        return results[0]

    for _ in range(ROUNDS):
        one_round(timed)
    return {name: statistics.median(times) for name, times in samples.items()}


@contextmanager
def serving(location: str, home: Path, model: ModelServer) -> Iterator[httpx2.Client]:
    environ = {
        "HOME": str(home),
        "OMNIDEVX_STORE": location,
        "OMNIDEVX_TOKEN": "t",
        **model.environ,
    }
    command = [program("omnidevx"), "serve", "--port", "0"]
    with subprocess.Popen(command, env=environ, stderr=subprocess.PIPE, text=True) as process:
        options = {"headers": {"Authorization": "Bearer t"}, "timeout": 120, "trust_env": False}
        try:
            with httpx2.Client(base_url=process.stderr.readline().split()[-1], **options) as client:
                yield client
        finally:
            process.terminate()


@contextmanager
def chilling(store: Path) -> Iterator[Callable[[], None]]:
    """Give a function that leaves no page of a SQLite store in any cache."""
    # Closing the file here, as evicting does, would drop this process's locks on it.
    with Engine(store) as other, ProcessPoolExecutor(1, get_context("forkserver")) as elsewhere:
        scratch, titles = other.create_session().id, map(str, count())

        def chill() -> None:
            # A connection forgets the pages that it holds once another has written.
            other.set_session_title(scratch, next(titles))
            elsewhere.submit(evict, store.parent).result()

        yield chill


def page_ratios(engine: Engine) -> str:
    last = engine.list_sessions()[1] // 50
    pages = {
        f"{n:,}": partial(engine.list_sessions, n)
        for n in (1, *range(last // 4, last + 1, last // 4))
    }
    timed = interleaved(pages, 51)
    return ", ".join(f"page {n} {ms:.2g} ms ({ms / timed['1']:.1f}x)" for n, ms in timed.items())


def many_streams(client: httpx2.Client, model: ModelServer) -> str:
    """The model holds every reply until all have begun, so they really are open at once."""
    story, everyone = " ".join(f"word{n}" for n in range(WORDS)), threading.Barrier(STREAMS)
    model.script(*[Say(story, hold=everyone)] * STREAMS)

    def is_whole(_: int) -> bool:
        body = client.post("/api/chat", json={"input": "Hi", "stream": True}).text
        pieces = body.split('event: text\ndata: {"text": "')[1:]
        return "".join(piece.partition('"}')[0] for piece in pieces) == story

    whole: list[bool] = []
    with ThreadPoolExecutor(STREAMS) as threads:
        elapsed = milliseconds(lambda: whole.extend(threads.map(is_whole, range(STREAMS))))
    return f"{sum(whole)} of {STREAMS} whole, {WORDS} words each, in {elapsed / 1000:.1f} s"


def every_operation(
    database: str,
    location: str,
    home: Path,
    analyse: Callable[[], object] = lambda: None,
    chill: Callable[[], object] | None = None,
) -> None:
    with (
        ModelServer() as model,
        Engine(location, environ=model.environ) as engine,
        serving(location, home, model) as client,
    ):
        sdk, http, before = [], [], chill or (lambda: None)
        for sessions, length in SIZES:
            fill(engine, sessions)
            analyse()
            sdk.append(medians(partial(sdk_round, engine, length), before))
            http.append(medians(partial(http_round, client, length), before))
            model.requests.clear()
        headings = [f"{sessions:,} sessions, {length:,} messages" for sessions, length in SIZES]
        for front, columns in (("SDK", sdk), ("HTTP", http)):
            rows = [[name, *(f"{column[name]:.2f}" for column in columns)] for name in columns[0]]
            print_table(f"{front} on {database}, in ms", ["Operation", *headings], rows)
        if chill:
            return
        print(f"\nPages of {SIZES[-1][0]:,} sessions: {page_ratios(engine)}")
        print(f"\nStreams at once: {many_streams(client, model)}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parts = ("peers", "sqlite", "cold", "postgres")
    text = "by default, the first two; cold is SQLite, evicted from memory before each operation"
    parser.add_argument("--only", choices=parts, action="append", help=text)
    chosen = parser.parse_args().only or parts[:2]
    print(machine())
    CACHE.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=CACHE) as name:
        folder = Path(name)
        if "peers" in chosen:
            compare_with_peers(folder)
        if "sqlite" in chosen:
            every_operation("SQLite", str(folder / "store.db"), folder)
        if "cold" in chosen:
            store = folder / "cold" / "store.db"
            with chilling(store) as chill:
                every_operation("SQLite, cold", str(store), folder, chill=chill)
        if "postgres" in chosen:
            with running_postgres(durable=True) as server:
                # Autovacuum would have done this, had the store not been filled in a minute.
                analyse = partial(server.execute, "VACUUM ANALYZE")
                every_operation("PostgreSQL", server.new_store(), folder, analyse)


if __name__ == "__main__":
    main()
