"""Reads `langgraph.json`, whose graphs the server runs with a checkpointer of its own."""

import json
from collections.abc import Iterator
from posixpath import dirname, join

from statepin.analysis.frameworks.adapter import Adapter
from statepin.analysis.frameworks.builders import Builder, Compiled
from statepin.analysis.resolve import functions, modules
from statepin.analysis.resolve.imports import tidy
from statepin.analysis.resolve.reasons import why_unknown
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Definition, Function, Module, Unknown, Value
from statepin.model.finding import Problem
from statepin.model.location import Location
from statepin.model.saving import Serializer
from statepin.model.unchecked import Gap
from statepin.model.uses import Checkpointer
from statepin.source.files.import_paths import module_word
from statepin.source.syntax.source_file import SourceFile, Span

_OTHER_LANGUAGES = (".js", ".mjs", ".cjs", ".ts", ".mts", ".cts")


def mark_served(adapter: Adapter, manifest: SourceFile) -> None:
    """Marks each graph that a manifest lists as saved by the server."""
    document = _document(manifest)
    pickles = _setting(document, "checkpointer", "serde", "pickle_fallback") is not False
    serializer = Serializer.MSGPACK_OR_PICKLE if pickles else Serializer.MSGPACK
    saver = Checkpointer(adapter.manifest, Location(manifest.path, 0, 1, 1, 1, 1), serializer, resolved=True)
    graphs = _setting(document, "graphs")
    for entry in graphs.values() if isinstance(graphs, dict) else ():
        target = entry.get("path") if isinstance(entry, dict) else entry
        if not isinstance(target, str) or target.partition(":")[0].endswith(_OTHER_LANGUAGES):
            continue
        found = _target(adapter.resolver, manifest, target)
        served = [each for each in _graphs(adapter.resolver, found) if isinstance(each, Builder | Compiled)]
        for graph in served:
            (Compiled(graph, None) if isinstance(graph, Builder) else graph).server = saver
        if not served:
            start = max(manifest.text.find(target), 0)
            reason = f'"{target}" matches no graph: {why_unknown(adapter.resolver, found)}'
            adapter.note(Gap.MANIFEST, Span(manifest, start, start + len(target)), reason)


def _target(resolver: Resolver, manifest: SourceFile, target: str) -> Value:
    where, _, name = target.rpartition(":")
    is_file = where.endswith(".py")
    resolver.sought.add(module_word(where) if is_file else where.replace(".", "/").rpartition("/")[2])
    path = (
        tidy(join(dirname(manifest.path), where))
        if is_file
        else resolver.roots.find(manifest.path, where or "?")
    )
    if path is None or not resolver.roots.has_file(path):
        return Unknown(f"the project has no {where or 'such file'}")
    resolver.begin_task()
    return modules.module_attribute(resolver, Module(path, where), name)


def _document(manifest: SourceFile) -> object:
    try:
        return json.loads(manifest.text or "{}")
    except json.JSONDecodeError as error:
        manifest.problems.append(Problem(manifest.path, f"it is not valid JSON: {error.msg}", error.lineno))
    except (ValueError, RecursionError):
        manifest.problems.append(
            Problem(manifest.path, "it is nested too deeply, or has a number that is too long")
        )
    return None


def _setting(document: object, *keys: str) -> object:
    for key in keys:
        document = document.get(key) if isinstance(document, dict) else None
    return document


def _graphs(resolver: Resolver, value: Value) -> Iterator[Value]:
    """The server also takes a function that makes the graph."""
    for option in resolver.options(value):
        if isinstance(option, Function):
            definition = Definition(option.definition, option.scope, option.moment, option)
            yield from resolver.options(functions.run_alone(resolver, definition))
        else:
            yield option
