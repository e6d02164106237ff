"""Time listing, search and export beside fast-resume, agentsview and ripgrep.

    nox -s bench -- sessions [list] [search] [large] [--sizes 300,5000]

The histories take about 5 GB, and the `large` part 6 GB more while it runs. agentsview needs
some minutes to build its index, which is then kept. `--untuned` takes a history with another seed
and shape: nine in ten sessions are Codex's, and all are longer.
"""

import argparse
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

import history
from conversations import ABSENT_WORD, COMMON_WORD, INJECTED_WORD, RARE_WORD
from measure import (
    CACHE,
    Command,
    compare,
    environment,
    machine,
    omnidevx,
    output_of,
    print_table,
    program,
    run_once,
)

USUAL_SIZE = 5000
NEWEST_20 = ("sessions", "-n", "20", "--json")


def home_of(size: int, untuned: bool = False) -> Path:
    seed, scale, claude_share = (7, 2.0, 0.1) if untuned else (1, 1.0, 0.6)
    home = (CACHE / f"history-{size}-{seed}").resolve()
    recipe = [size, seed, scale if size <= USUAL_SIZE else 0.01, claude_share]
    command = [sys.executable, history.__file__, home, *map(str, recipe)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return home


def title(home: Path, size: int) -> str:
    return f"{size:,} sessions, {history.size_of(home) / 1e9:.1f} GB"


def listing(home: Path, size: int) -> None:
    now = datetime.now(UTC)
    growing = history.claude_builder.ClaudeHome(home / ".claude").session(home, at=now).turn("Hi")
    try:
        with tempfile.TemporaryDirectory() as cache:
            _listing(home, size, cache, lambda: growing.turn("And another thing"))
    finally:
        shutil.rmtree(growing.path.parent)


def _listing(home: Path, size: int, cache: str, grow) -> None:
    def fast_resume(*words: str, **options) -> Command:
        return Command(
            [program("fr"), "--json", *words], home, {"XDG_CACHE_HOME": cache}, **options
        )

    everything = json.loads(output_of(omnidevx(home, "sessions", "--json")))
    first = run_once(fast_resume("--limit", "20"))
    theirs = json.loads(output_of(fast_resume("--all")))["sessions"]
    if min(len(everything), len(theirs)) < size:
        sys.exit(f"of {size} sessions, we listed {len(everything)} and the peer {len(theirs)}")
    oldest = everything[-1]["id"]
    ours = {
        "`-n 20 --json`": omnidevx(home, *NEWEST_20),
        "terminal view": omnidevx(home, "sessions", terminal=True),
        "`show`": omnidevx(home, "sessions", "show", oldest),
        "`resume --print`": omnidevx(home, "sessions", "resume", oldest, "--print", "--dir", home),
        "all, `--json`": omnidevx(home, "sessions", "--json"),
    }
    peers = {
        "grown": fast_resume("--limit", "20", before=grow),
        "warm": fast_resume("--limit", "20"),
        "all": fast_resume("--all"),
    }
    times = compare(ours | peers, rounds=11 if size <= USUAL_SIZE else 5)
    rows = []
    for name in ours:
        mine = times[name]
        against = [times["all"]] * 2 if name.startswith("all") else [times["grown"], times["warm"]]
        ratios = [f"{peer} ({peer.seconds / mine.seconds:.2f}x)" for peer in [*against, first]]
        rows.append([name, mine, f"{mine.megabytes:.0f} MB", *ratios])
    headings = ["Work", "omnidevx", "Memory", "fast-resume, one grown", "unchanged", "first run"]
    print_table(f"Listing: {title(home, size)}", headings, rows)


@contextmanager
def agentsview(home: Path) -> Iterator[dict[str, str]]:
    env = {
        "AGENTSVIEW_DATA_DIR": str((CACHE / f"agentsview-{home.name}").resolve()),
        "AGENTSVIEW_TELEMETRY_ENABLED": "0",
        "AGENTSVIEW_DISABLE_UPDATE_CHECK": "1",
    }
    try:
        indexing = run_once(Command([program("agentsview"), "sync"], home, env))
        print(f"\nagentsview brought its index up to date in {indexing}.")
        yield env
    finally:
        stop = Command([program("agentsview"), "daemon", "stop"], home, env)
        subprocess.run(stop.argv, env=environment(stop), capture_output=True)


def searching(home: Path, size: int) -> None:
    words = {
        "rare": RARE_WORD,
        "common": COMMON_WORD,
        "only injected": INJECTED_WORD,
        "absent": ABSENT_WORD,
    }
    flags = ["--json", "--limit", "20", "--include-one-shot", "--include-automated"]
    roots = [home / ".claude" / "projects", home / ".codex" / "sessions"]
    rows = []
    with agentsview(home) as env:
        for kind, word in words.items():
            ours = omnidevx(home, "sessions", "search", word, "-n", "20", "--json", statuses=(0, 1))
            peer = Command([program("agentsview"), "session", "search", word, *flags], home, env)
            grep = Command([program("rg"), "-il", word, *roots], home, statuses=(0, 1))
            found = len(json.loads(output_of(ours)))
            matches = json.loads(output_of(peer))["matches"] or []
            hits = f"{found} / {len({match['session_id'] for match in matches})}"
            mine, *others = compare({"ours": ours, "peer": peer, "grep": grep}, 15).values()
            ratios = [f"{other} ({other.seconds / mine.seconds:.2f}x)" for other in others]
            rows.append([kind, hits, mine, f"{mine.megabytes:.0f} MB", *ratios])
    headings = ["Word", "Sessions, ours / theirs", "omnidevx", "Memory", "agentsview", "`rg -il`"]
    print_table(f"Search with `-n 20`: {title(home, size)}", headings, rows)


@contextmanager
def large_session(home: Path, size: int, longest_line: int) -> Iterator[Path]:
    code = "import history, pathlib, sys; print(history.write_large_session("
    code += f"pathlib.Path(sys.argv[1]), {size}, {longest_line}))"
    options = {"cwd": Path(__file__).parent, "text": True}
    path = Path(subprocess.check_output([sys.executable, "-c", code, home], **options).strip())
    try:
        yield path
    finally:
        shutil.rmtree(path.parent)


def large(home: Path, size: int) -> None:
    commands = {
        "`-n 20 --json`": omnidevx(home, *NEWEST_20),
        "search, absent word": omnidevx(
            home, "sessions", "search", "--json", ABSENT_WORD, statuses=[1]
        ),
        "search, common word": omnidevx(home, "sessions", "search", "-n", "20", COMMON_WORD),
    }
    without = compare(commands, 5)
    with large_session(home, 5 * 10**9, 60 * 10**6):
        present = compare(commands, 3)
    rows = [[name, without[name], t, f"{t.megabytes:.0f} MB"] for name, t in present.items()]
    heading = f"A 5 GB transcript with a 60 MB line, among {title(home, size)}"
    print_table(heading, ["Work", "Without it", "With it", "Memory"], rows)
    with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
        exporting(Path(scratch))


def exporting(home: Path) -> None:
    paths = {
        "Claude Code": history.write_large_session(home, 500 * 10**6),
        "Codex": history.write_large_thread(home, 500 * 10**6),
    }
    rows = []
    for harness, path in paths.items():
        formats = ("markdown", "markdown --tools --reasoning", "json", "html")
        export = ("sessions", "export", path.stem[-36:], "--format")
        times = compare({name: omnidevx(home, *export, *name.split()) for name in formats}, 3)
        megabytes = path.stat().st_size / 1e6
        rows += [
            [harness, name, t, f"{megabytes / t.seconds:.0f} MB/s", f"{t.megabytes:.0f} MB"]
            for name, t in times.items()
        ]
    print_table("Exporting a 500 MB session", ["Harness", "Format", "Time", "Rate", "Memory"], rows)


PARTS = {"list": listing, "search": searching, "large": large}


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    parser.add_argument("--sizes", help="numbers of sessions, with commas")
    parser.add_argument("--untuned", action="store_true")
    arguments = parser.parse_args()
    print(machine())
    for part in arguments.parts:
        default = "300,5000,50000" if part == "list" else str(USUAL_SIZE)
        for size in map(int, (arguments.sizes or default).split(",")):
            PARTS[part](home_of(size, arguments.untuned), size)


if __name__ == "__main__":
    main()
