"""Which sessions are open, from the lock file that a process puts in each. None is ever taken."""

from __future__ import annotations

import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

from omnidevx_copilot import layout
from omnidevx_core import Runtime
from omnidevx_core.ends import Ends
from omnidevx_core.folders import names_in
from omnidevx_core.lines import read_text
from omnidevx_core.processes import Processes
from omnidevx_core.records import mapping, parse_value
from omnidevx_core.transcripts import Liveness

# A process's start time is known only to about a second.
_SLACK_SECONDS = 2.0


def opened_in_terminals(root: Path) -> dict[str, str | None]:
    """Map each session that a terminal opened and never closed to its last known status."""
    text = read_text(os.path.join(root, "open-sessions-state.json"))
    return {
        session_id: "busy" if mapping(entry).get("working") else "idle"
        for session_id, entry in mapping(parse_value(text)).items()
        if session_id.replace("-", "").replace("_", "").isalnum()
    }


def observe(root: Path, statuses: Mapping[str, str | None], processes: Processes) -> Liveness:
    """Look at the locks of just these sessions."""
    running, unknown = {}, set()
    for session_id, status in statuses.items():
        try:
            pid = _holder(layout.sessions_folder(root) + os.sep + session_id, processes)
        except OSError:
            unknown.add(session_id)
        else:
            if pid:
                running[session_id] = Runtime(pid, status, processes.tmux_pane(pid))
    return Liveness(running, unknown)


def abandoned(
    root: Path, transcripts: Mapping[str, Sequence[str]], processes: Processes
) -> list[str]:
    """Return the sessions whose terminal's process died without closing them."""
    opened = opened_in_terminals(root)
    liveness = observe(root, opened, processes)
    dead = [key for key in opened if key in transcripts and liveness.state(key) == "resumable"]
    return [session_id for session_id in dead if _ends_open(transcripts[session_id][0])]


def _ends_open(transcript: str) -> bool:
    """A session stays on the list after its window is closed, and after a headless resume."""
    with suppress(OSError), Ends(transcript) as ends:
        for block in ends.backward():
            for event in block.records_with(b'"type"', reverse=True):
                return event.get("type") != "session.shutdown"
    return False


def _holder(folder: str, processes: Processes) -> int | None:
    for name in names_in(folder):
        pid = name.removeprefix("inuse.").removesuffix(".lock")
        if name == f"inuse.{pid}.lock" and pid.isascii() and pid.isdigit():
            # A lock outlives a crash, and a process that reuses its PID is younger than it.
            started = processes.start_time(int(pid))
            if started and started <= os.path.getmtime(folder + os.sep + name) + _SLACK_SECONDS:
                return int(pid)
    return None
