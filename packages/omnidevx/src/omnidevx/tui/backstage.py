"""Running a job's slow part in another process, where it cannot delay a key.

A thread would share the interpreter with the interface, could not be stopped in the middle of a
large file, and could not use `omnidevx_core.parallel`. Forking is safe only before the interface
starts its threads, so one process is forked then, and forks another for each request.
"""

from __future__ import annotations

import os
import pickle
import select
import signal
import socket
import threading
import time
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from typing import Any, Generic, NoReturn, Self, TypeVar

from omnidevx.tui.jobs import Cancelled, Job
from omnidevx_core import OmnidevxError

C = TypeVar("C")
T = TypeVar("T")
Progress = Callable[..., None]
Producer = Callable[[C, Progress], Iterable[T]]
Stream = Callable[[Job, Progress], Iterator[T]]

_PROGRESS_EVERY_SECONDS = 0.05
_NICENESS = 5


class Backstage(Generic[C]):
    """Outside `with`, and where it cannot fork safely, producers run on the job's thread."""

    def __init__(self, context: C) -> None:
        self._context = context
        self._server: tuple[int, socket.socket] | None = None

    def __enter__(self) -> Self:
        if hasattr(os, "fork") and threading.active_count() == 1:
            ours, theirs = socket.socketpair()
            with theirs, suppress(OSError):
                if (pid := os.fork()) == 0:
                    ours.close()
                    _serve(self._context, theirs)
                self._server = pid, ours
        return self

    def __exit__(self, *exception: object) -> None:
        """Leave no process behind, for the agent that takes this one's place to inherit."""
        if server := self._server:
            self._server = None
            server[1].close()
            with suppress(ChildProcessError):  # Whatever started us may have ignored SIGCHLD.
                os.waitpid(server[0], 0)

    def request(self, producer: Producer[C, T]) -> Stream[T]:
        """Set a picklable *producer* going, and return the means to take its results, once."""
        here = partial(self._produce_here, producer)
        if self._server is None:
            return here
        (line, their_line), (results, their_results) = socket.socketpair(), socket.socketpair()
        try:
            with their_line, their_results:
                descriptors = [their_line.fileno(), their_results.fileno()]
                socket.send_fds(self._server[1], [b"."], descriptors)
                results.sendall(pickle.dumps(producer))
                # macOS can drop a descriptor that is closed here before it has arrived there.
                line.recv(1)
        except OSError:
            line.close()
            results.close()
            return here
        return partial(_receive, line, results)

    def _produce_here(self, producer: Producer[C, T], job: Job, progress: Progress) -> Iterator[T]:
        def report(*figures: object) -> None:
            progress(*figures)
            job.checkpoint()

        for result in producer(self._context, report):
            yield result
            job.checkpoint()


def _receive(
    line: socket.socket, results: socket.socket, job: Job, progress: Progress
) -> Iterator[Any]:
    """The producer lives for as long as *line* is open."""

    def hang_up() -> None:
        with suppress(OSError):
            line.shutdown(socket.SHUT_RDWR)

    job.on_cancel = hang_up
    with line, results, results.makefile("rb") as file:
        while True:
            job.checkpoint()
            try:
                kind, value = pickle.load(file)
            except (EOFError, ConnectionError, pickle.UnpicklingError):
                job.checkpoint()
                raise OmnidevxError("the process that was reading sessions was killed") from None
            if kind == "result":
                yield value
            elif kind == "progress":
                progress(*value)
            elif kind == "warning":
                warnings.warn(value, stacklevel=2)
            elif kind == "error":
                raise OmnidevxError(value)
            else:
                return


def _serve(context: object, requests: socket.socket) -> NoReturn:
    try:
        signal.signal(signal.SIGINT, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        producers: dict[int, int] = {}
        stopped: list[int] = []
        while True:
            ready = select.select([requests.fileno(), *producers], [], [])[0]
            for line in producers.keys() & ready:
                os.close(line)
                stopped.append(producers.pop(line))
                os.kill(stopped[-1], signal.SIGTERM)
            stopped = [pid for pid in stopped if not os.waitpid(pid, os.WNOHANG)[0]]
            if requests.fileno() in ready:
                if not (descriptors := socket.recv_fds(requests, 1, 2)[1]):
                    break
                line, results = descriptors
                os.write(line, b".")
                if (pid := os.fork()) == 0:
                    requests.close()
                    _produce(context, socket.socket(fileno=results))
                producers[line] = pid
                os.close(results)
        for pid in producers.values():
            os.kill(pid, signal.SIGTERM)
        for pid in [*producers.values(), *stopped]:
            os.waitpid(pid, 0)
    finally:
        os._exit(0)


def _produce(context: object, results: socket.socket) -> NoReturn:
    due = 0.0

    def send(kind: str, value: object) -> None:
        try:
            results.sendall(pickle.dumps((kind, value), -1))
        except OSError:
            raise Cancelled from None

    def progress(*figures: object) -> None:
        nonlocal due
        if time.monotonic() >= due:
            due = time.monotonic() + _PROGRESS_EVERY_SECONDS
            send("progress", figures)

    def cancel(*_: object) -> NoReturn:
        raise Cancelled

    try:
        # Unwinding, rather than dying, lets a parallel search stop and reap its own workers.
        with suppress(Cancelled):
            signal.signal(signal.SIGTERM, cancel)
            os.nice(_NICENESS)
            warnings.showwarning = lambda message, *_, **__: send("warning", message)
            try:
                for result in pickle.load(results.makefile("rb"))(context, progress):
                    send("result", result)
            except Exception as error:
                send("error", str(error) or type(error).__name__)
            send("end", None)
    finally:
        os._exit(0)
