"""Lists all that changed in a graph, harmless or not, each with the breaks that it causes."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from statepin.evolution.change import Break, Change, subject
from statepin.evolution.lock.capture import capture_graph, class_names, stored_field
from statepin.evolution.lock.snapshot import StoredField, StoredGraph, StoredNode

_RULES = {
    "field": ("unsafe-field-added", "field-removed", "field-retyped"),
    "class": ("class-moved",),
    "node": ("node-changed",),
    "pause": ("pause-changed",),
    "tool": ("tool-changed",),
    "version": ("missing-migration",),
}
_KINDS = {rule: kind for kind, rules in _RULES.items() for rule in rules}


class SchemaEdit(NamedTuple):
    """One thing that changed."""

    kind: str
    name: str
    """As a break names it."""
    what: str
    breaks: tuple[Break, ...] = ()


def edits_of(change: Change, breaks: Sequence[Break]) -> list[SchemaEdit]:
    """Lists a graph's edits. Each of its breaks is in one of them."""
    old, new = change.old, capture_graph(change.new)
    found = dict.fromkeys([*_fields(change), *_nodes(old, new), *_pauses(old, new), *_versions(old, new)])
    edits = [each._replace(breaks=tuple(one for one in breaks if _explains(each, one))) for each in found]
    rest = [each for each in breaks if not any(each in edit.breaks for edit in edits)]
    return edits + [edit_for(each) for each in rest]


def edit_for(found: Break) -> SchemaEdit:
    """Makes an edit of a break that no plain difference accounts for."""
    name, _, what = found.changes[0].partition(" ")[2].partition(": ")
    return SchemaEdit(
        _KINDS.get(found.rule, "graph"), name, f"changed: {what}" if what else "changed", (found,)
    )


def _explains(edit: SchemaEdit, found: Break) -> bool:
    return found.rule in _RULES[edit.kind] and (
        edit.kind == "version" or found.is_about(found.rule, edit.name)
    )


def _fields(change: Change) -> Iterator[SchemaEdit]:
    found, names = change.differences, class_names(change.new)
    for added in (each for each in found.added if not each.was_optional):
        what = f"added: {_spelled(stored_field(added.field, names))}"
        yield SchemaEdit("field", subject(added.pair, added.field.name), what)
    for removed in found.removed:
        name, successor = removed.stored.name, removed.successor and removed.successor.name
        what = (
            "no longer saved" if successor == name else f"renamed to {successor}" if successor else "removed"
        )
        yield SchemaEdit("field", subject(removed.pair, name), what)
    for kept in (each for each in found.kept if not each.returned):
        before, after = _spelled(kept.stored), _spelled(stored_field(kept.field, names))
        if before != after:
            yield SchemaEdit("field", subject(kept.pair, kept.field.name), f"{before} -> {after}")
    for pair in found.pairs:
        if (name := names.get(pair.schema.key, pair.stored.name)) != pair.stored.name:
            yield SchemaEdit("class", pair.stored.name, f"now {name}")
        values = {value for _, value in pair.schema.members if value is not None}
        if len(values) > len(pair.stored.values):
            yield SchemaEdit("class", pair.schema.name, "has new values")


def _spelled(field: StoredField) -> str:
    traits = [] if field.required else ["optional"]
    if field.reducer:
        traits.append(f"{field.reducer} reducer")
    return f"{field.type} ({', '.join(traits)})" if traits else str(field.type)


def _nodes(old: StoredGraph, new: StoredGraph) -> Iterator[SchemaEdit]:
    before, after = ({node.name: node for node in graph.nodes} for graph in (old, new))
    for name in sorted(before | after):
        if name not in before or name not in after:
            yield SchemaEdit("node", name, "added" if name in after else "removed")
        elif (was := _traits(before[name])) != (now := _traits(after[name])):
            yield SchemaEdit("node", name, f"{was} -> {now}")
    old_tools, new_tools = (
        {f"{node.name}: {tool}" for node in graph.nodes for tool in node.tools} for graph in (old, new)
    )
    # Tools are recorded only for a graph that pauses.
    for name in sorted(old_tools ^ new_tools) if old_tools and new_tools else ():
        yield SchemaEdit("tool", name, "added" if name in new_tools else "removed")


def _traits(node: StoredNode) -> str:
    traits = [f"waits for {' and '.join(each)}" for each in node.joins] + ["deferred"] * node.deferred
    return ", ".join(traits) or "plain"


def _pauses(old: StoredGraph, new: StoredGraph) -> Iterator[SchemaEdit]:
    for side, was, now in (
        ("before", old.pauses_before, new.pauses_before),
        ("after", old.pauses_after, new.pauses_after),
    ):
        for name in sorted({*was} ^ {*now}):
            yield SchemaEdit("pause", f"{side} {name}", "added" if name in now else "removed")
    before, after = (_calls(graph) for graph in (old, new))
    # A node that is gone has an edit of its own, which says whether that is safe.
    gone = {node.name for node in old.nodes} - {node.name for node in new.nodes}
    for owner in sorted(before | after):
        if before.get(owner) != after.get(owner) and owner.partition("/")[0] not in gone:
            yield SchemaEdit("pause", owner, f"{before.get(owner, 'none')} -> {after.get(owner, 'none')}")


def _calls(graph: StoredGraph) -> dict[str, str]:
    """Spells what each node asks, and the tasks that it starts before it does."""
    return {
        each.owner: "; ".join(
            f"{verb} {' or '.join(', '.join(map(spell, chain)) for chain in chains)}"
            for verb, chains, spell in (("starts", each.tasks, str), ("asks", each.questions, '"{}"'.format))
            if chains
        )
        for each in graph.replays
    }


def _versions(old: StoredGraph, new: StoredGraph) -> Iterator[SchemaEdit]:
    if old.version != new.version and None not in (old.version, new.version):
        yield SchemaEdit("version", "schema_version", f'"{old.version}" -> "{new.version}"')
