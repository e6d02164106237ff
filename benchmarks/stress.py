"""Run the commands on extreme and hostile histories, each under a cap on memory and time.

    python benchmarks/stress.py [CASE ...]

It prints each case's outcome, time and peak memory, and exits with 1 if any failed.
It needs Linux, with user namespaces for the small disk, and 15 GB of temporary space.
"""

import os
import shutil
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor, ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace
from itertools import cycle, groupby
from pathlib import Path
from signal import SIGINT

import stress_homes as homes
from history import build, write_large_session
from measure import machine, print_table
from stress_homes import IN_FILES, STARTERS
from stress_rig import Trial, attempt

Trials = Iterator[tuple[str, Trial]]
"""Each comes with the name of its row, and is run before the next is asked for."""

EITHER = (0, 1)
_IN_NAMESPACE = "OMNIDEVX_STRESS_NAMESPACE"


def reading_all(home: Path, sound: Sequence[str], **options) -> Iterator[Trial]:
    """The commands that read the whole history. None may lose a *sound* session."""
    yield Trial(home, ["sessions", "--json"], prints=sound, **options)
    yield Trial(home, ["sessions", "search", "needle", "--json"], prints=sound, **options)
    yield Trial(home, ["usage", "--json"], **options)
    yield Trial(home, ["doctor"], **options | {"statuses": EITHER})


def writing_all(home: Path, **options) -> Iterator[Trial]:
    yield Trial(home, ["collect", "--person", "dev"], **options)
    yield Trial(home, ["keep"], **options)


def on_one(home: Path, harness: str, id: str, **options) -> Iterator[Trial]:
    name = f"{harness}:{id}"
    yield Trial(home, ["sessions", "show", name, "--files"], **options)
    for format in ("markdown", "json", "html"):
        yield Trial(home, ["sessions", "export", name, "--tools", "--format", format], **options)
    for target in ("claude-code", "codex"):
        yield Trial(home, ["fork", name, "--to", target], **options)


def everything(row: str, home: Path, sessions: dict, **options) -> Trials:
    """Every command, on a home that holds these *sessions* by harness, and sound ones."""
    trials = [*reading_all(home, homes.neighbours(home), **options), *writing_all(home, **options)]
    for harness, session in sessions.items():
        trials += on_one(home, harness, session.id, **options)
        if harness in IN_FILES:
            words = ["restore", f"{harness}:{session.id}", "--to", str(home / "restored" / harness)]
            trials.append(Trial(home, words, **options))
    yield from ((row, trial) for trial in trials)
    shutil.rmtree(home)


def many_files(home: Path) -> Trials:
    homes.many_sessions(home, 100_000)
    sound = homes.neighbours(home)
    trials = [*reading_all(home, sound), *writing_all(home), Trial(home, ["keep"])]
    trials.append(Trial(home, ["keep", "--list"]))
    trials.append(Trial(home, ["restore", sound[0], "--to", str(home / "restored")]))
    for trial in [*trials, *on_one(home, "claude-code", sound[0])]:
        yield f"100,000 files: {_command(trial)}", replace(trial, seconds=300)


def huge_transcript(home: Path) -> Trials:
    id, options = write_large_session(home, 5 * 10**9).stem, {"seconds": 600}
    trials = [*reading_all(home, homes.neighbours(home), **options), *writing_all(home, **options)]
    trials.append(Trial(home, ["restore", id, "--to", str(home / "restored")], **options))
    for trial in trials:
        yield f"5 GB transcript: {_command(trial)}", trial
    for folder in ("restored", ".local/share/omnidevx"):
        shutil.rmtree(home / folder, ignore_errors=True)
    too_large = Trial(home, ["fork", id, "--to", "omnidevx"], [1], says="512 MiB", **options)
    for trial in [*on_one(home, "claude-code", id, **options), too_large]:
        yield f"5 GB transcript: {_command(trial)}", trial


