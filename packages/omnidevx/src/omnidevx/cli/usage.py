"""`omnidevx usage`"""

from __future__ import annotations

import argparse
from typing import get_args

from omnidevx.cli.context import Context
from omnidevx.cli.options import add_harness, add_json, choices_in
from omnidevx.cli.output import Output
from omnidevx.cli.telemetry_options import add_scope, collectors_of, folder_from, window_from
from omnidevx.display import clip, width
from omnidevx.telemetry.usage import Grouping, Tokens, usage
from omnidevx_core.errors import UsageError
from omnidevx_core.text import one_line

_JSON_KEYS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
_HEADINGS = ("INPUT", "OUTPUT", "CACHE READ", "CACHE WRITE", "TOTAL")
_SHORT_HEADINGS = ("IN", "OUT", "C.READ", "C.WRITE", "TOTAL")
_GAP = 2
_SHORTEST_BAR, _LONGEST_BAR = 8, 30
_SHORTEST_LABEL, _LONGEST_LABEL = 10, 80


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--by",
        type=lambda text: text.strip().lower(),
        choices=get_args(Grouping),
        default="day",
        help="what to add tokens up by; the default is the day, in local time",
    )
    add_harness(parser)
    add_scope(parser)
    add_json(parser)


def run(arguments: argparse.Namespace, context: Context) -> int:
    window, folder = window_from(arguments, context), folder_from(arguments, context)
    if arguments.store is not None and not folder.path.is_dir():
        raise UsageError(f"there is no folder {folder.path}; `omnidevx collect --store` makes one")
    collectors = collectors_of(context)
    # A collector need not have a reader, but only a reader has aliases.
    collected = {collector.name for collector in collectors}
    harnesses = {
        name if name in collected else context.catalog().reader(name).name
        for name in choices_in(arguments.harness)
    }
    output = context.output
    groups = usage(
        collectors,
        folder,
        context.home,
        by=arguments.by,
        window=window,
        progress=output.progress,
        harnesses=harnesses,
    )
    if arguments.json:
        output.json(
            [{"key": k, **dict(zip(_JSON_KEYS, v, strict=True))} for k, v in groups.items()]
        )
    elif groups:
        output.lines(_table(groups, arguments.by, output))
    elif arguments.since or arguments.until:
        output.note("No tokens were used in that time.")
    elif harnesses:
        output.note(f"No token usage was found for {', '.join(sorted(harnesses))}.")
    else:
        output.note("No token usage was found; `omnidevx doctor` says where omnidevx looks.")
    return 0


def _table(groups: dict[str, Tokens], by: Grouping, output: Output) -> list[str]:
    counts = [[*tokens, sum(tokens)] for tokens in groups.values()]
    largest = max(row[-1] for row in counts) or 1
    counts.append([sum(column) for column in zip(*counts, strict=True)])
    labels = [by.upper(), *map(one_line, groups), "Total"]
    label_width = min(max(map(width, labels)), _LONGEST_LABEL)
    size = output.size()

    figures = _aligned([list(_HEADINGS), *([f"{n:,}" for n in row] for row in counts)])
    bar_width = _LONGEST_BAR
    if size:
        if label_width + len(figures[0]) + _GAP + _SHORTEST_BAR > size[0]:
            figures = _aligned([list(_SHORT_HEADINGS), *([*map(_rounded, row)] for row in counts)])
        room = size[0] - len(figures[0]) - _GAP
        label_width = min(label_width, max(_SHORTEST_LABEL, room - _SHORTEST_BAR))
        bar_width = max(0, min(bar_width, room - label_width))

    bars = ["", *(_bar(row[-1] / largest, bar_width) for row in counts[:-1]), ""]
    lines = []
    for number, (label, figure, bar) in enumerate(zip(labels, figures, bars, strict=True)):
        label = clip(label, label_width, keep_end=by == "project")
        text = label + " " * (label_width - width(label)) + figure
        text = output.style(text, "bold" if number in (0, len(labels) - 1) else None)
        lines.append(text + (bar and " " * _GAP + output.style(bar, "green")))
    return lines


def _aligned(rows: list[list[str]]) -> list[str]:
    widths = [max(map(len, column)) + _GAP for column in zip(*rows, strict=True)]
    return ["".join(map(str.rjust, row, widths)) for row in rows]


def _rounded(count: int) -> str:
    for unit, size in (("T", 10**12), ("B", 10**9), ("M", 10**6), ("k", 10**3)):
        if count >= size * 0.9995:
            return f"{count / size:.3g}{unit}"
    return str(count)


def _bar(share: float, cells: int) -> str:
    whole, eighths = divmod(max(round(share * cells * 8), bool(share and cells)), 8)
    return "█" * whole + " ▏▎▍▌▋▊▉"[eighths].strip()
