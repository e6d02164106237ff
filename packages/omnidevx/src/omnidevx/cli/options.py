"""Flags that several commands share, so that they are spelled and read alike."""

from __future__ import annotations

import argparse
from datetime import datetime
from typing import get_args

from omnidevx.cli.context import Context
from omnidevx.filtering import Filter
from omnidevx.moments import parse_moment
from omnidevx_core import State
from omnidevx_core.errors import UsageError
from omnidevx_core.folders import absolute_path

# The table's STATE column also shows these, which are not states to filter by.
_NOT_STATES = {
    "archived": "--all adds archived sessions",
    "interrupted": "use --interrupted",
    "likely": "use --interrupted",
    "kept": "`omnidevx keep --list` lists kept sessions",
}


def add_id(parser: argparse.ArgumentParser, name: str = "id", nargs: str | None = None) -> None:
    """The metavar `ID` is what tells shell completion to offer sessions."""
    text = "a session's ID, or its first four or more characters; `codex:0199` names the harness"
    parser.add_argument(name, metavar="ID", nargs=nargs, help=text)


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON")


def add_no_content(parser: argparse.ArgumentParser) -> None:
    text = "show nothing derived from what was said"
    parser.add_argument("--no-content", dest="content", action="store_false", help=text)


def add_harness(parser: argparse._ActionsContainer) -> None:
    text = "only these agents', such as claude,codex"
    parser.add_argument("--harness", metavar="NAME", action="append", default=[], help=text)


def add_filters(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("filters")
    add = group.add_argument
    add("--cwd", metavar="DIR", help="only this directory and those below it")
    add_harness(group)
    add(
        "--state",
        metavar="STATE",
        action="append",
        default=[],
        help=f"only these: {', '.join(get_args(State))}",
    )
    add("--since", metavar="WHEN", help="active since 90m, 24h, 7d or a date such as 2027-01-31")
    add("--until", metavar="WHEN", help="last active by then; a date includes that whole day")
    add("-n", "--limit", metavar="N", type=count, help="at most N sessions; 0 is all")
    add("--all", dest="archived", action="store_true", help="archived sessions too")
    add("--interrupted", action="store_true", help="only what a crash or a reboot closed")


def count(text: str) -> int:
    if not text.strip().isdecimal() or len(text) > 18:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number of 0 or more")
    return int(text)


def seq(text: str) -> int:
    """Read a message's number as we print it: `12`, `#12` in a search or `12.` in an export."""
    return count(text.strip().removeprefix("#").removesuffix("."))


def choices_in(values: list[str]) -> list[str]:
    """Read a flag that may be repeated, hold commas, and come in any letter case."""
    return [choice.strip().lower() for value in values for choice in value.split(",") if choice]


def span_from(
    arguments: argparse.Namespace, context: Context
) -> tuple[datetime | None, datetime | None]:
    """Read `--since` and `--until`."""
    now, since, until = context.now(), arguments.since, arguments.until
    since = None if since is None else parse_moment(since, now)
    until = None if until is None else parse_moment(until, now, end_of_day=True)
    if since and until and since > until:
        raise UsageError("--since is later than --until; swap them")
    return since, until


def filter_from(arguments: argparse.Namespace, context: Context) -> Filter:
    known: dict[str, State] = {state: state for state in get_args(State)}
    states = choices_in(arguments.state)
    if unknown := [state for state in states if state not in known]:
        advice = _NOT_STATES.get(unknown[0], f"choose from {', '.join(known)}")
        raise UsageError(f"no state named {unknown[0]!r}; {advice}")
    since, until = span_from(arguments, context)
    return Filter(
        cwd=None if arguments.cwd is None else absolute_path(arguments.cwd, context.home),
        harnesses=tuple(choices_in(arguments.harness)),
        states=tuple(known[state] for state in states),
        since=since,
        until=until,
        archived=arguments.archived,
        interrupted=arguments.interrupted,
        content=getattr(arguments, "content", True),
        limit=arguments.limit or 0,
    )