def long_lines(home: Path) -> Trials:
    for place in ("prompt", "result", "last line"):
        sessions = {name: homes.long_line(home, name, place, 60 * 10**6) for name in STARTERS}
        yield from everything(f"60 MB {place}", home, sessions)


def deep_nesting(home: Path) -> Trials:
    for depth in (900, 100_000):
        for place in ("record", "arguments"):
            sessions = {name: homes.nested(home, name, place, depth) for name in STARTERS}
            yield from everything(f"JSON {depth:,} deep in {place}", home, sessions)


def awkward_text(home: Path) -> Trials:
    sessions = {name: homes.awkward(home, name, 200_000) for name in STARTERS}
    yield from everything("Text that invites quadratic time", home, sessions, seconds=20)


def zst_bombs(home: Path) -> Trials:
    shapes = [(20, "one line", b"a"), (20, "blank lines", b"\n"), (3, "records", b'{"a":1}\n')]
    for gigabytes, shape, filler in shapes:
        sessions = {"codex": homes.zst_bomb(home, gigabytes, filler)}
        yield from everything(f"{gigabytes} GB .zst of {shape}", home, sessions, statuses=EITHER)


def changing_files(home: Path) -> Trials:
    sound = homes.neighbours(home)
    growing = {name: STARTERS[name](home).turn("A needle") for name in IN_FILES}
    vanishing = [STARTERS[name](home).turn("A needle").path for name in IN_FILES * 40]
    done = threading.Event()

    def churn() -> None:
        for path, session in zip(cycle(vanishing), cycle(growing.values())):
            content = path.read_bytes()
            path.unlink()
            session.turn("More")
            if done.wait(0.002):
                return
            path.write_bytes(content)

    thread = threading.Thread(target=churn)
    thread.start()
    try:
        for _ in range(3):
            for trial in [*reading_all(home, sound), *writing_all(home, statuses=EITHER)]:
                yield "Files that grow and vanish", trial
        for harness, session in growing.items():
            for trial in on_one(home, harness, session.id):
                yield "Files that grow and vanish", trial
    finally:
        done.set()
        thread.join()


def unreadable_files(home: Path) -> Trials:
    sound, row = homes.neighbours(home), "Unreadable files, and pipes in their place"
    for harness in IN_FILES:
        locked, piped = (STARTERS[harness](home).turn("A needle") for _ in range(2))
        locked.path.chmod(0)
        (locked.path.parent.parent / "locked").mkdir(mode=0)
        piped.path.unlink()
        os.mkfifo(piped.path)
        for session in (locked, piped):
            for trial in on_one(home, harness, session.id, statuses=[1], says="omnidevx: "):
                yield row, trial
    for trial in [*reading_all(home, sound), *writing_all(home, statuses=EITHER)]:
        yield row, trial
    STARTERS["opencode"](home).home.path.chmod(0)
    for trial in [*reading_all(home, sound[:-1]), *writing_all(home, statuses=EITHER)]:
        yield row, trial


def unwritable_home(home: Path) -> Trials:
    with _small_disk(home):
        sound = homes.neighbours(home)
        subprocess.run(["chmod", "-R", "a-w", home], check=True)
        yield from _only_reading("Home without write permission", home, sound, "Permission denied")
        subprocess.run(["chmod", "-R", "u+w", home], check=True)
        with suppress(OSError), (home / "filler").open("wb", buffering=0) as filler:
            while filler.write(bytes(4096)):
                pass
        yield from _only_reading("Full disk", home, sound, "No space left")
        for words in (["sessions"], ["sessions", "export", sound[0]], ["usage"], ["--help"]):
            yield "Full disk", Trial(home, words, [1], says="No space left", stdout="/dev/full")
        for _ in range(12):
            os.truncate(home / "filler", (home / "filler").stat().st_size - 4096)
            for trial in writing_all(home, statuses=EITHER):
                yield "Disk that fills part way", trial
        (home / "filler").unlink()
        for trial in [
            *writing_all(home),
            Trial(home, ["keep", "--list", "--json"], prints=sound[:-1]),
        ]:
            yield "Disk that fills part way", trial
        subprocess.run(["mount", "-o", "remount,ro", home], check=True)
        for trial in reading_all(home, sound):
            yield "Read-only file system", trial


