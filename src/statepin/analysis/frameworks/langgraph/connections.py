"""Works out whether a saver can still reach its database when its graph is used."""

from collections.abc import Iterator

from statepin.analysis.frameworks.builders import Compiled
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Call, Entered, Value, seen_options
from statepin.model.finding import Edit
from statepin.model.location import exclusive
from statepin.model.uses import Calls, Connection
from statepin.source.syntax import ir
from statepin.source.syntax.source_file import Span

_SERVING = {
    "SqliteSaver": Calls.SYNC,
    "PostgresSaver": Calls.SYNC,
    "AsyncSqliteSaver": Calls.ASYNC,
    "AsyncPostgresSaver": Calls.ASYNC,
}
_CLOSING = ("psycopg.", "psycopg_pool.", "aiosqlite.")
"""Their managers close what they open, where sqlite3's only commits."""
_ANY_THREAD = "check_same_thread"


def calls_served_by(name: str) -> Calls:
    """Returns the calls that one of LangGraph's savers can serve."""
    return _SERVING.get(name, Calls.ANY)


def connection_of(resolver: Resolver, name: str, saver: Call, compiled: Compiled) -> Connection:
    """Describes the connection of a saver that a graph is compiled with."""
    made_by = resolver.called_name(saver)
    if name not in _SERVING or not made_by.startswith("langgraph."):
        return Connection()
    if made_by.endswith(".from_conn_string"):
        entries = list(_entries(resolver, saver))
        return _closing(entries, compiled) if entries else Connection(unentered=saver.site.location)
    opened = resolver.only(saver.arguments.value(0, "conn"))
    opener = resolver.called_name(opened) if opened else ""
    if isinstance(opened, Call) and opener == "sqlite3.connect" and name == "SqliteSaver":
        return _threads_of(resolver, opened)
    return (
        _closing(list(_entries(resolver, opened)), compiled) if opener.startswith(_CLOSING) else Connection()
    )


def _threads_of(resolver: Resolver, opened: Call) -> Connection:
    given = opened.arguments.get(4, _ANY_THREAD)
    if opened.arguments.unpacked or (given and resolver.constants(given.value) != [True]):
        return Connection()
    if given:
        return Connection(one_thread=opened.site.location, for_any_thread=Edit(given.site.location, "False"))
    end = len(opened.site.text[:-1].rstrip().removesuffix(","))
    is_plain = "#" not in opened.site.text and bool(opened.arguments.values())
    place = Span(opened.site.file, opened.site.start + end, opened.site.start + end)
    repair = Edit(place.location, f", {_ANY_THREAD}=False") if is_plain else None
    return Connection(one_thread=opened.site.location, for_any_thread=repair)


def _entries(resolver: Resolver, manager: Value | None) -> Iterator[Entered]:
    return (each for each in resolver.managers if manager in seen_options(each.manager))


def _closing(entries: list[Entered], compiled: Compiled) -> Connection:
    entry = entries[0] if len(entries) == 1 else None
    if entry is None or entry.block is None or compiled.call is None:
        return Connection()
    uses = [call for method, call in compiled.uses if method != "get_graph"]
    is_closed = any(_comes_after(entry, entry.block, call) for call in (compiled.call, *uses))
    # What a block makes last, and doesn't use, is there to be used later.
    is_made_last = entry.block.last_result in (site.end for site in _sites(compiled.call))
    is_unused = is_made_last and not any(_is_inside(entry, entry.block, call) for call in uses)
    is_closed |= is_unused and not entry.block.yields
    return Connection(closed_by=entry.site.location if is_closed else None)


def _sites(call: Call) -> tuple[Span, ...]:
    return (*call.context.sites, call.site)


def _is_inside(entry: Entered, block: ir.Block, call: Call) -> bool:
    return any(map(entry.site._replace(end=block.end).contains, _sites(call)))


def _comes_after(entry: Entered, block: ir.Block, call: Call) -> bool:
    """The order is known only where one run, of a module or of a function, leads to both."""
    opening, using = entry.context, call.context
    roots = [each.callers[: len(each.callers) - len(each.sites)] for each in (opening, using)]
    if roots[0] != roots[1] or _is_inside(entry, block, call) or exclusive(opening.when, using.when):
        return False
    depth, sites = len(opening.sites), _sites(call)
    if sites[:depth] != opening.sites:
        return not block.yields
    return sites[depth].file is entry.site.file and sites[depth].start >= block.end
