"""Writes a snapshot as TOML, with each fact on a line of its own so that git can merge it."""

import re
from collections.abc import Iterator
from dataclasses import astuple
from typing import TypeAlias

from statepin.evolution.lock.snapshot import Acceptance, Snapshot, StoredClass, StoredField, StoredGraph
from statepin.evolution.lock.spelling import spell
from statepin.model.schema import SchemaKind

_HEADER = "# What stored checkpoints may hold. Written by `statepin lock`; commit it.\n"
_BARE_KEY = re.compile(r"[A-Za-z0-9_-]+")
_ESCAPED = re.compile(r'[\x00-\x1f\x7f-\x9f\u2028\u2029"\\]')

Value: TypeAlias = "str | bool | int | tuple[Value, ...] | dict[str, Value]"


def dumps(snapshot: Snapshot) -> bytes:
    """Returns the bytes of the lock file for a snapshot."""
    accepted = tuple(map(_acceptance, sorted(snapshot.accepted, key=astuple)))
    tables = [
        _HEADER
        + _lines({"format": snapshot.format, **_present(accepted=accepted, unresolved=snapshot.unresolved)})
    ]
    for graph in snapshot.graphs:
        tables += _graph(graph)
    # A file's name need not be Unicode, but TOML must be.
    return "\n".join(tables).encode(errors="replace")


def _acceptance(accepted: Acceptance) -> Value:
    about = {"id": accepted.id, "graph": accepted.graph, "change": accepted.change, "reason": accepted.reason}
    return {**about, **_present(pending=accepted.pending)}


def _graph(graph: StoredGraph) -> Iterator[str]:
    path = ("graph", graph.id)
    about: dict[str, Value] = {"framework": graph.framework}
    if graph.version is not None:
        about["version"] = graph.version
    about |= _present(
        earlier_versions=graph.earlier_versions,
        migrations=graph.migrations,
        pickled=graph.pickled,
        serializer=graph.serializer or "",
        pauses_before=graph.pauses_before,
        pauses_after=graph.pauses_after,
        more_nodes=not graph.all_nodes_known,
    )
    yield from _table(path, about)
    yield from _class((*path, "state"), graph.state, {"name": graph.state.name})
    nodes: dict[str, Value] = {
        node.name: _present(
            deferred=node.deferred, joins=node.joins, subgraphs=node.subgraphs, tools=node.tools
        )
        for node in graph.nodes
    }
    yield from _table((*path, "nodes"), nodes)
    for replay in graph.replays:
        yield from _table(
            (*path, "pauses", replay.owner), _present(questions=replay.questions, tasks=replay.tasks)
        )
    for each in graph.classes:
        yield from _class((*path, "class", each.name), each, {})


def _class(path: tuple[str, ...], stored: StoredClass, about: dict[str, Value]) -> Iterator[str]:
    ordered = stored.kind is SchemaKind.NAMED_TUPLE
    about |= _present(
        kind=stored.kind.value,
        bases=stored.bases,
        former_names=stored.former_names,
        values=stored.values,
        order=tuple(field.name for field in stored.fields if ordered),
        incomplete=not stored.complete,
    )
    yield from _table(path, about)
    for title, fields in (("fields", stored.fields), ("retired", stored.retired)):
        by_name = sorted(fields, key=lambda field: field.name)
        yield from _table((*path, title), {field.name: _field(field) for field in by_name})


def _field(field: StoredField) -> Value:
    traits = _present(optional=not field.required, reducer=field.reducer or "", unsaved=not field.saved)
    return {"type": spell(field.type), **traits} if traits else spell(field.type)


def _present(**values: Value) -> dict[str, Value]:
    return {key.replace("_", "-"): value for key, value in values.items() if value}


def _table(path: tuple[str, ...], values: dict[str, Value]) -> Iterator[str]:
    if values:
        yield f"[{'.'.join(map(_key, path))}]\n{_lines(values)}"


def _lines(values: dict[str, Value]) -> str:
    lines = []
    for key, value in values.items():
        # Even a lone item has its own line, so that two branches which each start the list can be merged.
        if isinstance(value, tuple):
            lines += [f"{_key(key)} = [", *(f"    {_value(item)}," for item in value), "]"]
        else:
            lines.append(f"{_key(key)} = {_value(value)}")
    return "".join(f"{line}\n" for line in lines)


def _key(key: str) -> str:
    return key if _BARE_KEY.fullmatch(key) else _value(key)


def _value(value: Value) -> str:
    if isinstance(value, dict):
        pairs = ", ".join(f"{_key(key)} = {_value(item)}" for key, item in value.items())
        return f"{{ {pairs} }}" if pairs else "{}"
    if isinstance(value, tuple):
        return f"[{', '.join(map(_value, value))}]"
    if isinstance(value, str):
        return f'"{_ESCAPED.sub(_escape, value)}"'
    return str(value).lower()


def _escape(match: re.Match[str]) -> str:
    return f"\\{match[0]}" if match[0] in '"\\' else f"\\u{ord(match[0]):04x}"