def _only_reading(row: str, home: Path, sound: Sequence[str], reason: str) -> Trials:
    trials = [*reading_all(home, sound), *writing_all(home, statuses=[1], says=reason)]
    for harness, id in zip(STARTERS, sound, strict=True):
        for trial in on_one(home, harness, id):
            is_fork = trial.words[0] == "fork"
            trials.append(replace(trial, statuses=[1], says=reason) if is_fork else trial)
    return ((row, trial) for trial in trials)


@contextmanager
def _small_disk(folder: Path) -> Iterator[None]:
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=40m", "tmpfs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", folder], check=True)


def interruptions(home: Path) -> Trials:
    build(home, 200)
    id, sound = write_large_session(home, 50 * 10**6).stem, homes.neighbours(home)
    trials = [*reading_all(home, ()), *writing_all(home), *on_one(home, "claude-code", id)]
    trials.append(Trial(home, ["sessions", "search", "the"]))
    for trial in trials:
        for delay in (0, 0.02, 0.05, 0.1, 0.2, 0.5):
            yield "Ctrl+C", replace(trial, statuses=(0, 1, -SIGINT), interrupt_after=delay)
    for trial in trials:
        for size in (0, 1, 200_000) if trial.words[0] == "sessions" else (0,):
            yield "Closed pipe", replace(trial, statuses=(0, 141), close_after=size)
    for trial in [*reading_all(home, sound), *writing_all(home)]:
        yield "After those", trial


CASES = [
    many_files,
    huge_transcript,
    long_lines,
    deep_nesting,
    awkward_text,
    zst_bombs,
    changing_files,
    unreadable_files,
    unwritable_home,
    interruptions,
]


def _command(trial: Trial) -> str:
    """Return the command without its IDs and paths."""
    words = (word.partition(":")[0] for word in trial.words)
    return " ".join(word for word in words if len(word) < 16 and "/" not in word)


def rows(trials: Trials, starter: Executor, faults: list[str]) -> Iterator[list[str]]:
    for row, group in groupby(trials, lambda pair: pair[0]):
        ran = [(trial, starter.submit(attempt, trial).result()) for _, trial in group]
        failed = [f"{row}: {_command(trial)}: {end.fault}" for trial, end in ran if end.fault]
        faults += failed
        slowest, outcome = max(ran, key=lambda pair: pair[1].seconds)
        yield [
            row,
            f"{len(failed)} of {len(ran)} FAILED" if failed else f"{len(ran)} passed",
            f"{outcome.seconds:.1f} s" + f" ({_command(slowest)})" * (len(ran) > 1),
            f"{max(outcome.megabytes for _, outcome in ran):,.0f} MB",
        ]


def main(names: Sequence[str]) -> int:
    known = {case.__name__: case for case in CASES}
    if set(names) - set(known):
        sys.exit(f"{__doc__}\nThe cases: {', '.join(known)}")
    names, faults = names or list(known), []
    if unwritable_home.__name__ in names and _IN_NAMESPACE not in os.environ:
        private = ["unshare", "--map-root-user", "--mount", sys.executable, __file__, *names]
        os.execvpe(private[0], private, {**os.environ, _IN_NAMESPACE: "1"})
    print(machine())
    headings = ["Case", "Commands", "Slowest", "Peak memory"]
    # A child's peak memory starts from its parent's, so a small process starts the commands.
    with ProcessPoolExecutor(1) as starter:
        starter.submit(int).result()
        for name in names:
            with tempfile.TemporaryDirectory(prefix="omnidevx-stress-") as folder:
                print_table(name, headings, rows(known[name](Path(folder)), starter, faults))
    print("", *faults, sep="\n")
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
