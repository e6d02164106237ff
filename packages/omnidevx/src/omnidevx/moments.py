"""Times as people type them, and as we show them."""

from __future__ import annotations

import re
from datetime import UTC, date, datetime, time, timedelta
from time import localtime, strftime

from omnidevx_core.errors import UsageError
from omnidevx_core.times import YEARS

_DAY = 86400
_SECONDS = {
    unit: seconds
    for units, seconds in (
        ("s sec secs second seconds", 1),
        ("m min mins minute minutes", 60),
        ("h hr hrs hour hours", 3600),
        ("d day days", _DAY),
        ("w wk wks week weeks", 7 * _DAY),
        ("mo month months", 30 * _DAY),
        ("y yr yrs year years", 365 * _DAY),
    )
    for unit in units.split()
}
_DURATION = r"(\d+(?:\.\d+)?) ?([a-z]+)"
_DAYS_BACK = {"today": 0, "yesterday": 1}


def parse_moment(text: str, now: datetime, *, end_of_day: bool = False) -> datetime:
    """Read `90m`, `7d`, `today`, `2027-01-31` or an ISO time. A date is a local day's start."""
    typed = text.strip().lower().removesuffix(" ago")
    duration = re.fullmatch(_DURATION, typed)
    if duration and duration[2] == "m" and "M" in text:
        choices = f"{duration[1]}min or {duration[1]}mo"
        raise UsageError(f"{text!r} could be minutes or months; write {choices}")
    try:
        if duration and duration[2] in _SECONDS:
            return _local(now - timedelta(seconds=float(duration[1]) * _SECONDS[duration[2]]))
        if typed in _DAYS_BACK:
            day = now.astimezone().date() - timedelta(days=_DAYS_BACK[typed])
        elif parts := re.fullmatch(r"(\d{4})([-/.]?)(\d\d?)\2(\d\d?)", typed):
            day = date(int(parts[1]), int(parts[3]), int(parts[4]))
        else:
            return _local(datetime.fromisoformat(typed.upper()))
        return _local(datetime.combine(day, time.max if end_of_day else time.min))
    except (ValueError, OverflowError, OSError):
        if re.fullmatch(r"\d\d?[-/.]\d\d?[-/.]\d+", typed):
            problem = "could have the day or the month first; write the year first"
        else:
            problem = "is not a duration or a date; try 90m, 24h, 7d or a date"
        raise UsageError(f"{text!r} {problem}, as in 2027-01-31") from None


def _local(moment: datetime) -> datetime:
    """People type `9999-12-31` for no limit, and a far year cannot be moved between zones."""
    if moment.year not in YEARS:
        year = YEARS.stop if moment.year > YEARS.start else YEARS.start - 1
        moment = datetime(year, 6, 1, tzinfo=UTC)
    return moment.astimezone()


def age(moment: datetime | None, now: datetime) -> str:
    """Say how long ago, in a few characters."""
    if moment is None:
        return "-"
    seconds = (now - moment).total_seconds()
    for unit, length, from_count in (("y", 365 * _DAY, 1), ("d", _DAY, 2), ("h", 3600, 1)):
        if seconds >= length * from_count:
            return f"{seconds // length:.0f}{unit} ago"
    return f"{seconds // 60:.0f}m ago" if seconds >= 60 else "now"


def local_time(moment: datetime) -> str:
    return strftime("%Y-%m-%d %H:%M", localtime(moment.timestamp()))
