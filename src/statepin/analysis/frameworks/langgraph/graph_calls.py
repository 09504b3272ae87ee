"""Describes each call on a compiled graph: the thread that it names, and what it needs of a saver."""

from collections.abc import Iterator

from statepin.analysis.frameworks.builders import Compiled
from statepin.analysis.frameworks.graphs import graph_call, node_names
from statepin.analysis.frameworks.langgraph import EDITING, LOOKING, RUNNING
from statepin.analysis.frameworks.langgraph.description import FRAMEWORK
from statepin.analysis.frameworks.langgraph.steps import is_call_of
from statepin.analysis.nodes.origins import environment_variable
from statepin.analysis.resolve import mappings
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Call, Const, Entry, Located, Mapping, Value
from statepin.model.uses import Checkpointer, GraphCall, Setting

_ON_A_THREAD = (*EDITING, *LOOKING, "get_state_history", "aget_state_history")
_SAVED_SECTIONS = ("configurable", "metadata")
_OWN_OPTIONS = ("tags", "callbacks", "run_name", "max_concurrency", "recursion_limit", "run_id")


def graph_calls(
    resolver: Resolver, compiled: Compiled, given: Located | None, savers: list[Checkpointer]
) -> Iterator[GraphCall]:
    """Yields the calls on one compilation, given its checkpointer argument and what that may be."""
    options = resolver.options(given.value) if given else ()
    is_sure = not savers or (len(savers) == len(options) and all(each.resolved for each in savers))
    is_sure &= compiled.call is not None and not (compiled.call.arguments.unpacked or compiled.assignments)
    is_sure &= not any(method == "copy" and call.arguments.values() for method, call in compiled.uses)
    bound = [call for method, call in compiled.uses if method == "with_config"]
    for method, call in compiled.uses:
        if method not in (*RUNNING, *_ON_A_THREAD):
            continue
        config = call.arguments.value(1 if method in RUNNING else 0, "config") or Const(None)
        request = call.arguments.value(0, "input") if method in RUNNING else None
        is_plain = not (call.arguments.unpacked or "batch" in method or any(map(_may_name_thread, bound)))
        configs = [_entries(resolver, each) for each in resolver.options(config)]
        yield graph_call(compiled, method, call, tuple(savers) if is_sure else None)._replace(
            resumes=method in _ON_A_THREAD or _resumes(resolver, request),
            lacks_thread=is_plain and all(_lacks_thread(each) for each in configs),
            is_async=method.startswith("a"),
            enters=frozenset(name or "?" for name in _entered(resolver, call, request)),
            settings=tuple(each for entries in configs for each in _settings(resolver, entries or [])),
        )


def _may_name_thread(configuring: Call) -> bool:
    arguments = configuring.arguments
    return bool(arguments.positional or arguments.unpacked or arguments.keywords.keys() - {*_OWN_OPTIONS})


def _resumes(resolver: Resolver, request: Value | None) -> bool:
    options = resolver.options(request) if request else ()
    if resolver.constants(request) == [None]:
        return True
    return any(
        isinstance(each, Call)
        and is_call_of(resolver, each, "Command")
        and "resume" in each.arguments.keywords
        for each in options
    )


def _entered(resolver: Resolver, call: Call, request: Value | None) -> list[str | None]:
    given = [call.arguments.value(2, "as_node")] if call.method in EDITING else []
    for option in resolver.options(request) if request else ():
        if isinstance(option, Call) and is_call_of(resolver, option, "Command"):
            given.append(option.arguments.value(None, "goto"))
    return [name for each in given if each for name in node_names(resolver, each)]


def _entries(resolver: Resolver, config: Value, depth: int = 1) -> list[tuple[str | None, Entry]] | None:
    """The entries of a config and of its saved sections, with None for an unknown key. None if unseen."""
    if isinstance(config, Const):
        return []
    if isinstance(config, Call) and resolver.called_name(config).endswith(".RunnableConfig"):
        config = Mapping(mappings.entries_of(config), config.site)
    if not isinstance(config, Mapping):
        return None
    found: list[tuple[str | None, Entry]] = []
    for entry in mappings.in_force(resolver, config):
        key = resolver.string(entry.key)
        if key in _SAVED_SECTIONS and entry.value and depth:
            for section in resolver.options(entry.value):
                inner = _entries(resolver, section, depth - 1)
                found += [(None, entry)] if inner is None else inner
        elif key not in _OWN_OPTIONS:
            found.append((key, entry))
    return found


def _lacks_thread(entries: list[tuple[str | None, Entry]] | None) -> bool:
    return entries is not None and all(key not in (None, FRAMEWORK.pausing.thread_key) for key, _ in entries)


def _settings(resolver: Resolver, entries: list[tuple[str | None, Entry]]) -> Iterator[Setting]:
    """Only strings and numbers are saved, and not under a name that starts with two underscores."""
    for key, entry in entries:
        options = resolver.options(entry.value) if entry.value else ()
        made = [resolver.called_name(each).rpartition(".")[2] for each in options]
        is_object = any(each.may_hold_native for each in options) or any(each[:1].isupper() for each in made)
        is_empty = all(
            isinstance(each, Const) and not (each.value and isinstance(each.value, str)) for each in options
        )
        if key and entry.value and not (key.startswith("__") or is_object or is_empty):
            yield Setting(key, entry.key_site.location, environment_variable(resolver, entry.value))
