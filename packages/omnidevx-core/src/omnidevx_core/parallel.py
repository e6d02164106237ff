"""Spreading slow, independent work over the processor's cores, once it has proved slow.

This forks directly: `multiprocessing` takes longer to import than a short listing takes to run,
and it creates semaphore files, which session commands promise not to do.
"""

from __future__ import annotations

import os
import sys
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from typing import BinaryIO, NoReturn, TypeVar

T = TypeVar("T")
R = TypeVar("R")

# Starting and stopping workers takes some milliseconds, which a short listing must never pay.
_PATIENCE_SECONDS = 0.025
_BATCH_SECONDS = 0.003
_MOST_WORKERS = 8
# Each batch has a ticket, and all of them must fit in the smallest pipe.
_MOST_BATCHES, _TICKET_SIZE = 2048, 2
_in_worker = False


def available_workers() -> int:
    """Return how many processes `ordered_map` could use here, where 1 means just this one."""
    threading = sys.modules.get("threading")
    # A fork copies locks that other threads hold, and nothing would ever release them.
    if _in_worker or not hasattr(os, "fork") or (threading and threading.active_count() > 1):
        return 1
    affinity = getattr(os, "sched_getaffinity", None)
    return min(len(affinity(0)) if affinity else os.cpu_count() or 1, _MOST_WORKERS)


def ordered_map(function: Callable[[T], R], items: Sequence[T]) -> Iterator[R]:
    """A lazy `map`. *function* may run in another process, so its effects on memory are lost."""
    spent = 0.0
    for done, item in enumerate(items):
        if spent > _PATIENCE_SECONDS and (len(items) - done) * spent / done > _PATIENCE_SECONDS:
            if (workers := available_workers()) > 1:
                size = max(int(_BATCH_SECONDS * done / spent), len(items) // _MOST_BATCHES + 1)
                batches = [items[i : i + size] for i in range(done, len(items), size)]
                yield from _forked(function, batches, min(workers, len(batches)))
                return
            spent = 0.0
        started = time.perf_counter()
        result = function(item)
        spent += time.perf_counter() - started
        yield result


def _forked(function: Callable[[T], R], batches: list[Sequence[T]], count: int) -> Iterator[R]:
    """A free worker takes the next ticket, so a slow core or a large item holds up no other."""
    import pickle  # noqa: F401 (once here, rather than again in each worker)
    import signal

    pids: list[int] = []
    pipes: list[BinaryIO] = []
    tickets, printer = os.pipe()
    try:
        with open(printer, "wb") as roll:
            roll.writelines(index.to_bytes(_TICKET_SIZE) for index in range(len(batches)))
        for _ in range(count):
            reading, writing = os.pipe()
            pipes.append(os.fdopen(reading, "rb"))
            _widen(writing)
            # Until a worker has reset them, this process's signal handlers must not run in it.
            mask = signal.pthread_sigmask(signal.SIG_BLOCK, (signal.SIGINT, signal.SIGTERM))
            try:
                with suppress(OSError):  # Its pipe stays empty, and the others do its share.
                    if (pid := os.fork()) == 0:
                        _work(function, batches, tickets, writing, pipes)
                    pids.append(pid)
            finally:
                os.close(writing)
                signal.pthread_sigmask(signal.SIG_SETMASK, mask)
        yield from _gathered(function, batches, pipes)
    finally:
        os.close(tickets)
        # The host program may have reaped a worker, whose PID could then be a stranger's.
        for pid in pids:
            with suppress(ChildProcessError, ProcessLookupError):
                if not os.waitpid(pid, os.WNOHANG)[0]:
                    os.kill(pid, signal.SIGTERM)
        for pipe in pipes:
            pipe.close()
        for pid in pids:
            with suppress(ChildProcessError):
                os.waitpid(pid, 0)


def _gathered(
    function: Callable[[T], R], batches: list[Sequence[T]], pipes: list[BinaryIO]
) -> Iterator[R]:
    """Each worker sends the ticket that it took, and later the results for it."""
    import pickle

    holders: dict[int, BinaryIO] = {}
    unheard = list(pipes)
    for index, batch in enumerate(batches):
        while unheard and index not in holders:
            pipe = unheard.pop()
            if ticket := pipe.read(_TICKET_SIZE):
                holders[int.from_bytes(ticket)] = pipe
        try:
            results, caught = pickle.load(pipe := holders.pop(index))
            unheard.append(pipe)
        except (KeyError, EOFError, pickle.UnpicklingError):
            # The worker raised or was killed. Working here gives the result, or the error.
            results, caught = map(function, batch), ()
        for warning in caught:
            warnings.warn(warning, stacklevel=2)
        yield from results


def _widen(pipe: int) -> None:
    """Let a worker get well ahead, so that its core is not idle while another has a large item."""
    if sys.platform == "linux":
        import fcntl

        with suppress(OSError):
            fcntl.fcntl(pipe, fcntl.F_SETPIPE_SZ, 1 << 20)


def _work(
    function: Callable[[T], R],
    batches: list[Sequence[T]],
    tickets: int,
    writing: int,
    inherited: list[BinaryIO],
) -> NoReturn:
    global _in_worker
    try:
        import pickle
        import signal

        _in_worker = True
        for number in (signal.SIGINT, signal.SIGTERM):
            signal.signal(number, signal.SIG_DFL)
            signal.pthread_sigmask(signal.SIG_UNBLOCK, [number])
        # With no reading end left open here, a write fails as soon as the parent is gone.
        for pipe in inherited:
            pipe.close()
        with os.fdopen(writing, "wb") as output, warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            while ticket := os.read(tickets, _TICKET_SIZE):
                os.write(writing, ticket)
                results = [function(item) for item in batches[int.from_bytes(ticket)]]
                output.write(pickle.dumps((results, [warning.message for warning in caught]), -1))
                output.flush()
                caught.clear()
    finally:
        os._exit(0)
