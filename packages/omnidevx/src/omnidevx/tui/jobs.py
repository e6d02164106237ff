"""Slow work on threads that give way to the keyboard and never hold up an exit."""

from __future__ import annotations

import asyncio
import threading
import time
from collections.abc import Callable
from typing import Any

# Long enough to handle a key and paint its answer without sharing the interpreter.
_RIGHT_OF_WAY_SECONDS = 0.04


class Cancelled(BaseException):
    """Not an `Exception`, because readers report those and carry on."""


class Jobs:
    """At most one wanted job under each name. Starting another cancels it."""

    def __init__(self, post: Callable[..., object], report: Callable[[Exception], None]) -> None:
        """*post* queues a call on the interface's thread, where *report* is told of failures."""
        self.post = post
        self.quiet_until = 0.0
        self._report = report
        self._wanted: dict[str, Job] = {}

    def __contains__(self, name: str) -> bool:
        return name in self._wanted

    def __len__(self) -> int:
        return len(self._wanted)

    def start(
        self,
        name: str,
        work: Callable[[Job], None],
        *,
        delay: float = 0,
        then: Callable[[], object] = lambda: None,
    ) -> None:
        """Run *work* after *delay*. Unless it is cancelled, *then* follows, even if it fails."""
        self.cancel(name)
        job = self._wanted[name] = Job(self)

        def finish() -> None:
            del self._wanted[name]
            then()

        def run() -> None:
            try:
                job.checkpoint()
                work(job)
            except Cancelled:
                return
            except Exception as error:
                job.deliver(self._report, error)
            job.deliver(finish)

        def launch() -> None:
            if not job.cancelled.is_set():
                threading.Thread(target=run, name=name, daemon=True).start()

        # Starting a thread waits until the system runs it, which a key's answer must not do.
        wait = max(delay, self.quiet_until - time.monotonic())
        asyncio.get_running_loop().call_later(wait, launch)

    def cancel(self, name: str) -> None:
        if job := self._wanted.pop(name, None):
            job.cancelled.set()
            job.on_cancel()

    def cancel_all(self) -> None:
        for name in list(self._wanted):
            self.cancel(name)

    def give_way(self) -> None:
        """Hold every job at its next checkpoint for a moment."""
        self.quiet_until = time.monotonic() + _RIGHT_OF_WAY_SECONDS


class Job:
    def __init__(self, jobs: Jobs) -> None:
        self.cancelled = threading.Event()
        self.on_cancel: Callable[[], None] = lambda: None
        """Wakes the job from a wait that has no checkpoint in it."""
        self._jobs = jobs

    def checkpoint(self) -> None:
        """Wait while the interface is busy, and raise `Cancelled` if the job is not wanted."""
        while (wait := self._jobs.quiet_until - time.monotonic()) > 0:
            if self.cancelled.wait(wait):
                break
        if self.cancelled.is_set():
            raise Cancelled

    def deliver(self, callback: Callable[..., object], *arguments: Any) -> None:
        """Call back on the interface's thread, if the job is still wanted by then."""

        def call() -> None:
            if not self.cancelled.is_set():
                self._jobs.give_way()
                callback(*arguments)

        if not self.cancelled.is_set():
            self._jobs.post(call)
