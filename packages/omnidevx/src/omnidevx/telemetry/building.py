"""Turning what a collector recorded into events."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from omnidevx.telemetry import screening
from omnidevx.telemetry.screening import Window
from omnidevx.telemetry.sources import Job, replies_of
from omnidevx_core.collecting import Place, Recorder
from omnidevx_core.events import Attributes, Event, EventContext, EventType, Origin, Subject

_NO_ATTRIBUTES = Attributes()
_Fact = tuple[str, EventType, str, Place, Attributes]


def events_of(
    job: Job, recorder: Recorder, home: Path, person: str | None
) -> Iterator[tuple[Event, bool]]:
    """Yield each event, with whether it comes from a copy of another session's record."""
    subject = Subject(person) if person else None

    @cache
    def described(place: Place) -> tuple[Origin, EventContext]:
        collector = job.collector
        provider = screening.name(collector.provider) or collector.name
        return Origin(provider, collector.name, screening.name(place.version)), EventContext(
            screening.session_id(place.session_id),
            screening.workspace(place.workspace, home),
            screening.branch(place.git_branch),
        )

    for identity, kind, stamp, place, attributes in _facts(job, recorder):
        source, context = described(place)
        event = Event(
            id=screening.digest(identity),
            type=kind,
            timestamp=stamp,
            subject=subject,
            source=source,
            context=context,
            attributes=attributes,
        )
        yield event, place.inherited


def _facts(job: Job, recorder: Recorder) -> Iterator[_Fact]:
    firsts: dict[str, tuple[str, Place]] = {}
    for fact in _activity(job, recorder):
        yield fact
        _, _, stamp, place, _ = fact
        if not (place.inherited or place.subagent):
            first = firsts.get(place.session_id)
            if first is None or stamp < first[0]:
                firsts[place.session_id] = stamp, place
    for session, (stamp, place) in firsts.items():
        began = screening.timestamp(recorder.starts.get(session)) or stamp
        yield _fact(job, "ai.session.started", session, began, place)
    for key, (when, place) in recorder.ends.items():
        is_own = place.session_id in firsts and not (place.inherited or place.subagent)
        if is_own and (ended := screening.timestamp(when)):
            yield _fact(job, "ai.session.ended", key, ended, place)


def _activity(job: Job, recorder: Recorder) -> Iterator[_Fact]:
    for key, (when, place) in recorder.prompts.items():
        if stamp := screening.timestamp(when):
            yield _fact(job, "ai.prompt.submitted", key, stamp, place)
    replies = replies_of(job, recorder, Window())
    for identity, stamp, place, model, (fresh, output, read, written) in zip(
        *replies[:4], zip(*replies.counts, strict=True), strict=True
    ):
        attributes = Attributes(
            screening.model(model), fresh, output, read, written, subagent=bool(place.subagent)
        )
        yield identity, "ai.message.completed", stamp, place, attributes
    for key, (when, place, name, success) in recorder.tools.items():
        if stamp := screening.timestamp(when):
            attributes = Attributes(
                tool_name=screening.tool(name), success=bool(success), subagent=bool(place.subagent)
            )
            yield _fact(job, "ai.tool.completed", key, stamp, place, attributes)


def _fact(
    job: Job,
    kind: EventType,
    key: str,
    stamp: str,
    place: Place,
    attributes: Attributes = _NO_ATTRIBUTES,
) -> _Fact:
    return job.identity(kind, key), kind, stamp, place, attributes
