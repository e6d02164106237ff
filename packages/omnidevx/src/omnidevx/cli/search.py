"""`omnidevx sessions search`"""

from __future__ import annotations

import argparse
from collections.abc import Callable, Iterator, Sequence
from itertools import islice

import attrs

from omnidevx.cli import options
from omnidevx.cli.context import Context
from omnidevx.cli.listing import is_filtered, note_more, rows_on_screen
from omnidevx.filtering import Filter
from omnidevx.searching.hits import Hit, Match, highlights
from omnidevx.searching.ranking import search, split_query
from omnidevx_core import Catalog
from omnidevx_core.errors import UsageError
from omnidevx_core.matching import Scope

_PROMPTS_TO_SPELL_FROM = 20
# A person will wait for advice drawn from every session. A script should not have to.
_SESSIONS_TO_SPELL_FROM_IN_A_PIPE = 200


def configure(parser: argparse.ArgumentParser) -> None:
    text = 'words that must all occur, in any letter case; "a quoted phrase" must occur whole'
    parser.add_argument("query", metavar="WORD", nargs="+", help=text)
    text = "search only these: prompts (with titles), replies, tools"
    parser.add_argument("--in", dest="scopes", metavar="WHERE", action="append", help=text)
    options.add_filters(parser)
    options.add_json(parser)
    options.add_no_content(parser)
    parser.set_defaults(stray_flag_advice="put `--` before a word that starts with a dash")
    parser.epilog = "Put `--` before a word that starts with a dash."


def run(arguments: argparse.Namespace, context: Context) -> int:
    catalog, where = context.catalog(), options.filter_from(arguments, context)
    screenful = rows_on_screen(arguments, context, 2)
    if screenful:
        where = attrs.evolve(where, limit=screenful + 1)
    scopes, terms = _scopes(arguments.scopes or []), split_query(arguments.query)
    hits = list(search(catalog, arguments.query, where, scopes=scopes, progress=_progress(context)))
    if arguments.json:
        context.output.json([hit.to_json() for hit in hits])
    elif hits:
        context.output.lines(_lines(hits[:screenful], terms, catalog, context))
        note_more("best", len(hits), screenful, context)
    else:
        narrowed = arguments.scopes or where.harnesses or is_filtered(where)
        words = " and ".join(map(repr, terms))
        context.output.note(
            f"No session holds {words}{' within those filters' if narrowed else ''}."
        )
        if where.content:
            _suggest(terms, catalog, where, context)
    return 0 if hits else 1


def _scopes(values: list[str]) -> list[Scope]:
    known = {scope.name.lower(): scope for scope in Scope}
    chosen = options.choices_in(values) or list(known)
    if unknown := [name for name in chosen if name not in known]:
        raise UsageError(f"cannot search in {unknown[0]!r}; choose from {', '.join(known)}")
    return [known[name] for name in chosen]


def _progress(context: Context) -> Callable[[str, int, int], None]:
    counts: dict[str, tuple[int, int]] = {}

    def show(harness: str, done: int, total: int) -> None:
        counts[harness] = done, total
        context.output.progress("Searching:", *map(sum, zip(*counts.values(), strict=True)))

    return show


def _lines(
    hits: Sequence[Hit], terms: Sequence[str], catalog: Catalog, context: Context
) -> Iterator[str]:
    from omnidevx.cli.table import session_table

    heading, *rows = session_table([hit.session for hit in hits], catalog, context)
    yield heading
    for hit, row in zip(hits, rows, strict=True):
        yield row
        yield from (_match_line(match, terms, context) for match in hit.matches)


def _match_line(match: Match, terms: Sequence[str], context: Context) -> str:
    from omnidevx.display import clip

    style, size = context.output.style, context.output.size()
    label = f"    {match.label}"
    if not match.snippet:
        return style(label, "dim")
    snippet, room = match.snippet, size[0] - len(label) - 2 if size else None
    if room is not None:
        # On a narrow screen the words before the match give way, so that the match stays in view.
        first = next(iter(highlights(snippet, terms)), (0, 0))[0]
        before = clip(snippet[:first], max(1, room // 3), keep_end=True)
        snippet = clip(before + snippet[first:], max(1, room))
    parts, position = [], 0
    for start, end in highlights(snippet, terms):
        parts += [snippet[position:start], style(snippet[start:end], "match")]
        position = end
    return f"{style(label + ':', 'dim')} {''.join(parts)}{snippet[position:]}"


def _suggest(terms: Sequence[str], catalog: Catalog, where: Filter, context: Context) -> None:
    from omnidevx.searching.spelling import near_spellings

    query = attrs.evolve(where.query(), prompts=_PROMPTS_TO_SPELL_FROM)
    most = None if context.output.is_terminal else _SESSIONS_TO_SPELL_FROM_IN_A_PIPE
    sessions = filter(where.predicate(), islice(where.narrow(catalog).sessions(query), most))
    for word, spellings in near_spellings(terms, sessions).items():
        context.output.note(f"Instead of {word!r}, try: {', '.join(spellings)}")
