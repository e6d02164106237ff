"""Times as transcripts and our JSON spell them. Every time inside omnidevx is in UTC."""

from __future__ import annotations

from datetime import UTC, datetime

YEARS = range(1971, 3000)
"""Outside these a recorded time is damage, and some systems cannot show it in local time."""
_ISO_FORM = "%04d-%02d-%02dT%02d:%02d:%02d.%03dZ"


def parse_time(value: object) -> datetime | None:
    """Read an ISO 8601 time, taking UTC where it names no zone. Anything else gives None."""
    if not isinstance(value, str):
        return None
    try:
        time = datetime.fromisoformat(value)
        time = time.astimezone(UTC) if time.tzinfo else time.replace(tzinfo=UTC)
    except (ValueError, OverflowError):
        return None
    return time if time.year in YEARS else None


def from_epoch(seconds: float) -> datetime:
    return datetime.fromtimestamp(seconds, UTC)


def format_time(time: datetime) -> str:
    """Spell a time as `2027-01-02T18:50:31.802Z`."""
    utc = time.astimezone(UTC)
    millisecond = utc.microsecond // 1000
    return _ISO_FORM % (utc.year, utc.month, utc.day, utc.hour, utc.minute, utc.second, millisecond)
