"""What `collect` and `usage` share."""

from __future__ import annotations

import argparse

from omnidevx.cli.context import Context
from omnidevx.cli.options import span_from
from omnidevx.telemetry.folder import EventFolder
from omnidevx.telemetry.screening import Window
from omnidevx_core.collecting import Collector
from omnidevx_core.errors import UsageError
from omnidevx_core.folders import absolute_path
from omnidevx_core.times import format_time


def add_scope(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--since", metavar="WHEN", help="from 24h or 7d ago, or from a date such as 2027-01-31")
    add("--until", metavar="WHEN", help="up to then; a date includes the whole of that day")
    add("--store", metavar="DIR", help="the event folder, instead of omnidevx's own")


def window_from(arguments: argparse.Namespace, context: Context) -> Window:
    since, until = span_from(arguments, context)
    always = Window()
    return Window(
        format_time(since) if since else always.since, format_time(until) if until else always.until
    )


def folder_from(arguments: argparse.Namespace, context: Context) -> EventFolder:
    if arguments.store is None:
        return EventFolder.default(context.home, context.environ)
    if not arguments.store.strip():
        raise UsageError("--store is empty; name a folder, or leave it out")
    return EventFolder(absolute_path(arguments.store, context.home))


def collectors_of(context: Context) -> list[Collector]:
    found = context.plugins.provide("omnidevx_collectors", Collector, context.home, context.environ)
    if not found:
        context.output.complain("no collector is installed; add one, such as omnidevx-claudecode")
    return found
