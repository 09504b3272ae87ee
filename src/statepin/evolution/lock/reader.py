"""Reads a lock, and refuses any that can't be trusted to mean what it says."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import astuple
from enum import StrEnum
from typing import Any, NoReturn, TypeVar

from statepin.errors import StatepinError, suggestion
from statepin.evolution.lock.snapshot import (
    FORMAT,
    Acceptance,
    Snapshot,
    StoredClass,
    StoredField,
    StoredGraph,
    StoredNode,
    StoredReplay,
)
from statepin.evolution.lock.spelling import literal, parse
from statepin.model.saving import Serializer
from statepin.model.schema import ReducerKind, SchemaKind
from statepin.model.types import TypeKind

LARGEST = 32 * 1024 * 1024
_RESTORE = "restore it from version control"
_CONFLICT = re.compile(r"^(<{7}|>{7}|={7}$|\|{7})", re.MULTILINE)
_FORMAT = re.compile(r"^format *= *([0-9]{1,9}) *(#.*)?$", re.MULTILINE)
_STRING_OR_COMMENT = re.compile(
    r'''"""(?:[^"\\]|\\[\s\S]|"(?!""))*+"*|"(?:[^"\\\n]|\\.)*+"?|#.*'''
    r"""|'''(?:[^']|'(?!''))*+'*|'[^'\n]*+'?"""
)
_MOST_KEY_PARTS = 20
_WORDS = {str: "a string", bool: "true or false", list: "a list", dict: "a table"}

Held = TypeVar("Held")
Choice = TypeVar("Choice", bound=StrEnum)


class _DamagedError(Exception):
    pass


def loads(data: bytes, name: str) -> Snapshot:
    """Parses a lock, or raises StatepinError saying what is wrong with the file called `name`."""
    try:
        text = _decode(data, name)
        # A newer format need not be TOML that this release can parse.
        if (found := _FORMAT.search(text)) and int(found[1]) > FORMAT:
            raise StatepinError(
                f"{name} has format {found[1]}, which is newer than the {FORMAT} that this statepin reads: "
                "upgrade statepin"
            )
        if marker := _CONFLICT.search(text):
            line = text.count("\n", 0, marker.start()) + 1
            raise StatepinError(
                f"{name}: line {line} is a merge conflict marker: resolve the conflict, keeping what "
                "either side added, and run `statepin lock`"
            )
        return _snapshot(_Table(_parse(text), ""))
    except _DamagedError as error:
        raise StatepinError(f"{name} is damaged: {error}; {_RESTORE}") from error


def _decode(data: bytes, name: str) -> str:
    if len(data) > LARGEST:
        raise _DamagedError(f"it is larger than {LARGEST // 1024**2} MB")
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise StatepinError(
            f"{name}: line {line} is not UTF-8, which TOML must be: save it as UTF-8"
        ) from error
    return text.replace("\r\n", "\n").replace("\r", "\n").replace("\f", "")


def _parse(text: str) -> dict[str, Any]:
    if not text.strip():
        raise _DamagedError("it is empty")
    try:
        # The parser's time and memory grow with the square of a key's parts.
        if any(line.count(".") > _MOST_KEY_PARTS for line in _STRING_OR_COMMENT.sub("", text).split("\n")):
            raise RecursionError
        return tomllib.loads(text)
    except ValueError as error:
        raise _DamagedError(f"invalid TOML: {error}") from error
    except RecursionError as error:
        raise _DamagedError("it is nested too deeply") from error


class _Table:
    """Hands out a table's values, checked, and knows which keys nobody asked for."""

    def __init__(self, values: object, path: str) -> None:
        self._path = path
        if not isinstance(values, dict):
            self.fail("must be a table")
        self._values: dict[str, Any] = values
        self._asked: list[str] = []

    def fail(self, problem: str) -> NoReturn:
        raise _DamagedError(f"{self._path or 'it'} {problem}")

    def get(self, key: str, kind: type[Held]) -> Held | None:
        self._asked.append(key)
        value = self._values.get(key)
        if value is not None and type(value) is not kind:
            self.fail(f'has a "{key}" that is not {_WORDS.get(kind, "a number")}')
        return value

    def need(self, key: str, kind: type[Held]) -> Held:
        value = self.get(key, kind)
        if value is None:
            self.fail(f'has no "{key}"')
        return value

    def flag(self, key: str) -> bool:
        return bool(self.get(key, bool))

    def strings(self, key: str) -> tuple[str, ...]:
        items = self.get(key, list) or []
        if not all(isinstance(item, str) for item in items):
            self.fail(f'has a "{key}" that is not a list of strings')
        return tuple(items)

    def names(self, key: str) -> tuple[str, ...]:
        return tuple(sorted(set(self.strings(key))))

    def lists(self, key: str) -> tuple[tuple[str, ...], ...]:
        items = self.get(key, list) or []
        if not all(isinstance(item, list) and {*map(type, item)} == {str} for item in items):
            self.fail(f'has "{key}" that are not lists of strings')
        return tuple(sorted(set(map(tuple, items))))

    def choice(self, word: str, choices: type[Choice]) -> Choice:
        if word not in list(choices):
            self.fail(f'has "{word}", which is none of {", ".join(choices)}')
        return choices(word)

    def within(self, value: object, *keys: str) -> "_Table":
        quoted = [key if key.isidentifier() else f'"{key}"' for key in keys]
        return _Table(value, ".".join(filter(None, [self._path, *quoted])))

    def tables(self, key: str, shorthand: str = "") -> Iterator[tuple[str, "_Table"]]:
        """The tables in a table, sorted. A string stands for a table with the one key `shorthand`."""
        for name, value in sorted((self.get(key, dict) or {}).items()):
            table = self.within(
                {shorthand: value} if shorthand and isinstance(value, str) else value, key, name
            )
            yield name, table
            table.finish()

    def finish(self) -> None:
        for key in self._values:
            if key not in self._asked:
                self.fail(f'has the unknown key "{key}"{suggestion(key, self._asked).rstrip("?")}')


def _snapshot(top: _Table) -> Snapshot:
    number = top.need("format", int)
    if not 1 <= number <= FORMAT:
        top.fail(f"has a format other than 1 to {FORMAT}")
    graphs = tuple(_graph(name, table) for name, table in top.tables("graph"))
    accepted = [_acceptance(top.within(each, "accepted")) for each in top.get("accepted", list) or []]
    unresolved = tuple(sorted(top.strings("unresolved")))
    top.finish()
    return Snapshot(graphs, unresolved, tuple(sorted(accepted, key=astuple)), number)


def _acceptance(table: _Table) -> Acceptance:
    name, graph, change, reason = (table.need(key, str) for key in ("id", "graph", "change", "reason"))
    acceptance = Acceptance(name, graph, change, reason, table.flag("pending"))
    table.finish()
    return acceptance


def _graph(name: str, table: _Table) -> StoredGraph:
    if ":" not in name:
        table.fail("is not named as PATH:NAME")
    about = table.within(table.need("state", dict), "state")
    state = _class(about.need("name", str), about)
    about.finish()
    steps, serializer = table.lists("migrations"), table.get("serializer", str)
    if any(len(step) != 2 for step in steps):
        table.fail('has "migrations" that are not pairs of versions')
    graph = StoredGraph(
        name,
        table.need("framework", str),
        state,
        tuple(_class(each, inner) for each, inner in table.tables("class")),
        tuple(
            StoredNode(
                each, node.flag("deferred"), node.names("subgraphs"), node.lists("joins"), node.names("tools")
            )
            for each, node in table.tables("nodes")
        ),
        not table.flag("more-nodes"),
        table.flag("pickled"),
        table.get("version", str),
        table.names("earlier-versions"),
        tuple((source, target) for source, target in steps),
        None if serializer is None else table.choice(serializer, Serializer),
        tuple(
            StoredReplay(each, inner.lists("questions"), inner.lists("tasks"))
            for each, inner in table.tables("pauses")
        ),
        table.names("pauses-before"),
        table.names("pauses-after"),
    )
    described = {each.name for each in graph.classes}
    fields = [field for each in (state, *graph.classes) for field in (*each.fields, *each.retired)]
    for part in (part for field in fields for part in field.type.walk()):
        if part.kind is TypeKind.CLASS and part.key not in described:
            table.fail(f'names the class "{part.key}", but has no table for it')
    return graph


def _class(name: str, table: _Table) -> StoredClass:
    if ":" not in name:
        table.fail("is not named as MODULE:NAME")
    fields = {each: _field(each, inner) for each, inner in table.tables("fields", "type")}
    order = table.strings("order") or tuple(fields)
    if sorted(order) != list(fields):
        table.fail('has an "order" that is not of its fields')
    return StoredClass(
        name,
        table.choice(table.need("kind", str), SchemaKind),
        tuple(fields[each] for each in order),
        tuple(_field(each, inner) for each, inner in table.tables("retired", "type")),
        tuple(sorted(set(map(literal, table.strings("values"))))),
        table.names("bases"),
        table.names("former-names"),
        not table.flag("incomplete"),
    )


def _field(name: str, table: _Table) -> StoredField:
    try:
        annotation = parse(table.need("type", str))
    except ValueError as error:
        table.fail(f"has a type that can't be read: {error}")
    reducer = table.get("reducer", str)
    kind = None if reducer is None else table.choice(reducer, ReducerKind)
    return StoredField(name, annotation, not table.flag("optional"), kind, not table.flag("unsaved"))
