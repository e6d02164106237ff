"""Time every command at three sizes, with the files in the page cache and evicted from it.

    nox -s bench -- commands [--sizes 300,5000] [--only WORD]

It takes the untuned history. `picker` times the picker, and `store` times `serve`.
"""

import argparse
import json
import os
import shutil
import statistics
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from pathlib import Path

from conversations import COMMON_WORD, RARE_WORD
from measure import (
    CACHE,
    Command,
    Timing,
    evict,
    machine,
    omnidevx,
    output_of,
    print_table,
    run_once,
)
from sessions import home_of

from omnidevx_store import Engine, user_message

sys.path.append(str(Path(__file__).parents[1] / "packages" / "omnidevx-store" / "tests"))
from model_server import ModelServer

Works = Iterator[tuple[str, Command]]
WARM_ROUNDS = 3
READING = (
    "version",
    "sessions -n 20 --json",
    "sessions --json",
    "sessions --interrupted",
    f"sessions search --json {RARE_WORD}",
    f"sessions search --json -n 20 {COMMON_WORD}",
    "sessions show ID",
    "sessions show ID --files",
    "sessions resume ID --print --dir ~",
    "sessions export ID --tools",
    "sessions export ID --format html",
    "completion bash -- fork PREFIX",
    "usage",
    "doctor",
)


def linked_copy(history: Path, home: Path) -> None:
    """Forks must not reach the cached history, and the one file that they append to is copied."""
    shutil.copytree(history, home, copy_function=os.link)
    index = Path(".codex", "session_index.jsonl")
    (home / index).unlink()
    shutil.copy(history / index, home / index)


def on_sessions(home: Path) -> Works:
    transcripts = sorted(home.glob(".claude/projects/*/*.jsonl"), key=os.path.getsize)
    median = transcripts[len(transcripts) // 2].stem

    def work(words: str, name: str = "", clearing: str = "") -> tuple[str, Command]:
        typed = words.replace("PREFIX", median[:2]).replace("ID", median).split()
        before = partial(shutil.rmtree, home / clearing, True) if clearing else None
        env, statuses = {"OMNIDEVX_HOME": str(home / "data")}, (0, 1) if "search" in typed else (0,)
        command = omnidevx(home, *typed, env=env, before=before, statuses=statuses)
        return f"`{words}`{name}", command

    yield from map(work, READING)
    yield work("collect", ", first", clearing="data/events")
    yield work("collect", ", again")
    yield work("usage", ", once collected")
    yield work("keep", ", first", clearing="data/kept")
    yield work("keep", ", again")
    yield work("keep --list -n 20")
    yield work("restore ID --to ~/restored", clearing="restored")
    yield from (work(f"fork ID{to}") for to in ("", " --to codex", " --to omnidevx"))


def on_store(home: Path, size: int, model: ModelServer) -> Works:
    """The store has as many sessions as the history. Each command gets one of 100 messages."""
    location = home / "store" / "store.db"
    with Engine(location) as engine:
        for _ in range(size):
            engine.create_session()

    def work(words: str) -> tuple[str, Command]:
        command = omnidevx(home, env={"OMNIDEVX_STORE": str(location), **model.environ})

        def aim_at_a_new_session() -> None:
            with Engine(location) as engine:
                own = engine.create_session(messages=[user_message("Hello " * 50)] * 100).id
                snapshot = engine.revert_session(own, 90).id
            typed = [{"ID": own, "SNAPSHOT": snapshot}.get(word, word) for word in words.split()]
            command.argv[1:] = typed

        return f"`{words}`", replace(command, before=aim_at_a_new_session)

    actions = ("new", "list", "show ID", "title ID New", "append ID Hi", "fork ID 50")
    actions += ("revert ID 50", "snapshots ID", "restore ID SNAPSHOT", "delete ID")
    yield from (work(f"store {action}") for action in actions)
    yield work("chat Hi --session ID --provider openai")


def warm_and_cold(command: Command, home: Path) -> tuple[Timing, Timing]:
    def chill() -> None:
        if command.before:
            command.before()
        evict(home)

    # The cold run also leaves in the cache whatever the warm ones will read.
    cold = run_once(replace(command, before=chill))
    runs = [run_once(command) for _ in range(WARM_ROUNDS)]
    return Timing(statistics.median(run.seconds for run in runs), cold.megabytes), cold


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("--sizes", default="300,5000,50000")
    parser.add_argument("--only", default="", help="just the commands that hold this")
    arguments = parser.parse_args()
    print(machine())
    sizes, rows, memory = [int(size) for size in arguments.sizes.split(",")], {}, {}
    for size in sizes:
        history = home_of(size, untuned=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch, ModelServer() as model:
            linked_copy(history, home := Path(scratch, "home"))
            if len(json.loads(output_of(omnidevx(home, "sessions", "--json")))) != size:
                sys.exit(f"the history of {size} sessions lists another number")
            for works in (on_sessions(home), on_store(home, size, model)):
                for name, command in works:
                    if arguments.only in name:
                        cached = home / "store" if "OMNIDEVX_STORE" in command.env else home
                        warm, cold = warm_and_cold(command, cached)
                        rows.setdefault(name, []).append(f"{warm} / {cold}")
                        memory[name] = f"{warm.megabytes:.0f} MB"
    headings = ["Command", *(f"{size:,} sessions" for size in sizes), "Memory, at the last"]
    print_table("Warm / cold", headings, [[name, *rows[name], memory[name]] for name in rows])


if __name__ == "__main__":
    main()
