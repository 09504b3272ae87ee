"""Carries what a lock remembers over to the next one."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

from statepin.evolution.change import Change, Comparison
from statepin.evolution.diff.versions import may_hide_migrations
from statepin.evolution.lock.capture import capture, class_names, graph_ids
from statepin.evolution.lock.snapshot import (
    Acceptance,
    Snapshot,
    StoredClass,
    StoredField,
    StoredGraph,
    unnumbered,
)
from statepin.evolution.lock.spelling import class_type
from statepin.model.project import Model
from statepin.model.schema import SchemaKind
from statepin.model.types import Type, TypeKind, union


def advance(comparison: Comparison, model: Model, accepted: Iterable[Acceptance]) -> Snapshot:
    """Returns the next lock: today's snapshot, plus the baseline's removed fields, names and versions."""
    snapshot, ids = capture(model), graph_ids(model)
    graphs = {graph.id: graph for graph in snapshot.graphs}
    moved: dict[str, str] = {}
    for change in comparison.changes:
        name = ids.get(change.new.key, "")
        if name in graphs:
            graphs[name] = _remember(graphs[name], change)
            moved.setdefault(change.old.id, name)
    # A pending one was made for the new graph already.
    carried = [
        replace(each, graph=each.graph if each.pending else moved.get(each.graph, each.graph), pending=False)
        for each in accepted
    ]
    return replace(snapshot, graphs=tuple(graphs.values()), accepted=tuple(carried))


def _remember(graph: StoredGraph, change: Change) -> StoredGraph:
    old, names = change.old, class_names(change.new)
    predecessors: dict[str, dict[str, StoredClass]] = {}
    successors: dict[str, str] = {}
    for pair in change.differences.pairs:
        predecessors.setdefault(names[pair.schema.key], {})[pair.stored.name] = pair.stored
        successors[pair.stored.name] = names[pair.schema.key]
    classes = {each.name: each for each in graph.classes}
    for each in old.classes:
        if each.name in classes and each.name not in successors:
            predecessors.setdefault(each.name, {})[each.name] = each

    def with_past(stored: StoredClass, before: Sequence[StoredClass], by_name: bool) -> StoredClass:
        retired = {field.name: field for field in stored.retired}
        for field in (field for each in before for field in (*each.retired, *each.fields)):
            if field.saved and stored.field(field.name) is None:
                retired[field.name] = StoredField(field.name, _renamed(field.type, successors))
        former = {name for each in before for name in (each.name, *each.former_names) if by_name}
        aliased = {unnumbered(name) for name in former if change.comparer.imported(name) is not None}
        return replace(
            stored,
            retired=tuple(retired[name] for name in sorted(retired)),
            former_names=tuple(sorted((aliased | {*stored.former_names}) - {unnumbered(stored.name)})),
        )

    state = with_past(graph.state, [old.state], old.pickled)
    for name, before in predecessors.items():
        classes[name] = with_past(
            classes[name], [*before.values()], classes[name].kind is not SchemaKind.TYPED_DICT
        )
    _add_retired_classes(classes, state, old, successors)
    earlier = set(graph.earlier_versions)
    if graph.version is None or may_hide_migrations(change.new):
        earlier |= {version for version in (old.version, *old.earlier_versions) if version is not None}
    return replace(
        graph,
        state=state,
        classes=tuple(classes[name] for name in sorted(classes)),
        earlier_versions=tuple(sorted(earlier - {graph.version})),
    )


def _add_retired_classes(
    classes: dict[str, StoredClass], state: StoredClass, old: StoredGraph, successors: dict[str, str]
) -> None:
    """Adds the classes that only retired fields name, so that a returning field can be compared in depth."""
    pending = [field for each in (state, *classes.values()) for field in each.retired]
    while pending:
        for part in pending.pop().type.walk():
            stored = old.class_of(part) if part.key not in classes else None
            if stored:
                fields, retired = (
                    tuple(replace(field, type=_renamed(field.type, successors)) for field in group)
                    for group in (stored.fields, stored.retired)
                )
                classes[stored.name] = replace(stored, fields=fields, retired=retired)
                pending += [*fields, *retired]


def _renamed(annotation: Type, successors: dict[str, str]) -> Type:
    args = tuple(_renamed(arg, successors) for arg in annotation.args)
    if annotation.kind is TypeKind.UNION:
        return union(list(args))
    if annotation.kind is TypeKind.CLASS:
        return class_type(successors.get(annotation.key, annotation.key), args)
    return annotation._replace(args=args)
