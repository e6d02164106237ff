"""What a listing needs to know of one transcript, from as few of its records as possible."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator

from omnidevx_claudecode import layout
from omnidevx_claudecode.prompts import (
    PROMPT_MARKERS,
    TOOL_RESULT_MARKER,
    typed_text,
    without_paste_marks,
)
from omnidevx_core import Query
from omnidevx_core.digest import Digest
from omnidevx_core.ends import Ends
from omnidevx_core.lines import Block, read_text
from omnidevx_core.records import Record, mapping, parse, parse_value, string
from omnidevx_core.times import parse_time

# Records are not strictly in time order, so the newest is sought among the last few.
_LAST_RECORDS = 3


class Summary(Digest):
    """The facts at the two ends of a transcript."""

    is_subagent = False

    def __init__(self, path: str, query: Query) -> None:
        super().__init__(path, query)
        with Ends(path) as ends:
            self._read_start(ends)
            self._read_end(ends, query)
            self.whole = ends.whole
        if self.git_branch == "HEAD":  # Outside a repository.
            self.git_branch = None

    def _read_start(self, ends: Ends) -> None:
        began = False
        for block in ends.forward():
            if not self.cwd:
                for record in block.records_with(b'"cwd"'):
                    if self._note_start(record):
                        break
            for record in block.records_with(*PROMPT_MARKERS, unless=TOOL_RESULT_MARKER):
                if record.get("type") not in ("user", "attachment"):
                    continue
                # Old releases put a sidechain before the conversation, in the same file.
                if not began:
                    self.is_subagent = bool(record.get("isSidechain") or record.get("teamName"))
                if record.get("isSidechain"):
                    continue
                if self.is_subagent:
                    return
                began = True
                if prompt := typed_text(record):
                    self.first_prompt = without_paste_marks(prompt[:4000])
                    return

    def _note_start(self, record: Record) -> bool:
        self.cwd = string(record.get("cwd"))
        self.created_at = parse_time(record.get("timestamp"))
        self.parent_id = string(mapping(record.get("forkedFrom")).get("sessionId"))
        return self.cwd is not None

    def _read_end(self, ends: Ends, query: Query) -> None:
        folder = self.path.rsplit(os.sep, 2)[-2]
        moved = not self.cwd or layout.folder_name(self.cwd) != folder
        relocated = custom = generated = None
        records_seen = 0
        summaries: list[Record] = []
        for index, block in enumerate(ends.backward()):
            if records_seen < _LAST_RECORDS:
                records_seen += self._note_activity(block, _LAST_RECORDS - records_seen)
            if not self.model:
                self._note_model(block)
            if self.wants_prompts:
                self._note_prompts(block)
            # A move that keeps the folder's name shows only in a record, which repeats at the end.
            if relocated is None and (moved or index == 0):
                relocated = _last(block, b'"relocatedCwd"', "relocated", "relocatedCwd")
            # This is the only reason to read a whole file, so one pass looks for both titles.
            if query.content and not custom and (b'mTitle"' if generated else b'Title"') in block:
                if custom is None:
                    custom = _last(block, b'"customTitle"', "custom-title", "customTitle")
                generated = generated or _last(block, b'"aiTitle"', "ai-title", "aiTitle")
            if query.content and not (custom or generated) and b'"summary",' in block:
                summaries += block.records_with(b'"summary",', reverse=True)
            if (
                (custom or not query.content)
                and (relocated or not moved)
                and self.model
                and not self.wants_prompts
            ):
                break
        self.cwd = relocated or (moved and _cwd_of_folder(ends, folder)) or self.cwd
        if query.content:
            self.name = (
                custom or stored_name(self.path) or generated or _own_summary(ends, summaries)
            )

    def _note_activity(self, block: Block, wanted: int) -> int:
        seen = 0
        for record in block.records_with(b'"uuid"', reverse=True):
            if "uuid" in record and self.note_time(record.get("timestamp")):
                self.git_branch = self.git_branch or string(record.get("gitBranch"))
                seen += 1
                if self.model or self._is_reply(record):
                    # A reply stops the search: nothing before it in its turn is newer.
                    return wanted
                if seen == wanted:
                    break
        return seen

    def _note_model(self, block: Block) -> None:
        for record in block.records_with(b'"assistant"', reverse=True):
            if self._is_reply(record):
                self.note_time(record.get("timestamp"))
                return

    def _is_reply(self, record: Record) -> bool:
        if record.get("type") != "assistant" or record.get("isSidechain"):
            return False
        model = string(mapping(record.get("message")).get("model"))
        self.model = None if model == "<synthetic>" else model
        return self.model is not None

    def _note_prompts(self, block: Block) -> None:
        for record in block.records_with(*PROMPT_MARKERS, unless=TOOL_RESULT_MARKER, reverse=True):
            if not record.get("isSidechain") and (text := typed_text(record)) is not None:
                prompt = (without_paste_marks(text[:4000]), self.note_time(record.get("timestamp")))
                if prompt[1] is None or prompt not in self.prompts:
                    self.prompts.append(prompt)
                if not self.wants_prompts:
                    return


def stored_name(transcript: str) -> str | None:
    """Return the name in `custom-title.json`."""
    path = f"{layout.side_folder(transcript)}{os.sep}custom-title.json"
    if not os.access(path, os.F_OK):
        return None
    stored = parse_value(read_text(path))
    return string(mapping(stored).get("customTitle"))


def _last(block: Block, marker: bytes, kind: str, key: str) -> str | None:
    """Return a bookkeeping record's last value, which is empty if it was cleared."""
    for record in block.records_with(marker, reverse=True):
        if record.get("type") == kind and type(value := record.get(key)) is str:
            return value
    return None


def _cwd_of_folder(ends: Ends, folder: str) -> str | None:
    tried = set()
    for cwd in _recorded_directories(ends):
        if cwd not in tried and layout.folder_name(cwd) == folder:
            return cwd
        tried.add(cwd)
    return None


def _recorded_directories(ends: Ends) -> Iterator[str]:
    for block in ends.backward():
        pattern = re.compile(rb'"cwd": ?"(?:[^"\\\n]|\\.){1,4096}"')
        for pair in dict.fromkeys(pattern.findall(block.data, block.start, block.end)):
            for record in parse(b"{%s}" % pair):
                yield record["cwd"]


def _own_summary(ends: Ends, summaries: list[Record]) -> str | None:
    """Old releases wrote other sessions' summaries into whichever file was open."""
    by_leaf = {
        leaf.encode(): text
        for record in reversed(summaries)
        if record.get("type") == "summary"
        and (leaf := string(record.get("leafUuid")))
        and (text := string(record.get("summary")))
    }
    for block in ends.backward() if by_leaf else ():
        for record in block.records_with(*by_leaf, reverse=True):
            if text := by_leaf.get(str(record.get("uuid")).encode()):
                return text
    return None
