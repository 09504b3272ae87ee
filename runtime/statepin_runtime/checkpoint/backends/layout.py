"""A record as a small header and named JSON texts, grouped in sections; and the way back."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from pydantic_core import from_json

from ..changes import SectionChange, StateEncoder
from ..codec import encode_untyped
from ..errors import CheckpointValueRefused
from ..history import Snapshot, writes_between
from ..protocol import (
    CheckpointRecord,
    Cursor,
    EnclosingFanOutInstance,
    FanOutInstanceProgress,
    FanOutProgress,
    NodePosition,
    SignalDescriptor,
    SubgraphFrame,
    Suspension,
)
from ..trees import dumps, to_tree, untag


class Change(NamedTuple):
    """A section that is not listed no longer exists."""

    header: dict[str, Any]
    sections: Mapping[str, SectionChange]

    @property
    def whole(self) -> bool:
        """Whether the change stands alone, rather than building on the save before it."""
        return all(section.whole for section in self.sections.values())


class RecordEncoder:
    """Encodes the successive records of one run. After it has raised, it must not be used again."""

    def __init__(self) -> None:
        self._states: dict[str, StateEncoder] = {}
        self._sequences: dict[str, Sequence[Any]] = {}

    def changes_to(self, record: CheckpointRecord) -> Change:
        """Encode what may differ from the last record. Its objects are live, so no node may run meanwhile."""
        # Only the engine promises that a state object, once saved, is replaced rather than changed.
        known = self._states if isinstance(record.completed_positions, Snapshot) else {}
        states, parent_sections = _state_sections(record)
        self._states = {name: known.get(name) or StateEncoder() for name in states}
        sections = {name: self._states[name].changes_to(state) for name, state in states.items()}

        earlier, self._sequences = self._sequences, {"positions": record.completed_positions}
        positions, whole = _writes(earlier.get("positions"), record.completed_positions)
        sections["positions"] = SectionChange(
            {_item_name(i): dumps(_position(p)) for i, p in positions}, whole
        )

        fan_outs = []
        for fan_out in record.fan_out_progress:
            header = _fan_out_header(fan_out)
            section = "fan_out:" + hashlib.sha256(dumps(header)).hexdigest()[:16]
            self._sequences[section] = fan_out.instances
            instances, whole = _writes(earlier.get(section), fan_out.instances)
            texts = {
                _item_name(index): _instance_text(fan_out, instance)
                for index, instance in dict(instances).items()
                if instance.state != "not_started"
            }
            sections[section] = SectionChange(texts, whole)
            fan_outs.append({"section": section, "length": len(fan_out.instances), **header})

        if record.suspension is not None:
            metadata = encode_untyped("metadata", record.suspension.descriptor.plain_metadata())
            sections["suspension"] = SectionChange({"metadata": metadata}, whole=True)
        return Change({**_header(record), "parent_states": parent_sections, "fan_outs": fan_outs}, sections)


def _state_sections(record: CheckpointRecord) -> tuple[dict[str, Any], list[str]]:
    """Each distinct state by its section, and the sections of the parent states, which are mostly repeats."""
    states = {"state": record.state}
    for depth, frame in enumerate(record.cursor.frames if record.cursor else ()):
        states[f"frame:{depth}"] = frame.state
    parents = []
    for depth, parent in enumerate(record.parent_states):
        section = next((name for name, state in states.items() if state is parent), f"parent:{depth}")
        states[section] = parent
        parents.append(section)
    return states, parents


def _writes(old: Sequence[Any] | None, new: Sequence[Any]) -> tuple[Iterable[tuple[int, Any]], bool]:
    writes = writes_between(old, new)
    return (enumerate(new), True) if writes is None else (writes, False)


def _item_name(index: int) -> str:
    return f"{index:010d}"


def _header(record: CheckpointRecord) -> dict[str, Any]:
    cursor, suspension = record.cursor, record.suspension
    frames = [
        {"next_node": frame.next_node, "schema_version": frame.schema_version, "call": frame.call}
        for frame in (cursor.frames if cursor else ())
    ]
    return {
        "invocation_id": record.invocation_id,
        "correlation_id": record.correlation_id,
        "resumed_from": record.resumed_from,
        "schema_version": record.schema_version,
        "saved_at": float(record.last_saved_at),
        "completed_node_count": len(record.completed_positions),
        "cursor": cursor and {"next_node": cursor.next_node, "frames": frames},
        "suspension": suspension and _suspension_header(suspension),
    }


def _suspension_header(suspension: Suspension) -> dict[str, Any]:
    return {
        "signal_id": suspension.descriptor.signal_id,
        "namespace": suspension.namespace,
        "node_completed": suspension.node_completed,
        "attempts": suspension.attempts,
    }


def _position(position: NodePosition) -> list[Any]:
    return [
        position.namespace,
        position.node_name,
        position.step,
        position.attempt_index,
        position.fan_out_index,
    ]


def _fan_out_header(fan_out: FanOutProgress) -> dict[str, Any]:
    lineage = fan_out.enclosing_fan_out_lineage
    return {
        "namespace": fan_out.namespace,
        "node_name": fan_out.fan_out_node_name,
        "lineage": [[outer.namespace, outer.fan_out_node_name, outer.fan_out_index] for outer in lineage],
        "visit": fan_out.visit,
        "calls": fan_out.calls,
        "instance_count": fan_out.instance_count,
    }


def _instance_text(fan_out: FanOutProgress, instance: FanOutInstanceProgress) -> bytes:
    """The positions come last, so that a new one only extends the text."""
    try:
        status = {
            "state": instance.state,
            "result": to_tree(instance.result),
            "result_is_error": instance.result_is_error,
            "extra_outputs": {name: to_tree(value) for name, value in instance.extra_outputs.items()},
            "untyped_fields": instance.untyped_fields,
        }
        return dumps([status, *map(_position, instance.completed_inner_positions)])
    except ValueError as error:
        raise CheckpointValueRefused(f"a result of {fan_out.fan_out_node_name}", str(error)) from error


def assemble(
    header: Mapping[str, Any], sections: Mapping[str, Mapping[str, bytes | bytearray]]
) -> CheckpointRecord:
    """The record that was stored. Format 1 lacks the keys that are read with `get`."""
    states: dict[str, Any] = {}

    def state_in(section: str) -> Any:
        if section not in states:
            states[section] = untag(
                {name: from_json(text) for name, text in sections.get(section, {}).items()}
            )
        return states[section]

    cursor = header["cursor"]
    frames = tuple(
        SubgraphFrame(
            frame["next_node"], state_in(f"frame:{depth}"), frame["schema_version"], frame.get("call", "")
        )
        for depth, frame in enumerate(cursor["frames"] if cursor else ())
    )
    positions = sorted(sections.get("positions", {}).items())
    return CheckpointRecord(
        invocation_id=header["invocation_id"],
        correlation_id=header["correlation_id"],
        state=state_in("state"),
        completed_positions=tuple(_read_position(from_json(text)) for _, text in positions),
        parent_states=tuple(map(state_in, header["parent_states"])),
        last_saved_at=header["saved_at"],
        schema_version=header["schema_version"],
        fan_out_progress=tuple(_read_fan_out(f, sections.get(f["section"], {})) for f in header["fan_outs"]),
        cursor=Cursor(cursor["next_node"], frames) if cursor else None,
        resumed_from=header["resumed_from"],
        suspension=_read_suspension(header.get("suspension"), state_in("suspension").get("metadata")),
    )


def _read_suspension(header: Mapping[str, Any] | None, metadata: Any) -> Suspension | None:
    if header is None:
        return None
    descriptor = SignalDescriptor(header["signal_id"], metadata)
    return Suspension(
        descriptor, tuple(header["namespace"]), header["node_completed"], tuple(header["attempts"])
    )


def _read_position(fields: list[Any]) -> NodePosition:
    return NodePosition(tuple(fields[0]), *fields[1:])


def _read_fan_out(header: Mapping[str, Any], texts: Mapping[str, bytes | bytearray]) -> FanOutProgress:
    instances = [FanOutInstanceProgress("not_started")] * header["length"]
    for name, text in texts.items():
        status, *positions = from_json(text)
        status["untyped_fields"] = tuple(status["untyped_fields"])
        inner_positions = tuple(map(_read_position, positions))
        instances[int(name)] = FanOutInstanceProgress(**status, completed_inner_positions=inner_positions)
    lineage = tuple(EnclosingFanOutInstance(tuple(outer), name, i) for outer, name, i in header["lineage"])
    return FanOutProgress(
        header["node_name"],
        tuple(header["namespace"]),
        header["instance_count"],
        tuple(instances),
        lineage,
        tuple(header["visit"]),
        tuple(header.get("calls", ())),
    )
