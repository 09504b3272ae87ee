"""Writes a migration file from the breaks between a baseline and today's source."""

import ast
import json
from collections.abc import Iterator, Sequence
from contextlib import suppress

from statepin.evolution.change import Break, Change, subject
from statepin.evolution.diff.builtins import MAPPINGS, held_name
from statepin.evolution.diff.differences import ClassPair
from statepin.evolution.diff.renames import guess_renames
from statepin.evolution.lock.snapshot import import_name
from statepin.model.graph import Graph
from statepin.model.schema import Field
from statepin.model.types import Type, TypeKind
from statepin.rules.evolution import (
    class_moved,
    field_removed,
    field_retyped,
    node_changed,
    unsafe_field_added,
)

_DEEPEST = 6
_NAMES = ("AddField", "ConvertField", "DropField", "MoveClass", "RenameField", "RenameNode", "fill_in")


def draft_for(changes: Sequence[Change], breaks: Sequence[Break]) -> str:
    """Returns the file for one graph, whose change comes first, and its subgraphs."""
    lines: list[str] = []
    left: list[Break] = []
    for change in changes:
        drafter = _Drafter(change, [each for each in breaks if each.graph == change.new.key])
        paths = [""] if change is changes[0] else list(_paths_to(changes[0].new, change.new.key))
        operations = list(dict.fromkeys(drafter.operations()))
        for path in paths:
            within = f", within={_quoted(path)}" if path else ""
            lines += [f"    {call}{within}),{note and f'  # {note}'}" for call, note in operations]
        left += drafter.left
    body = "\n".join(["operations = [", *lines, "]"]) if lines else "operations = []"
    used = [name for name in _NAMES if f"{name}(" in body]
    notes = [f"# No operation mends this: {' '.join(each.message.split())}\n" for each in left]
    imports = f"from statepin.migrate import {', '.join(used)}\n\n" if used else ""
    heading = '"""Brings stored threads up to date. Try it with `statepin store migrate`."""\n\n'
    return f"{heading}{imports}{''.join(dict.fromkeys(notes))}{body}\n"


def _paths_to(graph: Graph, key: str, depth: int = _DEEPEST) -> Iterator[str]:
    for node in graph.nesting_nodes if depth else ():
        for inner in node.subgraphs:
            if inner.graph.key == key:
                yield node.name
            yield from (f"{node.name}/{rest}" for rest in _paths_to(inner.graph, key, depth - 1))


class _Drafter:
    """Gives each call without its last bracket, beside a comment."""

    def __init__(self, change: Change, breaks: list[Break]) -> None:
        self._change = change
        self.left = breaks
        """Those that no operation has been drafted for."""

    def operations(self) -> Iterator[tuple[str, str]]:
        yield from self._nodes()
        yield from self._classes()
        found = self._change.differences
        fields = []
        for removed in found.removed:
            name, successor = removed.stored.name, removed.successor
            if self._takes(field_removed.NAME, subject(removed.pair, name)):
                is_renamed = successor is not None and successor.name != name
                fields += [
                    (
                        path,
                        f"RenameField({_quoted(path)}, {_quoted(successor.name)}",
                        "a guess from the names",
                    )
                    if successor and is_renamed
                    else (path, f"DropField({_quoted(path)}", "")
                    for path in self._paths(removed.pair, name)
                ]
        for added in found.added:
            if self._takes(unsafe_field_added.NAME, subject(added.pair, added.field.name)):
                value = _default_of(added.field)
                fields += [
                    (path, f"AddField({_quoted(path)}, {value}", "")
                    for path in self._paths(added.pair, added.field.name)
                ]
        for kept in found.kept:
            if self._takes(field_retyped.NAME, subject(kept.pair, kept.field.name)):
                wanted = _question(f"a function from {kept.stored.type} to {kept.field.type}")
                fields += [
                    (path, f"ConvertField({_quoted(path)}, {wanted}", "")
                    for path in self._paths(kept.pair, kept.field.name)
                ]
        for pair in found.pairs:
            if self._takes(field_retyped.NAME, pair.schema.name):
                wanted = _question(f"a function that makes each old {pair.schema.name} a new one")
                holders = [path.removesuffix(".").rstrip(".*") for path in self._paths(pair, "")]
                fields += [(path, f"ConvertField({_quoted(path)}, {wanted}", "") for path in holders]
        # A path uses the new names of the fields on its way, so those must have been renamed by then.
        yield from (each[1:] for each in sorted(fields, key=lambda each: each[0].count(".")))

    def _takes(self, rule: str, name: str) -> bool:
        before, self.left = self.left, [each for each in self.left if not each.is_about(rule, name)]
        return len(before) > len(self.left)

    def _nodes(self) -> Iterator[tuple[str, str]]:
        change = self._change
        today = {node.name for node in change.new.lasting_nodes}
        gone = [name for name in change.old_nodes if name not in today]
        came = sorted(today.difference(change.old_nodes))
        renames = guess_renames(gone, came)
        for name in gone:
            if name in renames and self._takes(node_changed.NAME, name):
                yield f"RenameNode({_quoted(name)}, {_quoted(renames[name])}", "a guess from the names"
            elif self._takes(node_changed.NAME, name):
                yield (
                    f"RenameNode({_quoted(name)}, {_question('the node that takes its place')}",
                    "or remove this, if no thread waits there",
                )
        # Any migration re-keys the tasks for a new join.
        self.left = [each for each in self.left if not any(": new join " in what for what in each.changes)]

    def _classes(self) -> Iterator[tuple[str, str]]:
        for pair in self._change.differences.pairs:
            for stored in (pair.stored.name, *pair.stored.former_names):
                old = ".".join(import_name(stored))
                if self._takes(class_moved.NAME, old):
                    yield (
                        f"MoveClass({_quoted(old)}, {_quoted(f'{pair.schema.module}.{pair.schema.name}')}",
                        "",
                    )

    def _paths(self, pair: ClassPair, name: str) -> list[str]:
        if not pair.path:
            return [name]
        graph = self._change.new
        holders = (
            path
            for each in graph.fields
            for path in _ways(graph, each.type, pair.schema.key, each.name, _DEEPEST)
        )
        return [f"{path}.{name}" for path in dict.fromkeys(holders)]


def _ways(graph: Graph, annotation: Type, key: str, path: str, depth: int) -> Iterator[str]:
    """Each path from a field to the instances of a class in it."""
    if annotation.kind is not TypeKind.CLASS:
        is_mapping = held_name(annotation) in MAPPINGS
        for argument in annotation.args[-1:] if is_mapping else annotation.args:
            yield from _ways(graph, argument, key, f"{path}.*" if is_mapping else path, depth)
        return
    if annotation.key == key:
        yield path
    schema = graph.class_of(annotation)
    for field in schema.fields if schema and depth else ():
        yield from _ways(graph, field.type, key, f"{path}.{field.name}", depth - 1)


def _default_of(field: Field) -> str:
    if field.default and not field.default.from_factory:
        with suppress(ValueError, SyntaxError):
            return repr(ast.literal_eval(field.default.text))
    return _question(f"the {field.type} that old threads get")


def _question(text: str) -> str:
    return f"fill_in({_quoted(text)})"


def _quoted(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)
