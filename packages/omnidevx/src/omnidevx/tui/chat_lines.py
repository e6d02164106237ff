"""How the chat writes its heading and the two lines of a session in its list."""

from __future__ import annotations

from collections.abc import Iterable
from datetime import UTC, datetime

import attrs
from rich.text import Text

from omnidevx.display import counted
from omnidevx.moments import age
from omnidevx.tui.widgets import spread
from omnidevx_core.text import excerpt, one_line
from omnidevx_store import StoredSession

_LONGEST_TITLE = 200


def heading(
    session: StoredSession | None, settings: Iterable[str | None], width: int, *, recorded: bool
) -> Text:
    facts = [fact for fact in settings if fact and fact != "default"]
    if session and (tokens := sum(attrs.astuple(session.usage))):
        facts.append(counted(tokens, "token"))
    if not recorded:
        facts.append("not recorded")
    name = excerpt(session.title, _LONGEST_TITLE) if session else "New session"
    right = Text.assemble((f"{one_line(' · '.join(facts))} ", "dim"))
    return spread(Text.assemble("  ", (name, "bold")), right, width)


def title(session: StoredSession, width: int, *, is_open: bool) -> Text:
    text = Text.assemble((excerpt(session.title, _LONGEST_TITLE), "bold" if is_open else ""))
    text.truncate(width, overflow="ellipsis")
    return text


def size_and_age(session: StoredSession, width: int) -> Text:
    size, when = (
        counted(session.message_count, "message"),
        age(session.updated_at, datetime.now(UTC)),
    )
    return spread(Text.assemble((size, "dim")), Text.assemble((when, "dim")), width)
