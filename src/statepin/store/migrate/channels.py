"""Migrates the channels of one checkpoint, and the writes to them."""

import re
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

from statepin.store import packed
from statepin.store.formats.langgraph_tasks import INPUT, NO_WRITES, SENDS, SIGNALS, is_state, signals_of
from statepin.store.migrate import edits
from statepin.store.migrate.outcome import Refusal
from statepin.store.migrate.scope import GraphOperations
from statepin.store.rows.base import DELTAS, STRIPPED, Record, TaskWrite
from statepin.store.task_ids import JOIN

_BUMPS = "__snapshot_bumps__"
_AGENTS_STATE = packed.pack("state")
_FIRST_VERSION = f"{1:032}.0"


def migrated_record(scope: GraphOperations, record: Record, *, is_live: bool) -> Record:
    """Returns a checkpoint with its new channels. Its key and its writes are as they were."""
    header, metadata, versions = record.header, record.metadata, record.header["channel_versions"]
    if is_live:
        _refuse_lost_signals(scope, record)
    fields = {name: data for name, data in record.values.items() if is_state(name)}
    # A delta channel's value is spread over its history, so it only seems to have none.
    spread = {scope.channel(name) for name in metadata.get(DELTAS) or () if name in versions}
    adding = set[str]() if STRIPPED in metadata else None
    values = scope.state(fields, adding=adding)
    kept = {scope.channel(name) for name in fields}
    values = {name: data for name, data in values.items() if name in kept or name not in spread}
    for name, data in record.values.items():
        if not is_state(name) and (new := _kept(scope, name)):
            values[new] = _other_channel(scope, name, data)
    first = 1 if any(isinstance(each, int) for each in versions.values()) else _FIRST_VERSION
    new_versions = _renamed(scope, versions)
    new_versions |= {
        name: first for name in values if name not in new_versions and name not in kept and is_state(name)
    }
    seen = {
        scope.node(node): _renamed_bumps(scope, each) if node == _BUMPS else _renamed(scope, each)
        for node, each in header["versions_seen"].items()
    }
    header = header | {"channel_versions": new_versions, "versions_seen": seen}
    if header.get("updated_channels"):
        header["updated_channels"] = list(_renamed(scope, dict.fromkeys(header["updated_channels"])))
    if metadata.get(DELTAS):
        metadata = metadata | {DELTAS: _renamed(scope, metadata[DELTAS])}
    return replace(record, header=header, values=values, metadata=metadata)


def migrated_write(scope: GraphOperations, write: TaskWrite) -> TaskWrite:
    """Returns a write with its new channel and value. One that is dropped still shows that its task ran."""
    if is_state(write.channel):
        found = scope.state({write.channel: write.data}, adding=set(), as_update=True)
    else:
        name = _kept(scope, write.channel)
        found = {name: _other_channel(scope, write.channel, write.data)} if name else {}
    channel, data = next(iter(found.items()), (NO_WRITES, packed.NONE))
    return write._replace(channel=channel, data=data)


def _kept(scope: GraphOperations, channel: str) -> str | None:
    """What is left of a node or a join that is gone would keep a thread from passing any pause."""
    name = scope.channel(channel)
    is_gone = name and channel.startswith(SIGNALS) and scope.target and not scope.target.has_channel(name)
    return None if is_gone else name


def _refuse_lost_signals(scope: GraphOperations, record: Record) -> None:
    raised = [each.name for each in signals_of(record.as_checkpoint(), record.values) if each.raised]
    for channel in (*raised, *(each.channel for each in record.writes if each.channel.startswith(SIGNALS))):
        if _kept(scope, channel) is None:
            node = channel.rpartition(":")[2]
            if channel.startswith(JOIN):
                raise Refusal(f"it has reached a join into `{node}` that the graph no longer has")
            raise Refusal(f"it is on its way to `{node}`, which the graph doesn't have: add a RenameNode")


def _renamed(scope: GraphOperations, by_channel: Mapping[str, Any]) -> dict[str, Any]:
    return {new: value for name, value in by_channel.items() if (new := _kept(scope, name))}


def _renamed_bumps(scope: GraphOperations, marks: Mapping[str, Any]) -> dict[str, Any]:
    """Each key is a node and a channel, with a bar or a colon between."""
    parts = [(re.split(r"([|:])", key, maxsplit=1), version) for key, version in marks.items()]
    return {
        f"{scope.node(node)}{sign}{new}": version
        for (node, sign, channel), version in parts
        if (new := _kept(scope, channel))
    }


def _other_channel(scope: GraphOperations, channel: str, data: bytes) -> bytes:
    if channel == SENDS:
        return edits.in_items(data, lambda send: _send(scope, send))
    if channel.startswith(JOIN):
        return _arrivals(scope, data)
    if channel == INPUT and not (scope.target and scope.target.is_functional):
        return _state_in(scope, data, set(), as_update=True)
    return scope.other_value(data)


def _arrivals(scope: GraphOperations, data: bytes) -> bytes:
    """A join holds a set of nodes, beside a flag if it is deferred, and is written one name at a time."""
    kind = packed.kind_of(data)
    if kind == "str":
        return packed.pack(scope.node(packed.decode(data)))
    if kind == "object":
        return edits.in_payload(data, lambda inner: _arrivals(scope, inner))
    return edits.in_items(data, lambda item: _arrivals(scope, item)) if kind == "list" else data


def _send(scope: GraphOperations, send: bytes) -> bytes:
    def edited(arguments: bytes) -> bytes:
        if packed.kind_of(arguments) != "list":
            return arguments
        node, given, *rest = packed.items(arguments)
        name = scope.node(packed.decode(node))
        return packed.from_items([packed.pack(name), _sent_input(scope, name, given), *rest])

    return edits.in_payload(send, edited)


def _sent_input(scope: GraphOperations, node: str, given: bytes) -> bytes:
    """An input is state only as far as its node's schema has the state's fields."""
    fields = packed.fields_of(given)
    if fields and fields.keys() >= {"__type", "state"}:
        # An agent sends each tool call along with its state.
        return edits.in_fields(
            given, lambda each: each | {_AGENTS_STATE: _state_in(scope, each[_AGENTS_STATE], None)}
        )
    if scope.target is None:
        return _state_in(scope, given, set())
    declared = scope.target.input_fields(node)
    is_whole_state = declared >= {*scope.target.fields}
    shared = {
        name
        for name in fields or ()
        if (new := scope.field(name)) in declared or (not new and is_whole_state)
    }
    return _state_in(scope, given, declared, only=shared)


def _state_in(
    scope: GraphOperations,
    data: bytes,
    adding: set[str] | None,
    *,
    only: set[str] | None = None,
    as_update: bool = False,
) -> bytes:
    """Migrates a mapping or an object whose fields are the state's."""

    def edited(fields: edits.Fields) -> edits.Fields:
        names = {key: packed.decode(key) for key in fields if packed.kind_of(key) == "str"}
        own = {name: fields[key] for key, name in names.items() if only is None or name in only}
        others = {key: value for key, value in fields.items() if names.get(key) not in own}
        state = scope.state(own, adding=adding, as_update=as_update)
        return {packed.pack(name): value for name, value in state.items()} | others

    return scope.other_value(edits.in_fields(data, edited))
