"""Reads `langgraph.json`, whose graphs the server runs with a checkpointer of its own."""

import json
from collections.abc import Iterator
from posixpath import dirname, join

from statepin.analysis.frameworks.builders import Builder, Compiled
from statepin.analysis.resolve import functions, modules
from statepin.analysis.resolve.imports import tidy
from statepin.analysis.resolve.resolver import Resolver
from statepin.analysis.resolve.values import Definition, Function, Module, Value
from statepin.model.finding import Problem
from statepin.source.files.import_paths import module_word
from statepin.source.syntax.source_file import SourceFile


def mark_served(resolver: Resolver, manifest: SourceFile) -> None:
    """Marks each graph that a manifest lists as saved by the server."""
    for target in _targets(manifest):
        where, _, name = target.rpartition(":")
        is_file = where.endswith(".py")
        resolver.sought.add(module_word(where) if is_file else where.replace(".", "/").rpartition("/")[2])
        path = (
            tidy(join(dirname(manifest.path), where))
            if is_file
            else resolver.roots.find(manifest.path, where or "?")
        )
        if path is None or not resolver.roots.has_file(path):
            continue
        resolver.begin_task()
        found = modules.module_attribute(resolver, Module(path, where), name)
        for graph in _graphs(resolver, found):
            served = Compiled(graph, None) if isinstance(graph, Builder) else graph
            if isinstance(served, Compiled):
                served.served_by = manifest.path


def _targets(manifest: SourceFile) -> Iterator[str]:
    try:
        document = json.loads(manifest.text or "{}")
    except json.JSONDecodeError as error:
        manifest.problems.append(Problem(manifest.path, f"it is not valid JSON: {error.msg}", error.lineno))
        return
    except (ValueError, RecursionError):
        manifest.problems.append(
            Problem(manifest.path, "it is nested too deeply, or has a number that is too long")
        )
        return
    graphs = document.get("graphs") if isinstance(document, dict) else None
    for entry in graphs.values() if isinstance(graphs, dict) else ():
        target = entry.get("path") if isinstance(entry, dict) else entry
        if isinstance(target, str):
            yield target


def _graphs(resolver: Resolver, value: Value) -> Iterator[Value]:
    """The server also takes a function that makes the graph."""
    for option in resolver.options(value):
        if isinstance(option, Function):
            definition = Definition(option.definition, option.scope, option.moment, option)
            yield from resolver.options(functions.run_alone(resolver, definition))
        else:
            yield option
